// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/launch.hpp"

namespace weft::cli {

void add_up(CLI::App& app, Invocation& invocation) {
    const auto launch = std::make_shared<Launch>();
    launch->add_to(add_lab_command(
        app, invocation, "up", "Start a lab, and wait until its ports are Active and IPoIB works",
        [=, &invocation] {
            return launch->with_lab(invocation.lab(),
                                    [](const lab::Plan& /*plan*/, lab::Tether& tether) {
                                        tether.release();
                                        return 0;
                                    });
        }));
}

} // namespace weft::cli
