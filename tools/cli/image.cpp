// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "machine/image.hpp"
#include "cli/command.hpp"

namespace weft::cli {

void add_image(CLI::App& app, Invocation& invocation) {
    CLI::App& image = *app.add_subcommand(
        "image", "Manage the cached Debian image that holds QEMU and the guests' disk");
    image.require_subcommand(1);
    add_command(image, invocation, "build", "Build it, unless it exists", [] {
        qemu::Image::obtain();
        return 0;
    });
    add_json_flag(add_command(image, invocation, "path", "Print its folder",
                              [&invocation] {
                                  const qemu::Image found = qemu::Image::locate();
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
                [] { return Process{{qemu::image_script(), "prune"}, {}}.wait(); });
}

} // namespace weft::cli
