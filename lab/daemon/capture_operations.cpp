// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "daemon/operations.hpp"

#include <nlohmann/json.hpp>

namespace weft::device {

nlohmann::json Operations::start_capture(const Json& request, posix::Fd reader) {
    const PortId end = fabric_.topology().find_port(request.at("port").get<std::string>());
    fabric_.check_is_here(end.node);
    captures_.try_emplace(last_capture_ + 1, reactor_, std::move(reader), fabric_, end,
                          Capture::Limits{request.at("snap_length"), request.at("packets")});
    return {{"capture", ++last_capture_}};
}

nlohmann::json Operations::stop_capture(const Json& request) {
    const unsigned number = request.at("capture");
    if (const auto running = captures_.find(number); running != captures_.end()) {
        running->second.stop();
        ended_captures_[number] = {running->second.captured(), running->second.dropped()};
    }
    return {{"captured", ended_captures_.at(number).first},
            {"dropped", ended_captures_.at(number).second}};
}

bool Operations::flush_captures(link::Time now) {
    bool hold = false;
    for (auto next = captures_.begin(); next != captures_.end();) {
        auto& [number, capture] = *next;
        if (capture.flush(now)) {
            hold |= capture.holds_up(now);
            ++next;
        } else {
            ended_captures_[number] = {capture.captured(), capture.dropped()};
            next = captures_.erase(next);
        }
    }
    return hold;
}

} // namespace weft::device
