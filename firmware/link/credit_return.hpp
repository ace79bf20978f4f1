// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Credit on its way back over a long cable. A VL sends at most one buffer in each round trip,
// which is why InfiniBand over kilometres is slower than its link.
#pragma once

#include "link/credits.hpp"
#include "link/scheduler.hpp"

#include <deque>

namespace weft::link {

class CreditReturn final : public Credits::WayBack {
  public:
    /// A cable that holds fewer bytes than this is not worth a timer: its VLs have credit to
    /// spare.
    static constexpr uint64_t least_bytes = Credits::buffer_blocks * block_size / 16;

    explicit CreditReturn(Scheduler& scheduler) : scheduler_(scheduler) {}

    void carry(Credits& credits, uint32_t blocks) override;

    Time delay{};

  private:
    struct Update {
        Time due;
        Credits* credits;
        uint32_t blocks;
    };

    void deliver_due();

    Scheduler& scheduler_;
    std::deque<Update> updates_;
    Timer arrival_{[this] { deliver_due(); }};
};

} // namespace weft::link
