// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hca/transport/work_request.hpp"

namespace weft::hca {
namespace {

using wire::Operation;
using wire::Service;

constexpr uint8_t bit(Service service) { return static_cast<uint8_t>(1U << raw(service)); }

constexpr uint8_t reliable = bit(Service::rc) | bit(Service::xrc);
constexpr uint8_t connected = reliable | bit(Service::uc);
constexpr uint8_t any_service = connected | bit(Service::ud);

constexpr Verb send(uint8_t services, Operation last, Operation only) {
    return {
        Verb::carries_data, services, 0,
        WEFT_WC_OP_SEND,    true,     {Operation::send_middle, Operation::send_first, last, only}};
}

constexpr Verb write(bool needs_receive, Operation last, Operation only) {
    return {Verb::carries_data,
            connected,
            0,
            WEFT_WC_OP_WRITE,
            needs_receive,
            {Operation::write_middle, Operation::write_first, last, only}};
}

constexpr Verb request(Operation operation, weft_wc_opcode completion, uint8_t segment_size = 0) {
    return {Verb::awaits_response,
            reliable,
            segment_size,
            completion,
            false,
            {operation, operation, operation, operation}};
}

constexpr Verb local(weft_wc_opcode completion, uint8_t segment_size = 0) {
    return {Verb::local, connected, segment_size, completion};
}

constexpr auto verbs = [] {
    using enum Operation;
    std::array<Verb, 256> table{};
    table[WEFT_OP_SEND] = send(any_service, send_last, send_only);
    table[WEFT_OP_SEND_IMM] = send(any_service, send_last_immediate, send_only_immediate);
    table[WEFT_OP_SEND_INV] = send(reliable, send_last_invalidate, send_only_invalidate);
    table[WEFT_OP_LSO] = send(bit(Service::ud), send_only, send_only);
    table[WEFT_OP_LSO].operations.fill(send_only); // each segment is a datagram
    table[WEFT_OP_WRITE] = write(false, write_last, write_only);
    table[WEFT_OP_WRITE_IMM] = write(true, write_last_immediate, write_only_immediate);
    table[WEFT_OP_READ] = request(read_request, WEFT_WC_OP_READ);
    table[WEFT_OP_COMPARE_SWAP] =
        request(compare_swap, WEFT_WC_OP_COMPARE_SWAP, sizeof(weft_atomic_segment));
    table[WEFT_OP_FETCH_ADD] =
        request(fetch_add, WEFT_WC_OP_FETCH_ADD, sizeof(weft_atomic_segment));
    table[WEFT_OP_FLUSH] = request(flush, WEFT_WC_OP_FLUSH, sizeof(weft_flush_segment));
    table[WEFT_OP_ATOMIC_WRITE] = request(atomic_write, WEFT_WC_OP_ATOMIC_WRITE);
    table[WEFT_OP_LOCAL_INV] = local(WEFT_WC_OP_LOCAL_INV);
    table[WEFT_OP_BIND] = local(WEFT_WC_OP_BIND, sizeof(weft_bind_segment));
    table[WEFT_OP_REGISTER] = local(WEFT_WC_OP_REGISTER, sizeof(weft_register_segment));
    return table;
}();

bool is_right_length(uint8_t opcode, uint64_t length) {
    switch (opcode) {
    case WEFT_OP_COMPARE_SWAP:
    case WEFT_OP_FETCH_ADD:
    case WEFT_OP_ATOMIC_WRITE:
        return length == sizeof(uint64_t);
    case WEFT_OP_FLUSH:
        return length == 0;
    default:
        return length <= max_message;
    }
}

} // namespace

const Verb& verb_of(uint8_t opcode) { return verbs[opcode]; }

weft_wc_status WorkRequest::load(const std::byte* entry, uint32_t stride, Service service) {
    snapshot(&wqe, entry, sizeof wqe);
    verb = &verbs[wqe.opcode];
    const unsigned flags = WEFT_SEND_ALL | (service == Service::ud ? WEFT_SEND_IP_CSUM : 0);
    if ((verb->services & bit(service)) == 0 || (wqe.flags & ~flags) != 0) {
        return WEFT_WC_LOCAL_QP_OPERATION;
    }
    const size_t segment_size = service == Service::ud ? sizeof address : verb->segment_size;
    if (service == Service::ud) {
        if (sizeof wqe + sizeof address > stride) {
            return WEFT_WC_LOCAL_QP_OPERATION;
        }
        snapshot(&address, entry + sizeof wqe, sizeof address);
    } else if (segment_size != 0) { // even the smallest WQE has room for the largest segment
        snapshot(&address, entry + sizeof wqe, WEFT_MAX_SEGMENT);
    }
    data_offset = static_cast<uint32_t>(sizeof wqe + segment_size);

    uint64_t total = wqe.inline_length;
    if (has_flag(WEFT_SEND_INLINE)) {
        const bool has_data =
            verb->kind == Verb::carries_data || wqe.opcode == WEFT_OP_ATOMIC_WRITE;
        if (!has_data || total > WEFT_MAX_INLINE || data_offset + total > stride) {
            return WEFT_WC_LOCAL_QP_OPERATION;
        }
    } else {
        if (wqe.num_sge > WEFT_MAX_SGE || data_offset + (wqe.num_sge * sizeof(weft_sge)) > stride) {
            return WEFT_WC_LOCAL_QP_OPERATION;
        }
        buffers.load(entry + data_offset, wqe.num_sge);
        total = buffers.length();
    }
    length = static_cast<uint32_t>(total);
    return is_right_length(wqe.opcode, total) ? WEFT_WC_SUCCESS : WEFT_WC_LOCAL_LENGTH;
}

} // namespace weft::hca
