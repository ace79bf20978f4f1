// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/command.hpp"

#include <unistd.h>

namespace weft::cli {
namespace {

using namespace lab;

int attach(const Lab& lab, const std::string& node) {
    const Plan plan = lab.plan();
    const Guest& guest = plan.guest(node);
    lab.check(guest.name);
    const bool terminal = isatty(STDIN_FILENO) != 0;
    if (terminal) {
        say(std::format("this is {}'s serial console; press Enter for a shell, and Ctrl-] to leave",
                        guest.name));
    }
    return Process{
        plan.image.enter(lab.bind_inside(),
                         {"socat", terminal ? "STDIO,rawer,escape=0x1d" : "STDIO",
                          "UNIX-CONNECT:" + Lab::inside(guest.name, Lab::console_socket) +
                              ",retry=50,interval=0.1"}),
        {}}
        .wait();
}

} // namespace

void add_console(CLI::App& app, Invocation& invocation) {
    const auto node = std::make_shared<std::string>();
    add_lab_command(app, invocation, "console", "Attach to a guest's serial console",
                    [=, &invocation] { return attach(invocation.lab(), *node); })
        .add_option("node", *node, "The guest")
        ->type_name("")
        ->required();
}

} // namespace weft::cli
