// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A guest's kernel that writes whatever it likes to the registers, in commands and in page tables.
#include "hosts.hpp"

namespace weft::fuzz {
namespace {

/// A body that would do for the opcode, before it is spoiled.
weft_cmd plausible(uint8_t opcode, Host& host, Input& input) {
    weft_cmd command{.opcode = opcode, .object = input.below(40)};
    const auto with = [&command](const auto& body) {
        std::memcpy(command.body, &body, sizeof body);
    };
    const test::Qp& qp = input.among(host.qps);
    switch (opcode) {
    case WEFT_CMD_CREATE_KEY:
        with(weft_create_key{.pages = {.root = host.cq.ring.pages.root,
                                       .levels = static_cast<uint8_t>(input.below(3)),
                                       .page_shift = 12},
                             .iova = input.ConsumeBool() ? host.region.address : 0,
                             .length = 4096,
                             .pd = test::Driver::pd,
                             .access = test::all_access,
                             .type = static_cast<uint8_t>(input.below(WEFT_KEY_OWN + 1))});
        [[fallthrough]];
    case WEFT_CMD_DESTROY_KEY:
        command.object = command.object << WEFT_KEY_SHIFT | (host.region.key & 0xff);
        break;
    case WEFT_CMD_CREATE_EQ:
        with(weft_create_eq{host.driver.event_queue.ring});
        break;
    case WEFT_CMD_CREATE_CQ:
    case WEFT_CMD_RESIZE_CQ:
        with(weft_create_cq{host.cq.ring});
        break;
    case WEFT_CMD_CREATE_SRQ:
    case WEFT_CMD_RESIZE_SRQ:
        with(weft_create_srq{host.srq.ring, test::Driver::pd});
        break;
    case WEFT_CMD_CREATE_QP:
        with(weft_create_qp{qp.sends.ring, qp.receives.ring, 0, test::Driver::pd, host.cq.number,
                            host.cq.number, host.srq.number});
        break;
    case WEFT_CMD_MODIFY_QP:
        with(weft_qp_attr{.path = {.dlid = 3, .port = 1},
                          .alternate = {.dlid = 3, .port = 1},
                          .mask = WEFT_ATTR_STATE | (1U << input.below(21)),
                          .state = static_cast<uint8_t>(input.below(7)),
                          .mtu = 1});
        break;
    case WEFT_CMD_RESOLVE_FAULT:
        command.object = qp.number;
        host.driver.try_command(WEFT_CMD_QUERY_FAULT, qp.number, command.body);
        break;
    default:
        break;
    }
    return command;
}

} // namespace

void fuzz(Input& input) {
    Hosts hosts;
    test::Driver& driver = hosts.own.driver;
    const auto is_enabled = [&] { return driver.function.doorbells() != nullptr; };
    for (unsigned step = 0; step < 64 && input.has_more(); ++step) {
        switch (input.below(10)) {
        case 0:
            driver.function.write_register(input.below(8) * 4, input.any<uint32_t>());
            (void)driver.function.read_register(input.below(WEFT_REGISTERS_SIZE));
            break;
        case 1:
            input.status_for(driver.memory()
                                 .subspan(4096 * input.below(48), 4096)
                                 .first(input.ConsumeBool() ? 64 : 4096));
            break;
        case 2:
            hosts.run(std::chrono::microseconds{input.below(10'000)});
            break;
        case 3:
            driver.host.memory.set_enabled(input.ConsumeBool());
            break;
        case 4:
            if (Host& host = input.ConsumeBool() ? hosts.own : hosts.other; is_enabled()) {
                host.driver.post(input.among(host.qps), hosts.request(input));
            }
            break;
        default:
            weft_cmd command = plausible(input.below(WEFT_CMD_RESOLVE_FAULT + 2), hosts.own, input);
            input.status_for(as_writable_bytes(std::span{command.body}).first(112));
            driver.try_command(command.opcode,
                               input.ConsumeBool() ? input.any<uint32_t>() : command.object,
                               command.body);
        }
    }
}

} // namespace weft::fuzz
