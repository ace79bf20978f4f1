// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Asking things of a running lab's fabric and supervisor.
#pragma once

#include "api/lab.hpp"
#include "config/scenario.hpp"

#include <functional>
#include <nlohmann/json.hpp>

namespace weft::lab {

constexpr const char* supervisor_socket = "keeper.sock";

// Each waits for a lab that is only just starting, and throws if it has failed or refuses.

/// qemu/device/operations.hpp has the commands.
nlohmann::json ask_fabric(const Lab& lab, const nlohmann::json& request, int attachment = -1);
nlohmann::json ask_supervisor(const Lab& lab, const nlohmann::json& request);

// Each returns the faults, once the lab has done its part in those that start or end at once.

nlohmann::json add_faults(const Lab& lab, const Scenario& scenario);
/// All of them, if there are no ids.
nlohmann::json clear_faults(const Lab& lab, const std::vector<unsigned>& ids);

/// For the fabric's commands that answer a page of nodes at a time.
void for_each_node(const Lab& lab, const std::string& command,
                   const std::function<void(nlohmann::json&)>& use);

/// As the fabric takes them in a request.
nlohmann::json faults_of(const Scenario& scenario);

} // namespace weft::lab
