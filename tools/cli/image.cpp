// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/command.hpp"

namespace weft::cli {

void add_image(CLI::App& app, Invocation& invocation) {
    CLI::App& image = *app.add_subcommand(
        "image", "Manage the cached Debian image that holds QEMU and the guests' disk");
    image.require_subcommand(1);
    add_command(image, invocation, "build", "Build it, unless it exists", [] {
        lab::Image::obtain();
        return 0;
    });
    add_json_flag(add_command(image, invocation, "path", "Print its folder",
                              [&invocation] {
                                  const lab::Image found = lab::Image::locate();
                                  if (invocation.json) {
                                      print_json({{"path", found.folder.string()},
                                                  {"built", found.exists()}});
                                  } else {
                                      std::cout << found.folder.string() << '\n';
                                  }
                                  return 0;
                              }),
                  invocation);
    add_command(image, invocation, "prune",
                "Remove other images, and what was built for this one, unless labs use them",
                [] { return lab::Process{{lab::image_script(), "prune"}, {}}.wait(); });
}

} // namespace weft::cli
