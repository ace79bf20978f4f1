// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "device/operations.hpp"

#include "wire/refusal.hpp"

#include <set>

#include <nlohmann/json.hpp>

namespace weft::device {

nlohmann::json Operations::execute(const Json& request, posix::Fd attachment) {
    static const std::map<std::string, Json (Operations::*)(const Json&)> operations{
        {"status", &Operations::status},
        {"routes", &Operations::routes},
        {"find", &Operations::find},
        {"first inactive", &Operations::first_inactive},
        {"tiers", &Operations::tiers},
        {"port", &Operations::port},
        {"queue pairs", &Operations::queue_pairs},
        {"route", &Operations::route},
        {"timeline", &Operations::timeline},
        {"start trace", &Operations::start_trace},
        {"report trace", &Operations::report_trace},
        {"plug link", &Operations::plug_link},
        {"set link", &Operations::set_link},
        {"add link", &Operations::add_link},
        {"remove link", &Operations::remove_link},
        {"power node", &Operations::power_node},
        {"add node", &Operations::add_node},
        {"start traffic", &Operations::start_traffic},
        {"list traffic", &Operations::list_traffic},
        {"count traffic", &Operations::count_traffic},
        {"stop traffic", &Operations::stop_traffic},
        {"add faults", &Operations::add_faults},
        {"list faults", &Operations::list_faults},
        {"clear faults", &Operations::clear_faults},
        {"route adaptively", &Operations::route_adaptively},
        {"reductions", &Operations::reductions},
        {"start simulation", &Operations::start_simulation},
        {"advance simulation", &Operations::advance_simulation},
        {"report simulation", &Operations::report_simulation},
        {"stop capture", &Operations::stop_capture},
    };
    static const std::map<std::string, Json (Operations::*)(const Json&, posix::Fd)>
        with_attachments{
            {"read ports", &Operations::read_ports},
            {"start capture", &Operations::start_capture},
            {"join ranks", &Operations::join_ranks},
        };
    static const std::set<std::string> of_the_whole{"routes",      "route",    "read ports",
                                                    "start trace", "set link", "add link",
                                                    "remove link", "add node", "start simulation"};

    const std::string command = request.at("command");
    if (is_split_ && of_the_whole.contains(command)) {
        refuse("that needs the whole fabric in one process, and this lab is split over ranks");
    }
    const auto found = with_attachments.find(command);
    return found != with_attachments.end() ? (this->*found->second)(request, std::move(attachment))
                                           : (this->*operations.at(command))(request);
}

nlohmann::json Operations::join_ranks(const Json& /*request*/, posix::Fd socket) {
    ranks_.emplace(reactor_, std::move(socket), fabric_);
    return Json::object();
}

void Operations::tend_ranks() {
    if (ranks_ && ranks_->is_closed()) {
        ranks_.reset();
    }
}

nlohmann::json Operations::start_capture(const Json& request, posix::Fd reader) {
    const End end = fabric_.topology().find_port(request.at("port").get<std::string>());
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
