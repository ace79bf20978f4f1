// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/plot.hpp"

#include "machine/image.hpp"

#include <fstream>
#include <unistd.h>

namespace weft::cli {
namespace {

Json read_result(const std::string& file) {
    constexpr size_t longest = 256 << 20;
    Json result = Json::parse(read_users_file(file, longest), nullptr, false);
    if (!result.is_object() || !result["tasks"].is_array() || result["version"] != 1) {
        refuse(R"({} is not what "weft sim --json" prints, of version 1)", printable(file));
    }
    if (!result["name"].is_string()) {
        result["name"] = Path{file}.stem();
    }
    return result;
}

} // namespace

void check_picture(const Path& picture) {
    const Path kind = picture.extension();
    if (kind != ".svg" && kind != ".png" && kind != ".pdf") {
        refuse("{} does not end in .svg, .png or .pdf", printable(picture.string()));
    }
    if (const Path folder = std::filesystem::absolute(picture).parent_path();
        access(folder.c_str(), W_OK) != 0) {
        refuse("there is no folder {} that you can write to", printable(folder.string()));
    }
}

void plot(const Json& results, const Path& picture) {
    const posix::Fd input = posix::memory_file("plot", 0);
    const posix::Fd output = posix::memory_file("plot", 0);
    const auto path_of = [](const posix::Fd& file) {
        return weft::format("/proc/self/fd/{}", file.get());
    };
    std::ofstream{path_of(input)} << api::dump(results);
    const Arguments command = qemu::Layer::obtain("plot").enter(
        {"--ro-bind", qemu::installed_source("tools/plot"), "/plot", "--chdir", "/plot"},
        {"python3", "draw.py", picture.extension().string().substr(1)});
    if (Process{command, {.input = input.get(), .output = output.get()}}.wait() != 0) {
        refuse("{} has not been drawn", printable(picture.string()));
    }
    write_file(picture, read_file(path_of(output)));
}

void add_plot(CLI::App& app, Invocation& invocation) {
    const auto files = std::make_shared<Arguments>();
    const auto picture = std::make_shared<std::string>();
    CLI::App& command =
        add_command(app, invocation, "plot", "Draw simulations' results side by side", [=] {
            check_picture(*picture);
            Json results = Json::array();
            std::ranges::transform(*files, std::back_inserter(results), read_result);
            plot(results, *picture);
            return 0;
        });
    add_operand(command, "result", *files, R"(Files from "weft sim --json")")->required();
    add_value(command, "-o,--output", *picture, "FILE", "An SVG, PNG or PDF file")->required();
}

} // namespace weft::cli
