// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/command.hpp"

namespace weft::cli {

void add_sm(CLI::App& app, Invocation& invocation) {
    CLI::App& group = add_group(app, invocation, "sm", "Reload, restart or stop the lab's OpenSM");
    add_request<api::ReloadSm>(group, invocation, "reload",
                               "Apply what --sm-config's folder now holds, and wait for the sweep; "
                               "exits with 1 if OpenSM objects");
    add_request<api::RestartSm>(group, invocation, "restart", "The same, with a new OpenSM");
    add_request<api::StopSm>(group, invocation, "stop",
                             "Kill it; the fabric goes on as it was left");
}

} // namespace weft::cli
