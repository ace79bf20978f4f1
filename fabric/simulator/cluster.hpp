// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The hosts of a simulation, by rank, and its clock. Host software runs between scheduler turns,
// and takes no simulated time.
#pragma once

#include "hosts/embedded_driver.hpp"
#include "hosts/path_sls.hpp"
#include "network/fabric.hpp"

#include <deque>

namespace weft::simulator {

using link::Time;

/// Data that reads as zeros, and discards what is written to it.
inline weft_sge blank_data(uint32_t bytes) { return {0, bytes, hosts::EmbeddedDriver::blank_key}; }

class Cluster {
  public:
    struct Host {
        Host(fabric::Fabric& fabric, fabric::PortId at, uint16_t partition)
            : end(at), pkey_index(partition), driver(fabric.adapter(at.node)) {}

        [[nodiscard]] weft_address way_to(Lid to, uint8_t sl) const {
            return from_here({.dlid = raw(to), .sl = sl});
        }
        [[nodiscard]] weft_address way_to(const Host& to, uint8_t sl) const {
            return from_here(hosts::address_of(to.driver.adapter(), to.end.port, sl));
        }
        [[nodiscard]] weft_address from_here(weft_address address) const {
            address.port = end.port;
            address.pkey_index = pkey_index;
            return address;
        }

        fabric::PortId end;
        uint16_t pkey_index;
        hosts::EmbeddedDriver driver;
    };

    /// Each of `nodes` is an HCA, and uses its first Active port. Throws std::invalid_argument if
    /// one has none, or is not in the partition or in the others' network.
    Cluster(fabric::Fabric& fabric, const std::vector<uint32_t>& nodes, PKey pkey,
            hosts::PathSls sls);

    [[nodiscard]] fabric::Fabric& fabric() const { return fabric_; }
    [[nodiscard]] uint32_t size() const { return hosts_.size(); }
    [[nodiscard]] Host& operator[](uint32_t rank) { return hosts_[rank]; }
    [[nodiscard]] uint8_t sl_of(uint32_t from, uint32_t to) const { return sls_.of(from, to); }
    /// The largest MTU that every cable allows.
    [[nodiscard]] Mtu mtu() const { return mtu_; }
    /// The encoded local ACK timeout: 268 ms, or 4 ms if any switch is lossy (has no PFC).
    [[nodiscard]] uint8_t ack_timeout() const { return is_lossy_ ? 10 : 16; }
    /// A new starting PSN each time, since packets for a destroyed QP may still be in flight.
    Psn next_first_psn() { return first_psn_ = first_psn_ + 0x9e3779; }

    /// Since the clock was last reset.
    [[nodiscard]] Time now() const { return clock_ - origin_; }
    void reset_clock() { origin_ = clock_; }
    /// Runs the task after the current scheduler turn, where it may issue HCA commands.
    void after_turn(link::Task& task) {
        if (!task.is_linked()) {
            software_.push_back(task);
        }
    }
    /// Advances to the next event and runs a turn. Returns false if none is due by `limit`.
    bool step(Time limit);

  private:
    fabric::Fabric& fabric_;
    hosts::PathSls sls_;
    std::deque<Host> hosts_;
    Mtu mtu_ = Mtu::b4096;
    bool is_lossy_;
    Psn first_psn_{};
    Time clock_;
    Time origin_;
    link::List<link::Task> software_;
};

} // namespace weft::simulator
