// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// RoCE's throttle: DCQCN, after Zhu and others, "Congestion Control for Large-Scale RDMA
// Deployments" (SIGCOMM 2015). A CNP cuts a QP's rate, and by more if there have been many
// recently. While no CNP comes, the rate climbs back to its value before the cut, and then beyond.
#pragma once

#include "hca/throttle.hpp"

namespace weft::hca {

class Dcqcn final : public Throttle {
  public:
    /// How long a receiver waits between two notifications to one QP.
    static link::Time notification_interval(const link::Port& port);

    Dcqcn(Egress& egress, unsigned sl);

    [[nodiscard]] bool is_slowing() override;
    bool slow_down() override;

  private:
    [[nodiscard]] uint64_t spacing(uint64_t picoseconds, uint32_t bytes) override;
    void catch_up();
    void speed_up();

    link::Time period_;
    link::Time last_period_ = now();
    // As shares of the link's rate.
    double rate_ = 1;
    double target_ = 1;
    double alpha_ = 1; ///< the share of recent periods that had a notification
    // Since the last cut.
    unsigned periods_ = 0;
    unsigned batches_ = 0;
    uint64_t bytes_ = 0; ///< sent so far in the current 1 MiB batch
};

} // namespace weft::hca
