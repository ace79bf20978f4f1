// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Link-level flow control, the reason that InfiniBand drops nothing under load. A VL may send
// only what the buffer at the other end of the cable has room for, counted in 64-byte blocks. The
// room comes back when the packet leaves that buffer: forwarded, consumed or discarded.
#pragma once

#include "link/calendar.hpp"

#include <utility>

namespace weft::link {

constexpr uint32_t block_size = 64;

class Credits {
  public:
    /// Each VL's receive buffer: 128 KiB, the most that the 12-bit credit field can offer.
    static constexpr uint32_t buffer_blocks = 2048;

    /// The way of credit back to its port, over a cable that takes time. A VL sends at most one
    /// buffer's worth in each round trip, which is why InfiniBand over kilometres is slower than
    /// its link rate.
    struct WayBack {
        Calendar* calendar = nullptr; ///< with none, credit returns at once
        uint32_t port = 0;
        uint32_t nanoseconds = 0;
    };

    Credits() = default;
    explicit Credits(uint32_t blocks) : available_(blocks) {}

    [[nodiscard]] uint32_t available() const { return available_; }

    [[nodiscard]] bool has(uint32_t blocks) const { return blocks <= available_; }

    /// As has(). If not, `resume` is called when some credit returns.
    [[nodiscard]] bool cover(uint32_t blocks, const std::function<void()>& resume) {
        if (has(blocks)) {
            return true;
        }
        waiter_ = &resume;
        return false;
    }

    /// The buffer has room for so many blocks again.
    void send_back(uint32_t blocks) {
        if (Calendar* calendar = way_back.calendar) {
            calendar->enter_credit(calendar->now + Time{way_back.nanoseconds}, way_back.port, *this,
                                   blocks);
            return;
        }
        available_ += blocks;
        if (const auto* waiter = std::exchange(waiter_, nullptr)) {
            (*waiter)();
        }
    }

    /// Takes credit that has come back. Returns whether a VL waits, which the caller must resume.
    [[nodiscard]] bool add_quietly(uint32_t blocks) {
        available_ += blocks;
        return std::exchange(waiter_, nullptr) != nullptr;
    }

    WayBack way_back;

  private:
    friend class CreditLoan;

    uint32_t available_ = buffer_blocks;
    const std::function<void()>* waiter_ = nullptr;
};

/// The buffer space that one packet occupies. The packet carries it, so credit cannot leak.
class CreditLoan {
  public:
    /// Moves the packet into another buffer, freeing its place in the previous one.
    void take(Credits& credits, uint32_t blocks) {
        repay();
        credits.available_ -= blocks;
        from_ = &credits;
        blocks_ = blocks;
    }

    /// The buffer that the packet is in, if any.
    [[nodiscard]] const Credits* buffer() const { return from_; }

    /// Ends the loan without repaying it. Returns its blocks, which the caller must send back.
    uint32_t take_over() { return std::exchange(from_, nullptr) != nullptr ? blocks_ : 0; }

    /// Splits off part of the loan, for a packet that leaves a train.
    CreditLoan split(uint32_t blocks) {
        CreditLoan part = *this;
        part.blocks_ = blocks;
        blocks_ -= blocks;
        return part;
    }

    void repay() {
        if (Credits* credits = std::exchange(from_, nullptr)) {
            credits->send_back(blocks_);
        }
    }

  private:
    Credits* from_ = nullptr;
    uint32_t blocks_ = 0;
};

} // namespace weft::link
