// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A histogram of packet latencies, from sender to receiving host, with an error under 0.4%.
#pragma once

#include "link/scheduler.hpp"

#include <bit>
#include <numeric>

namespace weft::simulator {

class Latencies {
  public:
    class Probe;

    void add(link::Time latency) {
        const auto value = static_cast<uint64_t>(latency.count());
        const unsigned shift = std::bit_width(value >> (precision + 1));
        ++counts[(shift << precision) + (value >> shift)];
    }

    void add(const std::vector<uint64_t>& others) {
        std::ranges::transform(counts, others, counts.begin(), std::plus{});
    }

    /// The latency within which that share of the packets arrived; nullopt if there were none.
    [[nodiscard]] std::optional<link::Time> quantile(double share) const {
        const uint64_t total = std::reduce(counts.begin(), counts.end());
        uint64_t seen = 0;
        for (uint64_t bucket = 0; bucket < counts.size(); ++bucket) {
            seen += counts[bucket];
            if (seen != 0 && static_cast<double>(seen) >= share * static_cast<double>(total)) {
                const unsigned shift = std::max<unsigned>(bucket >> precision, 1) - 1;
                return link::Time{(bucket - (shift << precision)) << shift};
            }
        }
        return std::nullopt;
    }

    static constexpr unsigned precision = 8; ///< mantissa bits kept after the leading 1

    std::vector<uint64_t> counts = std::vector<uint64_t>(64 << precision);
};

/// Records the latencies of what arrives at one shard's hosts.
class alignas(64) Latencies::Probe final : public link::Monitor {
  public:
    explicit Probe(link::Scheduler& scheduler) : scheduler_(scheduler) {
        scheduler.probes(link::Taps::inward).push_back(*this);
    }

    void observe(link::Packet& packet) override {
        if (packet.payload.is_blank() && packet.traits().defined() &&
            packet.damage == 0) { // the workload's data
            seen.add(scheduler_.now() - packet.born);
        }
    }

    Latencies seen;

  private:
    const link::Scheduler& scheduler_;
};

} // namespace weft::simulator
