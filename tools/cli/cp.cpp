// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "api/guests.hpp"
#include "cli/command.hpp"

namespace weft::cli {

void add_cp(CLI::App& app, Invocation& invocation) {
    const auto paths = std::make_shared<Arguments>();
    CLI::App& command = add_lab_command(
        app, invocation, "cp", "Copy files and folders to a guest, from one, or between two",
        [=, &invocation] {
            for (std::string& path : *paths) { // as in scp, a colon after a slash is literal
                if (path.find(':') >= path.find('/') && !path.empty()) {
                    path = std::filesystem::absolute(path);
                }
            }
            ask(invocation.lab(), api::Copy{{paths->begin(), paths->end() - 1}, paths->back()});
            return 0;
        });
    command.usage("Usage: weft cp [OPTIONS] SOURCE... TARGET");
    add_operand(command, "path", *paths, "NODE:PATH in a guest, or a path of the host's")
        ->required()
        ->expected(2, -1);
}

} // namespace weft::cli
