// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The protocol of in-network reduction. It is weft's own, and no vendor's switch speaks it;
// Documentation/guides/reduction.rst has an outline.
//
// Each message is a UD send whose immediate data is a Tag, so a packet's whole payload is numbers.
#pragma once

#include "wire/layout.hpp"
#include "wire/types.hpp"

namespace weft::wire::reduction {

constexpr QKey qkey{0x77656674};
/// A member sends its join to this QP at the permissive LID, so that its own switch receives it.
constexpr Qpn manager_qp{2};
/// A member may be this many chunks ahead of the results that it has.
constexpr uint32_t window = 64;
constexpr uint32_t most_members = 65536;

enum class Kind : uint8_t {
    join,
    joined,  ///< sent from the LID and QP to which the member must send its chunks
    waiting, ///< the switch has the chunk with this sequence number, and waits for others
    contribution,
    result,
    failed,
    greeting, ///< between switches, to show that they are alive
};

enum class Operator : uint8_t { sum, minimum, maximum, copy };
enum class Type : uint8_t { i32, u32, i64, u64, f32, f64, f16, bf16 };

constexpr uint32_t size_of(Type type) {
    constexpr std::array<uint8_t, 8> sizes{4, 4, 8, 8, 4, 8, 2, 2};
    return sizes[raw(type)];
}

enum class Failure : uint8_t {
    member_gone, ///< a member has left, or its QP no longer answers
    switch_gone,
    disagreement, ///< the members have asked for different things
    no_room,
    not_a_full_member, ///< of the partition
    no_answer,
};

struct Tag : Layout<Tag, 4> {
    static constexpr Field<Kind, 0, 3> kind{};
    // In a contribution and a result.
    static constexpr Field<Operator, 3, 2> op{};
    static constexpr Field<Type, 5, 3> type{};
    static constexpr Field<bool, 8, 1> is_last{};    ///< the operation's last chunk
    static constexpr Field<unsigned, 3, 6> terms{};  ///< op, type, is_last: all must agree
    static constexpr Field<bool, 9, 1> wants_data{}; ///< the result must carry data
    static constexpr Field<uint32_t, 10, 22> sequence{};
    // In a join and its answer.
    static constexpr Field<Mtu, 5, 3> chunk{};
    static constexpr Field<uint32_t, 10, 22> nonce{};

    static constexpr Field<Failure, 5, 3> failure{};
    static constexpr Field<uint32_t, 0, 32> all{};

    static Tag of(Kind what) {
        Tag tag;
        tag.set(kind, what);
        return tag;
    }
    static Tag of(Failure why) {
        Tag tag = of(Kind::failed);
        tag.set(failure, why);
        return tag;
    }
    static Tag from(uint32_t immediate) {
        Tag tag;
        tag.set(all, immediate);
        return tag;
    }
};

constexpr uint32_t sequence_mask = decltype(Tag::sequence)::max;

struct Join : Layout<Join, 24> {
    static constexpr unsigned this_version = 1;
    static constexpr Field<unsigned, 0, 8> version{};
    /// The member's RC QP for heartbeats from its switch. The HCA's ACKs show that it is alive.
    static constexpr Field<Qpn, 8, 24> pulse_qp{};
    static constexpr Field<uint64_t, 64, 64> job{};
    static constexpr Field<uint32_t, 128, 32> members{};
    static constexpr Field<uint32_t, 160, 32> rank{};
};

} // namespace weft::wire::reduction
