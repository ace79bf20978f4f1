// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A simulation's input (Demand), and the result of each of its tasks (Outcome).
#pragma once

#include "hosts/path_sls.hpp"
#include "link/time.hpp"

#include <array>
#include <optional>
#include <string>

namespace weft::simulator {

struct Outcome {
    enum class State : uint8_t { unfinished, done, failed };

    uint32_t host = 0;
    std::optional<uint32_t> to; ///< the destination, if the task is a flow
    uint64_t bytes = 0;
    std::optional<uint8_t> sl; ///< overrides the path's SL
    link::Time start{};

    State state = State::unfinished;
    link::Time end{};
    uint64_t delivered = 0;
};

struct Demand {
    static constexpr uint64_t most_bytes = 1 << 30;
    static constexpr size_t most_flows = 65536;

    std::string name;
    uint64_t bytes = 0;
    uint64_t seed = 0;
    std::vector<Outcome> flows; ///< only for the workload "flows"
};

/// The names that make_workload() takes, other than "flows".
inline constexpr std::array workload_names{
    "permutation",        "incast",          "all-to-all", "ring-allreduce", "tree-allreduce",
    "doubling-allreduce", "switch-allreduce"};

/// The host pairs that the workload will use among `hosts` hosts. Throws std::invalid_argument.
hosts::Peers peers_in(const Demand& demand, uint32_t hosts);

} // namespace weft::simulator
