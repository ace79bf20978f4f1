// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/command.hpp"

namespace weft::cli {

void add_down(CLI::App& app, Invocation& invocation) {
    add_lab_command(app, invocation, "down", "Stop a lab, if it is running, and remove its logs",
                    [&invocation] {
                        const lab::Lab lab = invocation.lab();
                        stop_lab(lab);
                        lab.remove();
                        return 0;
                    });
}

} // namespace weft::cli
