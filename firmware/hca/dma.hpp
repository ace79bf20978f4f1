// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Moves payload between packets and registered memory. Each function returns false if a key does
// not allow the access or the memory is gone. `keys.record.fault` then says whether resolving a
// page fault could let the access succeed.
#pragma once

#include "hca/keys.hpp"
#include "wire/payload.hpp"

namespace weft::hca {

/// Makes `payload` refer to the bytes at `address`.
bool gather(const Keys& keys, Right right, Key key, uint64_t address, uint32_t size,
            wire::Payload& payload, Run run);

bool scatter(const Keys& keys, Right right, Key key, uint64_t address, Piece piece);

/// Whether a whole range may be accessed, as far as can be checked before the access starts.
bool can_reach(const Keys& keys, Right right, Key key, uint64_t address, uint64_t size);

/// An operation on one aligned 64-bit word.
struct Atomic {
    enum Kind : uint8_t { fetch_add, compare_swap, write };
    enum class Outcome : uint8_t { done, misaligned, failed };

    Kind kind = write;
    uint64_t operand = 0;
    uint64_t original = 0; ///< what to compare with; afterwards, what the word held

    Outcome apply(const Keys& keys, Right right, Key key, uint64_t address);
};

/// The scatter-gather list of a work request, which is one message's worth of local memory.
class Buffers {
  public:
    /// Copies the list out of a queue entry. `count` is at most WEFT_MAX_SGE.
    void load(const std::byte* entries, unsigned count) {
        length_ = 0;
        for (weft_sge& sge : std::span{entries_}.first(count)) {
            snapshot(&sge, entries, sizeof sge);
            entries += sizeof sge;
            length_ += sge.length;
        }
    }

    [[nodiscard]] uint64_t length() const { return length_; }

    [[nodiscard]] bool can_reach(const Keys& keys, Right right) const;

    // `offset` is in the message. The caller keeps within length().
    bool gather(const Keys& keys, Right right, uint32_t offset, uint32_t size,
                wire::Payload& payload) const;
    [[nodiscard]] bool scatter(const Keys& keys, Right right, uint32_t offset,
                               const wire::Payload& payload, bool ends_message) const;

  private:
    template <class Function>
    bool for_each_part(const Keys& keys, uint32_t offset, uint32_t size, Function function) const;

    uint64_t length_ = 0;
    std::array<weft_sge, WEFT_MAX_SGE> entries_{};
};

} // namespace weft::hca
