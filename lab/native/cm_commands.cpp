// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The RDMA CM's commands that concern one ID. librdmacm uses four older ones only where AF_IB is
// missing, so they are left out.
#include "native/cm_channel.hpp"
#include "native/verbs/verbs.hpp"

namespace weft::native {
namespace {

using kernel::SocketAddress;
using wire::PathRecord;

constexpr uint32_t primary_path =
    IB_PATH_GMP | IB_PATH_PRIMARY | IB_PATH_OUTBOUND | IB_PATH_INBOUND_REVERSE;

kernel::Connection::Offer offer_of(const rdma_ucm_conn_param& given) {
    return {Qpn{given.qp_num & mask24},
            given.responder_resources,
            given.initiator_depth,
            given.retry_count,
            given.rnr_retry_count,
            given.flow_control != 0,
            given.srq != 0,
            QKey{given.qkey},
            as_bytes(std::span{given.private_data}).first(given.private_data_len)};
}

rdma_ucm_query_addr_resp describe(const kernel::CmId& id, const SocketAddress& source,
                                  const SocketAddress& destination) {
    using boost::endian::native_to_big;
    rdma_ucm_query_addr_resp result{.ibdev_index = UINT32_MAX};
    result.src_size = source.write(as_writable_bytes(std::span{&result.src_addr, 1}));
    result.dst_size = destination.write(as_writable_bytes(std::span{&result.dst_addr, 1}));
    if (const kernel::Port* port = id.port()) {
        result.node_guid = native_to_big(port->device.info.node_guid);
        result.port_num = port->number;
        result.pkey = native_to_big(raw(id.path().get(PathRecord::pkey)));
    }
    return result;
}

} // namespace

void CmChannel::serve_id(uint32_t opcode, const Command& command) const {
    using std::chrono::milliseconds;
    using wire::cm::Rej;
    constexpr uint32_t longest_backlog = 1024;
    constexpr uint32_t communication_established = 4;
    if (opcode == RDMA_USER_CM_CMD_BIND) {
        const auto given = command.as<rdma_ucm_bind>();
        find(given.id).core->bind(address_in(given.addr, given.addr_size));
    } else if (opcode == RDMA_USER_CM_CMD_LISTEN) {
        const auto given = command.as<rdma_ucm_listen>();
        find(given.id).core->listen();
        find(given.id).backlog =
            given.backlog != 0 ? std::min(given.backlog, longest_backlog) : longest_backlog;
    } else if (opcode == RDMA_USER_CM_CMD_RESOLVE_ADDR) {
        const auto given = command.as<rdma_ucm_resolve_addr>();
        find(given.id).core->resolve_address(
            given.src_size != 0 ? address_in(given.src_addr, given.src_size) : SocketAddress{},
            address_in(given.dst_addr, given.dst_size), milliseconds{given.timeout_ms});
    } else if (opcode == RDMA_USER_CM_CMD_RESOLVE_ROUTE) {
        const auto given = command.as<rdma_ucm_resolve_route>();
        find(given.id).core->resolve_route(milliseconds{given.timeout_ms});
    } else if (opcode == RDMA_USER_CM_CMD_CONNECT) {
        const auto given = command.as<rdma_ucm_connect>();
        require(given.conn_param.valid != 0);
        find(given.id).core->connect(offer_of(given.conn_param));
    } else if (opcode == RDMA_USER_CM_CMD_ACCEPT) {
        const auto given = command.as<rdma_ucm_accept>();
        Id& id = find(given.id);
        id.core->accept(offer_of(given.conn_param));
        id.context = given.conn_param.valid != 0 ? given.uid : id.context;
    } else if (opcode == RDMA_USER_CM_CMD_REJECT) {
        const auto given = command.as<rdma_ucm_reject>();
        require(given.reason == 0 || given.reason == Rej::consumer ||
                given.reason == Rej::vendor_option);
        find(given.id).core->reject(
            given.reason == Rej::vendor_option ? Rej::vendor_option : Rej::consumer,
            as_bytes(std::span{given.private_data}).first(given.private_data_len));
    } else if (opcode == RDMA_USER_CM_CMD_DISCONNECT) {
        find(command.as<rdma_ucm_disconnect>().id).core->disconnect();
    } else if (opcode == RDMA_USER_CM_CMD_NOTIFY) {
        const auto given = command.as<rdma_ucm_notify>();
        require(given.event == communication_established);
        find(given.id).core->note_first_packet();
    } else if (opcode == RDMA_USER_CM_CMD_INIT_QP_ATTR) {
        give_qp_attributes(command);
    } else if (opcode == RDMA_USER_CM_CMD_QUERY) {
        query(command);
    } else {
        require(opcode == RDMA_USER_CM_CMD_SET_OPTION, ENOSYS);
        set_option(command);
    }
}

void CmChannel::give_qp_attributes(const Command& command) const {
    const auto given = command.as<rdma_ucm_init_qp_attr>();
    require(given.qp_state <= WEFT_QPS_ERROR);
    const weft_qp_attr set =
        find(given.id).core->attributes(static_cast<weft_qp_state>(given.qp_state));
    command.respond(given.response, ib_uverbs_qp_attr{.qp_attr_mask = set.mask,
                                                      .qp_state = set.state,
                                                      .path_mtu = set.mtu,
                                                      .qkey = set.qkey,
                                                      .rq_psn = set.recv_psn,
                                                      .sq_psn = set.send_psn,
                                                      .dest_qp_num = set.remote_qpn,
                                                      .qp_access_flags = set.access,
                                                      .ah_attr = ah_attr_of(set.path),
                                                      .pkey_index = set.path.pkey_index,
                                                      .max_rd_atomic = set.read_depth,
                                                      .max_dest_rd_atomic = set.responder_depth,
                                                      .port_num = set.path.port,
                                                      .timeout = set.timeout,
                                                      .retry_cnt = set.retry_count,
                                                      .rnr_retry = set.rnr_retry});
}

void CmChannel::query(const Command& command) const {
    const auto given = command.as<rdma_ucm_query>();
    const kernel::CmId& id = *find(given.id).core;
    const PathRecord& path = id.path();
    const auto as_gid = [&](Gid gid, const SocketAddress& address) {
        return address.family == AF_IB ? address
                                       : SocketAddress{AF_IB, gid, id.service_id_of(address),
                                                       0,     0,   path.get(PathRecord::pkey)};
    };
    if (given.option == RDMA_USER_CM_QUERY_ADDR) {
        command.respond(given.response, describe(id, id.source(), id.destination()));
    } else if (given.option == RDMA_USER_CM_QUERY_GID) {
        command.respond(given.response,
                        describe(id, as_gid(path.get(PathRecord::sgid), id.source()),
                                 as_gid(path.get(PathRecord::dgid), id.destination())));
    } else {
        require(given.option == RDMA_USER_CM_QUERY_PATH, ENOSYS);
        struct {
            uint64_t count;
            uint64_t flags;
            PathRecord record;
        } const paths{id.has_path() ? 1U : 0U, primary_path, path};
        command.respond(given.response, paths);
    }
}

void CmChannel::set_option(const Command& command) const {
    const auto given = command.as<rdma_ucm_set_option>();
    kernel::CmId& id = *find(given.id).core;
    const auto value = [&]<class T>(T /*type*/) {
        require(given.optlen == sizeof(T));
        return command.call.process->get<T>(given.optval);
    };
    if (given.level == RDMA_OPTION_IB && given.optname == RDMA_OPTION_IB_PATH) {
        require(given.optlen != 0 && given.optlen % sizeof(ib_path_rec_data) == 0);
        const auto first = command.call.process->get<ib_path_rec_data>(given.optval);
        require(first.flags == primary_path);
        id.set_path(PathRecord::read(as_bytes(std::span{first.path_rec})));
        return;
    }
    require(given.level == RDMA_OPTION_ID && given.optname <= RDMA_OPTION_ID_ACK_TIMEOUT, ENOSYS);
    if (given.optname == RDMA_OPTION_ID_TOS) {
        id.type_of_service = value(uint8_t{});
    } else if (given.optname == RDMA_OPTION_ID_REUSEADDR) {
        require(!id.is_bound() || (value(0) != 0 && !id.is_listening()));
        id.reuses_address = value(0) != 0;
    } else if (given.optname == RDMA_OPTION_ID_AFONLY) {
        require(!id.is_listening());
        id.one_family_only = value(0) != 0;
    } else {
        require(!id.is_datagram());
        id.ack_timeout = value(uint8_t{});
    }
}

} // namespace weft::native
