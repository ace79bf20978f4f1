// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "config/native.hpp"

#include "base/text.hpp"
#include "config/manager_config.hpp"
#include "umad/protocol.hpp"

#include <set>

namespace weft::lab {

Arguments native_command(const Lab& lab, const Plan& plan, const SysfsCopy& node,
                         const Arguments& binds, const Arguments& command,
                         const std::string& manager_suffix) {
    Arguments options = binds;
    append(options, lab.bind_inside());
    append(options, {"--ro-bind", staged_manager_config(lab, manager_suffix), "/etc/opensm",
                     "--ro-bind", installation() / "lib/weft/libweft-umad.so", "/libweft-umad.so",
                     "--setenv", "LD_PRELOAD", "/libweft-umad.so", "--setenv",
                     umad::socket_variable, Lab::inside(umad::socket_name, ""), "--setenv",
                     umad::node_variable, std::to_string(node.index())});
    append(options, {"--ro-bind", lab.folder() / node.folder() / "sys", "/sys", "--remount-ro",
                     "/dev", "--remount-ro", "/"});
    // A Ctrl-C must not end bubblewrap, which would take the command with it before it could react.
    Arguments inner{"env", "--default-signal=INT,QUIT", "--"};
    append(inner, command);
    Arguments line{"env", "--ignore-signal=INT,QUIT"};
    append(line, plan.image.enter(options, inner));
    return line;
}

Arguments host_binds(const SysfsCopy& node) {
    const std::set<Path> system{"/bin",  "/boot",  "/dev",   "/etc",    "/lab",
                                "/lib",  "/lib32", "/lib64", "/libx32", "/proc",
                                "/sbin", "/sys",   "/usr",   "/var",    "/var/log"};
    std::vector<Path> folders{"/dev/shm", "/usr/local"};
    std::error_code ignored;
    for (const char* parent : {"/", "/var"}) {
        for (const auto& entry : std::filesystem::directory_iterator{parent, ignored}) {
            if (!system.contains(entry.path()) && entry.is_directory(ignored)) {
                folders.push_back(entry.path());
            }
        }
    }
    const Path here = std::filesystem::current_path(ignored);
    if (here.string().starts_with("/var/log/")) {
        folders.push_back(here);
    }
    const std::string own = Lab::inside(node.folder(), "");
    Arguments binds{"--symlink", own + "/opensm.log", "/var/log/opensm.log",
                    "--setenv",  "OSM_CACHE_DIR",     own,
                    "--setenv",  "OSM_TMP_DIR",       own};
    bool is_here_bound = false;
    for (const Path& folder : folders) {
        append(binds, {"--bind-try", folder, folder});
        is_here_bound |= std::ranges::mismatch(folder, here).in1 == folder.end();
    }
    append(binds, {"--chdir", is_here_bound ? here : "/"});
    return binds;
}

void signal_command(const Process& bubblewrap, int number) {
    const std::string children =
        read_file(std::format("/proc/{0}/task/{0}/children", bubblewrap.id()));
    kill(children.empty() ? bubblewrap.id() : std::stoi(children), number);
}

} // namespace weft::lab
