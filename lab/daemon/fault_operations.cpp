// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The operations of "weft fault".
#include "base/refusal.hpp"
#include "daemon/operations.hpp"

#include <iostream>
#include <ranges>

namespace weft::device {
namespace {

using faults::Injection;
using nlohmann::json;

json describe_fault(const Injection& injection) {
    constexpr std::array states{"waiting", "active", "over"};
    return {{"id", injection.number},
            {"kind", name_of(injection.fault.kind)},
            {"fault", injection.fault.text},
            {"state", states.at(raw(injection.state()))},
            {"hits", injection.hits()}};
}

json describe_faults(const faults::Faults& faults, const std::vector<unsigned>& numbers) {
    json list = json::array();
    for (const unsigned number : numbers) {
        list.push_back(describe_fault(faults.find(number)));
    }
    return {{"faults", std::move(list)}};
}

/// Those that the request names, or else all.
std::vector<unsigned> chosen_faults(const faults::Faults& faults, const json& request) {
    std::vector<unsigned> numbers = request.at("ids");
    if (numbers.empty()) {
        std::ranges::copy(std::views::keys(faults.all()), std::back_inserter(numbers));
    }
    return numbers;
}

} // namespace

/// Each has its "words", and a "place" that a message about it starts with.
std::vector<faults::Fault> Operations::read_faults(const Json& request) const {
    faults::Setting setting{fabric_.topology(), driven_};
    if (request.contains("manager")) {
        setting.manager_node = request["manager"];
    }
    std::vector<faults::Fault> wanted;
    for (const json& each : request.at("faults")) {
        try {
            wanted.push_back(read_fault(each.at("words").get<std::vector<std::string>>(), setting));
            for (const uint32_t node : wanted.back().nodes) {
                fabric_.check_is_here(node);
            }
            for (const PortId end : wanted.back().ports) {
                fabric_.check_is_here(end.node);
            }
        } catch (const std::invalid_argument& mistake) {
            refuse("{}{}", each.value("place", ""), mistake.what());
        }
    }
    return wanted;
}

json Operations::add_faults(const Json& request) {
    const auto seed =
        request.contains("seed") ? std::optional{request["seed"].get<uint64_t>()} : std::nullopt;
    return describe_faults(faults_, faults_.add(read_faults(request), seed));
}

json Operations::list_faults(const Json& request) {
    return describe_faults(faults_, chosen_faults(faults_, request));
}

json Operations::clear_faults(const Json& request) {
    const std::vector<unsigned> numbers = chosen_faults(faults_, request);
    json cleared = describe_faults(faults_, numbers);
    for (const unsigned number : numbers) {
        faults_.clear(number);
    }
    for (json& each : cleared["faults"]) {
        each["state"] = "over";
    }
    return cleared;
}

void Operations::log_fault(const Injection& injection) {
    json record = describe_fault(injection);
    const std::string news = std::format("fault {} is {}: {}", injection.number,
                                         record["state"].get<std::string>(), injection.fault.text);
    std::cerr << std::format(
        "{:%T} {}\n", floor<std::chrono::milliseconds>(std::chrono::system_clock::now()), news);
    const auto& nodes = injection.fault.nodes;
    timeline_.add("fault", nodes.empty() ? "" : fabric_.topology().name_of(nodes.front()), news);
    record.erase("fault");
    record["nodes"] = injection.fault.nodes;
    fault_log_ << record << '\n' << std::flush;
}

} // namespace weft::device
