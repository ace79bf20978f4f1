// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A histogram of packet latencies, from sender to receiving host, with an error under 0.4%.
#pragma once

#include "link/line.hpp"

#include <bit>

namespace weft::simulator {

class Latencies {
  public:
    /// A hook on a host's incoming link that records latencies and changes no packet.
    class Probe final : public link::LinkFaultHook {
      public:
        Probe(Latencies& latencies, const link::Scheduler& scheduler)
            : latencies_(latencies), scheduler_(scheduler) {}

        void meet(link::PacketPtr& packet) override {
            if (packet->payload.is_blank() && packet->traits().defined()) { // the workload's data
                latencies_.add(scheduler_.now() - packet->born);
            }
        }

      private:
        Latencies& latencies_;
        const link::Scheduler& scheduler_;
    };

    void add(link::Time latency) {
        const auto value = static_cast<uint64_t>(latency.count());
        const unsigned shift = std::bit_width(value >> (precision + 1));
        ++counts_[(shift << precision) + (value >> shift)];
        ++total_;
    }

    /// The latency within which that share of the packets arrived; nullopt if there were none.
    [[nodiscard]] std::optional<link::Time> quantile(double share) const {
        uint64_t seen = 0;
        for (uint64_t bucket = 0; bucket < counts_.size(); ++bucket) {
            seen += counts_[bucket];
            if (seen != 0 && static_cast<double>(seen) >= share * static_cast<double>(total_)) {
                const unsigned shift = std::max<unsigned>(bucket >> precision, 1) - 1;
                return link::Time{(bucket - (shift << precision)) << shift};
            }
        }
        return std::nullopt;
    }

  private:
    static constexpr unsigned precision = 8; ///< mantissa bits kept after the leading 1

    std::vector<uint64_t> counts_ = std::vector<uint64_t>(64 << precision);
    uint64_t total_ = 0;
};

} // namespace weft::simulator
