// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What the weft command can ask of a running fabric. Each operation takes its request and returns
// the answer, between turns.
#pragma once

#include "device/capture.hpp"
#include "software/traffic.hpp"

#include <nlohmann/json_fwd.hpp>

namespace weft::device {

class Operations {
  public:
    Operations(posix::Reactor& reactor, fabric::Fabric& fabric)
        : reactor_(reactor), fabric_(fabric) {}

    /// Throws std::invalid_argument for what the user got wrong.
    nlohmann::json execute(const nlohmann::json& request, posix::Fd attachment);

    [[nodiscard]] bool is_capturing() const { return !captures_.empty(); }
    /// Returns whether the fabric should wait for a capture's reader.
    bool flush_captures(link::Time now);

  private:
    using Json = nlohmann::json;
    using End = fabric::Topology::End;

    // queries.cpp
    Json status(const Json& request);
    Json routes(const Json& request);
    Json find(const Json& request);
    Json first_inactive(const Json& request);

    // changes.cpp
    Json plug_link(const Json& request);
    Json set_link(const Json& request);
    Json add_link(const Json& request);
    Json remove_link(const Json& request);
    Json power_node(const Json& request);
    Json add_node(const Json& request);

    // traffic_operations.cpp
    Json start_traffic(const Json& request);
    Json list_traffic(const Json& request);
    Json count_traffic(const Json& request);
    Json stop_traffic(const Json& request);

    // operations.cpp
    Json start_capture(const Json& request, posix::Fd reader);
    Json stop_capture(const Json& request);

    posix::Reactor& reactor_;
    fabric::Fabric& fabric_;
    software::Traffic traffic_;
    std::optional<End> last_inactive_;
    std::map<unsigned, Capture> captures_;
    std::map<unsigned, std::pair<uint64_t, uint64_t>> ended_captures_; ///< captured and dropped
    unsigned last_capture_ = 0;
};

} // namespace weft::device
