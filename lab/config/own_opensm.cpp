// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "config/own_opensm.hpp"

#include "base/refusal.hpp"
#include "base/text.hpp"
#include "topology/parse.hpp"

#include <map>

namespace weft::lab {
namespace {

/// The program and the libraries to copy, keyed by their names in the copy.
std::map<std::string, Path> files_of_opensm(const Path& program, const qemu::Layer& layer) {
    if (!std::filesystem::is_regular_file(program)) {
        refuse("--opensm: {} is not a file", quote(program.string()));
    }
    const Path prefix = std::filesystem::canonical(program).parent_path().parent_path();
    const Captured needs =
        capture({"env", weft::format("LD_LIBRARY_PATH={0}/lib:{0}/lib64", prefix.string()), "ldd",
                 program});
    if (needs.status != 0) {
        refuse("--opensm: {} is not a dynamically linked program; name what \"make install\" "
               "has put in sbin",
               quote(program.string()));
    }
    std::map<std::string, Path> files{{"opensm", program}};
    for (const std::string& line : split(needs.output, "\n\t")) {
        const size_t arrow = line.find(" => /");
        const std::string name = line.substr(0, arrow);
        const bool is_opensms = name.starts_with("libopensm") || name.starts_with("libosm");
        if (arrow != std::string::npos &&
            (is_opensms ||
             !std::filesystem::exists(
                 layer.root() /
                 weft::format("usr/lib/{}-linux-gnu", machine_of(qemu::native_architecture)) /
                 name))) {
            files[name] = line.substr(arrow + 4, line.rfind(" (") - arrow - 4);
        } else if (is_opensms) { // the image's OpenSM libraries would be of another version
            refuse("--opensm: {} needs a library: {}", quote(program.string()), printable(line));
        }
    }
    return files;
}

} // namespace

bool stage_own_opensm(const LabFolder& lab, const Plan& plan) {
    if (plan.manager.program.empty()) {
        return false;
    }
    const Path folder = lab.path() / own_opensm_folder;
    std::filesystem::create_directories(folder);
    bool has_changed = false;
    for (const auto& [name, file] : files_of_opensm(plan.manager.program, plan.hardware.layer)) {
        if (const std::string bytes = read_file(file); bytes != read_file(folder / name)) {
            write_file(folder / name, bytes);
            std::filesystem::permissions(folder / name, std::filesystem::perms::owner_all);
            has_changed = true;
        }
    }
    const std::string inside = own_opensm_folder;
    const Captured version = capture(
        plan.hardware.layer.enter(qemu::work_in(lab.path()), {"env", "LD_LIBRARY_PATH=" + inside,
                                                              inside + "/opensm", "--version"}));
    if (version.status != 0) {
        refuse("--opensm: {} does not run on Debian 13:\n{}", quote(plan.manager.program.string()),
               printable(last_lines(version.output, 5), true));
    }
    return has_changed;
}

} // namespace weft::lab
