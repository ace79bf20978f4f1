// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// InfiniBand's throttle. A flow, which is a QP or a whole SL, has an index (CCTI) into its port's
// congestion control table. Each BECN raises the index and a timer lowers it. The table entry at
// the index says how long to wait after each packet.
#pragma once

#include "hca/throttle.hpp"

namespace weft::hca {

class TableThrottle final : public Throttle {
  public:
    TableThrottle(Egress& egress, unsigned sl);

    [[nodiscard]] bool is_slowing() override { return index() != 0; }
    /// Returns true, for the log, if this BECN takes the index to the trigger threshold.
    bool slow_down() override;

  private:
    [[nodiscard]] unsigned index();
    [[nodiscard]] uint64_t spacing(uint64_t picoseconds, uint32_t bytes) override;

    const management::Congestion& settings_;
    link::Time tick_; ///< CCTI_Timer's unit, multiplied by the cable's slowdown
    unsigned index_ = 0;
    link::Time last_tick_ = now();
};

} // namespace weft::hca
