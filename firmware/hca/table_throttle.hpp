// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// InfiniBand's throttle. A flow, which is a QP or else a whole service level, has an index in its
// port's control table. Each BECN raises it and a timer lowers it, and the entry there says how
// long to wait after each packet.
#pragma once

#include "hca/throttle.hpp"

namespace weft::hca {

class TableThrottle final : public Throttle {
  public:
    TableThrottle(Egress& egress, unsigned sl);

    [[nodiscard]] bool is_slowing() override { return index() != 0; }
    /// Logged when it takes the index to its trigger.
    bool slow_down() override;

  private:
    [[nodiscard]] unsigned index();
    [[nodiscard]] uint64_t spacing(uint64_t picoseconds, uint32_t bytes) override;

    const management::Congestion& settings_;
    link::Time tick_; ///< of CCTI_Timer, which slows down with the port's cable
    unsigned index_ = 0;
    link::Time last_tick_ = now();
};

} // namespace weft::hca
