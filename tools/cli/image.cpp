// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "machine/image.hpp"
#include "cli/command.hpp"
#include "config/options.hpp"

namespace weft::cli {

namespace {

void build_image(const Arguments& more_layers) {
    qemu::Layer::obtain();
    qemu::BootFiles::obtain("stable", qemu::native_architecture, {});
    for (const std::string& name : more_layers) {
        if (lab::is_debian_kernel(name)) {
            qemu::BootFiles::obtain(name, qemu::native_architecture, {});
        } else {
            qemu::Layer::obtain(name);
        }
    }
}

} // namespace

void add_image(CLI::App& app, Invocation& invocation) {
    CLI::App& image = *app.add_subcommand(
        "image", "Manage the cached Debian image that holds QEMU and the guests' disk");
    image.require_subcommand(1);
    const auto layers = std::make_shared<Arguments>();
    CLI::App& build = add_command(image, invocation, "build",
                                  "Make what a default lab needs, unless it exists", [=] {
                                      build_image(*layers);
                                      return 0;
                                  });
    add_operand(build, "layer", *layers, "What else to make now, and not when it is first needed")
        ->check(CLI::IsMember({"latest", "oldstable", "tshark", "plot"}));
    const auto file = std::make_shared<std::string>();
    CLI::App& save =
        add_command(image, invocation, "save",
                    "Write a bundle of all that labs need, for a machine with no network", [=] {
                        build_image({});
                        return run_job({qemu::image_script("bundle"), "save", *file}).status;
                    });
    add_operand(save, "file", *file, "The bundle")->required();
    CLI::App& load = add_command(
        image, invocation, "load", "Check a bundle against its digest, and add it to the image",
        [=] { return run_job({qemu::image_script("bundle"), "load", *file}).status; });
    add_operand(load, "file", *file, "The bundle")->required();
    add_json_flag(add_command(image, invocation, "path", "Print its folder",
                              [&invocation] {
                                  const qemu::Layer found = qemu::Layer::locate();
                                  if (invocation.json) {
                                      print_json({{"path", found.image().string()},
                                                  {"built", found.exists()}});
                                  } else {
                                      std::cout << found.image().string() << '\n';
                                  }
                                  return 0;
                              }),
                  invocation);
    add_command(image, invocation, "prune",
                "Remove other images, and what was built for this one, unless labs use them",
                [] { return Process{{qemu::image_script("image"), "prune"}, {}}.wait(); });
}

} // namespace weft::cli
