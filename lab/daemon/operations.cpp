// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "daemon/operations.hpp"

#include "base/refusal.hpp"

#include <set>

#include <nlohmann/json.hpp>

namespace weft::device {

nlohmann::json Operations::execute(const Json& request, posix::Fd attachment) {
    static const std::map<std::string, Json (Operations::*)(const Json&)> operations{
        {"status", &Operations::status},
        {"routes", &Operations::routes},
        {"find", &Operations::find},
        {"sysfs", &Operations::sysfs},
        {"subnet state", &Operations::subnet_state},
        {"subnets", &Operations::subnets},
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
        {"choose hosts", &Operations::choose_hosts},
        {"list traffic", &Operations::list_traffic},
        {"count traffic", &Operations::count_traffic},
        {"stop traffic", &Operations::stop_traffic},
        {"add faults", &Operations::add_faults},
        {"list faults", &Operations::list_faults},
        {"clear faults", &Operations::clear_faults},
        {"route adaptively", &Operations::route_adaptively},
        {"reductions", &Operations::reductions},
        {"advance simulation", &Operations::advance_simulation},
        {"report simulation", &Operations::report_simulation},
        {"stop capture", &Operations::stop_capture},
    };
    static const std::map<std::string, Json (Operations::*)(const Json&, posix::Fd)>
        with_attachments{
            {"read ports", &Operations::read_ports},
            {"start traffic", &Operations::start_traffic},
            {"start simulation", &Operations::start_simulation},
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

} // namespace weft::device
