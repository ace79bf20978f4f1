// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// weft-fabric: the process that is a lab's HCAs, switches and cables. The supervisor starts it.
//
// usage: weft-fabric PLAN    with its socket to the supervisor as descriptor 3
#include "base/text.hpp"
#include "daemon/scheduling.hpp"
#include "daemon/server.hpp"

#include <csignal>
#include <iostream>

int main(int argc, char** argv) try {
    using namespace weft;
    if (argc != 2) {
        refuse(R"(only "weft up" can start this)");
    }
    const Path file = argv[1];
    auto plan = unpack<daemon::FabricPlan>(read_file(file));
    (void)std::signal(SIGPIPE, SIG_IGN);
    plan.driven.empty() ? daemon::ask_for_lazy_wakeups() : daemon::ask_for_prompt_wakeups();
    daemon::Server{std::move(plan), file.parent_path(), posix::Fd{3},
                   daemon::PollPolicy::for_this_host()}
        .run();
    return 0;
} catch (const std::exception& error) {
    std::cerr << "weft-fabric: " << error.what() << '\n';
    return 1;
}
