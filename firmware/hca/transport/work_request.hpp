// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A send queue entry, copied out of host memory and checked; and what each of its opcodes means.
#pragma once

#include "hca/dma.hpp"
#include "wire/opcode.hpp"

namespace weft::hca {

struct Verb {
    enum Kind : uint8_t {
        undefined,
        carries_data,    ///< sends and writes, which an ACK completes
        awaits_response, ///< reads, atomics and the like, which only their own response completes
        local,           ///< changes a key and sends nothing
    };
    Kind kind = undefined;
    uint8_t services = 0; ///< the transport services that offer it, as a mask
    uint8_t segment_size = 0;
    weft_wc_opcode completion = WEFT_WC_OP_SEND;
    bool needs_receive = false;
    /// The BTH operation of a packet, indexed by (first packet ? 1 : 0) + (last packet ? 2 : 0).
    std::array<wire::Operation, 4> operations{};

    [[nodiscard]] wire::Operation operation(bool first, bool last) const {
        return operations[(first ? 1 : 0) | (last ? 2 : 0)];
    }
};

const Verb& verb_of(uint8_t opcode);

struct WorkRequest {
    weft_send_wqe wqe{};
    union {
        weft_address address{};
        weft_atomic_segment atomic;
        weft_flush_segment flush;
        weft_bind_segment bind;
        weft_register_segment registration;
    };
    const Verb* verb = nullptr;
    uint32_t length = 0;
    uint32_t data_offset = 0; ///< the offset in the WQE of inline data, which is sent from there
    Buffers buffers;

    [[nodiscard]] bool has_flag(weft_send_flags flag) const { return (wqe.flags & flag) != 0; }

    /// Returns the status to complete a bad entry with. `wqe` and `verb` are valid even then.
    weft_wc_status load(const std::byte* entry, uint32_t stride, wire::Service service);
};

} // namespace weft::hca
