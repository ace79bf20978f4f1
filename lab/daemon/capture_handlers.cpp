// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Starting and ending captures.
#include "daemon/daemon.hpp"

namespace weft::daemon {
namespace {

api::Capture start_capture(Daemon& daemon, const api::StartCapture& request) {
    const PortId end = daemon.topology().find_port(request.port);
    return {daemon.captures.start(end, {request.snap_length, request.count.value_or(UINT64_MAX)},
                                  daemon.origin(), daemon.take_socket())};
}

api::Capture stop_capture(Daemon& daemon, const api::StopCapture& request) {
    return daemon.captures.stop(request.id);
}

} // namespace

void add_capture_handlers(Daemon& daemon) {
    daemon.publish(start_capture);
    daemon.publish(stop_capture);
}

} // namespace weft::daemon
