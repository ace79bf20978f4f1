// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/command.hpp"
#include "config/saved_lab.hpp"

#include <fstream>

namespace weft::cli {
namespace {

/// Throws unless the file is new, empty or a saved lab, so that a slip loses no one's work.
void check_may_replace(const Path& file) {
    const std::string_view mark =
        lab::saved_lab_heading.substr(0, lab::saved_lab_heading.size() - 1);
    std::string start(2 * mark.size(), 0); // an editor may have put a byte-order mark first
    if (std::ifstream{file}.read(start.data(), std::ssize(start)).gcount() != 0 &&
        start.find(mark) == std::string::npos) {
        refuse("{} exists, and is not a saved lab; remove it, or choose another name",
               printable(file.string()));
    }
}

int save_lab(const Invocation& invocation, const std::string& file) {
    const bool is_regular = std::filesystem::is_regular_file(file);
    if (file != "-" && !is_regular && std::filesystem::exists(file)) {
        refuse(R"({} is not a file; "-" is standard output)", printable(file));
    }
    if (file != "-" && is_regular) {
        check_may_replace(file);
    }
    const std::string text = send(invocation.lab(), api::GetLabFile{}).wait();
    if (file == "-") {
        std::cout << text;
    } else {
        write_file(file, text);
    }
    return 0;
}

} // namespace

void add_save(CLI::App& app, Invocation& invocation) {
    const auto file = std::make_shared<std::string>();
    CLI::App& command = add_lab_command(
        app, invocation, "save",
        R"(Write the lab as it stands, with its cables, faults and OpenSM's files, for "weft up")",
        [=, &invocation] { return save_lab(invocation, *file); });
    add_operand(command, "file", *file, R"(The lab file to write; "-" is standard output)")
        ->required();
}

} // namespace weft::cli
