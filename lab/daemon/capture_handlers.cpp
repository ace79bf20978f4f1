// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Starting and ending captures.
#include "daemon/daemon.hpp"

namespace weft::daemon {
namespace {

api::Capture start_capture(Daemon& daemon, const api::StartCapture& request) {
    const PortId end = daemon.topology().find_port(request.port);
    daemon.fabric.check_is_here(end.node);
    constexpr unsigned most_remembered = 4096;
    const unsigned id =
        daemon.capture_counts.empty() ? 1 : daemon.capture_counts.rbegin()->first + 1;
    daemon.capture_counts.erase(id - most_remembered);
    daemon.captures.try_emplace(
        id, daemon.reactor, daemon.take_socket(), daemon.fabric, end,
        Capture::Limits{request.snap_length, request.count.value_or(UINT64_MAX)});
    return daemon.capture_counts[id] = {id};
}

api::Capture stop_capture(Daemon& daemon, const api::StopCapture& request) {
    if (const auto running = daemon.captures.find(request.id); running != daemon.captures.end()) {
        running->second.stop();
        return {request.id, running->second.captured(), running->second.dropped()};
    }
    if (!daemon.capture_counts.contains(request.id)) {
        refuse("there is no capture {}", request.id);
    }
    return daemon.capture_counts.at(request.id);
}

} // namespace

void add_capture_handlers(Daemon& daemon) {
    daemon.publish(start_capture);
    daemon.publish(stop_capture);
}

} // namespace weft::daemon
