// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Operations on a lab as a whole, and on its subnet managers.
#pragma once

#include "api/route.hpp"

namespace weft::api {

enum class LabState : uint8_t { starting, running, failed, down, unresponsive };
enum class GuestState : uint8_t { booting, running, panicked, stopped };
enum class ManagerState : uint8_t { starting, running, stopped };

struct GuestStatus {
    std::string name;
    GuestState state{};
    std::string kernel;
    bool subnet_manager = false;
    Text failure;
    bool native = false; ///< it is a native host, and has no VM
};

struct ManagerStatus {
    std::string node;
    bool native = false;
    ManagerState state{};
    Text routing_fallback;
};

struct LabStatus {
    std::string name;
    LabState state = LabState::down;
    Text topology;
    Text failure;
    std::vector<GuestStatus> guests;
    std::vector<ManagerStatus> subnet_managers;
    uint32_t rank = 0;
    uint32_t ranks = 1;
};

struct GetLab {
    static constexpr Route route{"GET", "lab",
                                 "The state of the lab, its guests and its subnet managers"};
    using Reply = LabStatus;
};

struct Wait {
    static constexpr Route route{
        "POST", "wait",
        "Wait until the lab is ready, or until a program listens on each port, given as NODE:PORT"};
    using Reply = Outcome;
    Text timeout;
    std::optional<Texts> port;
    bool active = false;
    bool starting = false; ///< for a lab's first wait: fails if an OpenSM has ended
};

struct Check {
    static constexpr Route route{"POST", "check",
                                 "Fail if the lab has failed or a kernel has panicked; with "
                                 "follow, go on until the lab ends"};
    using Reply = Outcome;
    bool follow = false;
};

struct Reset {
    static constexpr Route route{"POST", "reset",
                                 "Clear faults, traffic, guests' programs and counters, and bring "
                                 "back what was stopped or pulled"};
    using Reply = Outcome;
};

struct GetLabFile {
    static constexpr Route route{"GET", "lab-file",
                                 R"(The lab as it stands, as "weft save" writes it)", "text/plain"};
    using Reply = std::string;
};

struct Down {
    static constexpr Route route{"POST", "down", "End the lab, and leave its logs"};
    using Reply = Outcome;
};

struct LogText {
    Text node;
    std::string source;
    std::string text;
};

struct Logs {
    std::vector<LogText> logs;
};

struct GetLogs {
    static constexpr Route route{
        "GET", "logs", "What the lab's processes, its guests' consoles and OpenSM have said"};
    using Reply = Logs;
    Text node;
};

struct ReloadSm {
    static constexpr Route route{
        "POST", "sm/reload",
        "Apply what the folder of --sm-config now holds, and wait for the sweep"};
    using Reply = Outcome;
};

struct RestartSm {
    static constexpr Route route{"POST", "sm/restart", "The same as sm/reload, with a new OpenSM"};
    using Reply = Outcome;
};

struct StopSm {
    static constexpr Route route{"POST", "sm/stop", "Kill OpenSM"};
    using Reply = Outcome;
};

struct GetOpenApi {
    static constexpr Route route{"GET", "openapi.json", "This document"};
    using Reply = std::string;
};

} // namespace weft::api
