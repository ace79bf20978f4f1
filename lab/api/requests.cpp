// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "api/requests.hpp"

#include "daemon/control.hpp"
#include "daemon/files.hpp"

#include <thread>

namespace weft::lab {
namespace {

nlohmann::json ask_part(const Lab& lab, const char* socket, const nlohmann::json& request,
                        int attachment) {
    for (lab.check(); !std::filesystem::exists(lab.folder() / socket); lab.check()) {
        std::this_thread::sleep_for(std::chrono::milliseconds{2});
    }
    return device::ask(lab.folder() / socket, request, attachment);
}

nlohmann::json change_faults(const Lab& lab, const nlohmann::json& request) {
    nlohmann::json answer = ask_fabric(lab, request);
    while (ask_supervisor(lab, {{"command", "catch up"}})["is_busy"] == true) {
        std::this_thread::sleep_for(std::chrono::milliseconds{20});
    }
    return answer;
}

} // namespace

nlohmann::json ask_fabric(const Lab& lab, const nlohmann::json& request, int attachment) {
    return ask_part(lab, device::control_socket_name, request, attachment);
}

nlohmann::json ask_supervisor(const Lab& lab, const nlohmann::json& request) {
    return ask_part(lab, supervisor_socket, request, -1);
}

nlohmann::json faults_of(const Scenario& scenario) {
    nlohmann::json faults = nlohmann::json::array();
    for (const auto& [words, place] : scenario.entries) {
        faults.push_back({{"words", words}, {"place", place}});
    }
    return faults;
}

nlohmann::json add_faults(const Lab& lab, const Scenario& scenario) {
    nlohmann::json request{{"command", "add faults"}, {"faults", faults_of(scenario)}};
    if (scenario.seed) {
        request["seed"] = *scenario.seed;
    }
    lab.check();
    if (const ManagerPlan manager = lab.plan().manager; manager.kind != ManagerPlan::none) {
        request["manager"] = manager.node;
    }
    return change_faults(lab, request);
}

nlohmann::json clear_faults(const Lab& lab, const std::vector<unsigned>& ids) {
    return change_faults(lab, {{"command", "clear faults"}, {"ids", ids}});
}

void for_each_node(const Lab& lab, const std::string& command,
                   const std::function<void(nlohmann::json&)>& use) {
    for (nlohmann::json page{{"next", 0}}; page.contains("next");) {
        page = ask_fabric(lab, {{"command", command}, {"first", page["next"]}});
        for (nlohmann::json& node : page["nodes"]) {
            use(node);
        }
    }
}

} // namespace weft::lab
