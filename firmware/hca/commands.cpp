// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hca/commands.hpp"

namespace weft::hca {
namespace {

template <class Body>
weft_cmd_status call(weft_cmd_status (*handler)(Command<Body>), Resources& resources,
                     weft_cmd& command) {
    static_assert(sizeof(Body) <= sizeof command.body);
    Body body;
    std::memcpy(&body, command.body, sizeof body);
    const weft_cmd_status status = handler({resources, command.object, body});
    std::memcpy(command.body, &body, sizeof body);
    return status;
}

weft_cmd_status execute_on_port(Resources& resources, weft_cmd& command) {
    const auto run = [&](auto handler) {
        return resources.node.has_port(command.object) ? call(handler, resources, command)
                                                       : WEFT_CMD_BAD_OBJECT;
    };
    switch (command.opcode) {
        // clang-format off
    case WEFT_CMD_QUERY_PORT:       return run(query_port);
    case WEFT_CMD_MODIFY_PORT:      return run(modify_port);
    case WEFT_CMD_QUERY_PKEY:       return run(query_pkey);
    case WEFT_CMD_QUERY_GID:        return run(query_gid);
    case WEFT_CMD_SET_GID:          return run(set_gid);
    case WEFT_CMD_QUERY_ETHERNET:   return run(query_ethernet);
    case WEFT_CMD_MAD:              return run(process_mad);
    default:                        return WEFT_CMD_BAD_OPCODE;
        // clang-format on
    }
}

} // namespace

weft_cmd_status execute(Resources& resources, weft_cmd& command) {
    const auto run = [&](auto handler) { return call(handler, resources, command); };
    switch (command.opcode) {
        // clang-format off
    case WEFT_CMD_QUERY_DEVICE:     return run(query_device);
    case WEFT_CMD_SET_DESCRIPTION:  return run(set_description);
    case WEFT_CMD_QUERY_COUNTERS:   return run(query_counters);
    case WEFT_CMD_QUERY_CLOCK:      return run(query_clock);
    case WEFT_CMD_QUERY_VF:         return run(query_vf);
    case WEFT_CMD_MODIFY_VF:        return run(modify_vf);
    case WEFT_CMD_CREATE_CONTEXT:   return run(create_context);
    case WEFT_CMD_DESTROY_CONTEXT:  return run(destroy_context);
    case WEFT_CMD_CREATE_EQ:        return run(create_eq);
    case WEFT_CMD_CREATE_KEY:       return run(create_key);
    case WEFT_CMD_DESTROY_KEY:      return run(destroy_key);
    case WEFT_CMD_INVALIDATE_PAGES: return run(invalidate_pages);
    case WEFT_CMD_CREATE_CQ:        return run(create_cq);
    case WEFT_CMD_DESTROY_CQ:       return run(destroy_cq);
    case WEFT_CMD_MODERATE_CQ:      return run(moderate_cq);
    case WEFT_CMD_RESIZE_CQ:        return run(resize_cq);
    case WEFT_CMD_CREATE_SRQ:       return run(create_srq);
    case WEFT_CMD_DESTROY_SRQ:      return run(destroy_srq);
    case WEFT_CMD_ARM_SRQ:          return run(arm_srq);
    case WEFT_CMD_QUERY_SRQ:        return run(query_srq);
    case WEFT_CMD_RESIZE_SRQ:       return run(resize_srq);
    case WEFT_CMD_CREATE_QP:        return run(create_qp);
    case WEFT_CMD_DESTROY_QP:       return run(destroy_qp);
    case WEFT_CMD_MODIFY_QP:        return run(modify_qp);
    case WEFT_CMD_QUERY_QP:         return run(query_qp);
    case WEFT_CMD_ATTACH_MULTICAST: return run(attach_multicast);
    case WEFT_CMD_DETACH_MULTICAST: return run(detach_multicast);
    case WEFT_CMD_QUERY_FAULT:      return run(query_fault);
    case WEFT_CMD_RESOLVE_FAULT:    return run(resolve_fault);
    case WEFT_CMD_WRITE_IN_ORDER:   return run(write_in_order);
    case WEFT_CMD_BIND_COUNTER_SET: return run(bind_counter_set);
    case WEFT_CMD_CREATE_COUNTER_SET:  return run(create_counter_set);
    case WEFT_CMD_DESTROY_COUNTER_SET: return run(destroy_counter_set);
    case WEFT_CMD_QUERY_COUNTER_SET:   return run(query_counter_set);
    default:                        return execute_on_port(resources, command);
        // clang-format on
    }
}

} // namespace weft::hca
