// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "config/native.hpp"

#include "config/manager_config.hpp"
#include "umad/protocol.hpp"

#include <set>

namespace weft::lab {

std::string in_native_lab(const LabFolder& lab, const std::string& file) {
    return qemu::exposed(lab.path() / file);
}

Arguments native_command(const LabFolder& lab, uint32_t node, const qemu::Layer& layer,
                         const Arguments& binds, const Arguments& command,
                         const std::string& manager_suffix) {
    Arguments options = binds;
    qemu::expose(options, lab.path(), false);
    append(options, {"--ro-bind", staged_manager_config(lab, manager_suffix), "/etc/opensm",
                     "--ro-bind", qemu::installation() / "lib/weft/libweft-umad.so",
                     "/libweft-umad.so", "--setenv", "LD_PRELOAD", "/libweft-umad.so", "--setenv",
                     umad::socket_variable, in_native_lab(lab, umad::socket_name), "--setenv",
                     umad::node_variable, std::to_string(node)});
    append(options, {"--ro-bind", lab.path() / node_folder(node) / "sys", "/sys", "--remount-ro",
                     "/dev", "--remount-ro", "/"});
    // Bubblewrap must ignore Ctrl-C, or its death would kill the command before that could react.
    Arguments inner{"env", "--default-signal=INT,QUIT", "--"};
    append(inner, command);
    Arguments line{"env", "--ignore-signal=INT,QUIT"};
    append(line, layer.enter(options, inner));
    return line;
}

Arguments host_binds(const LabFolder& lab, uint32_t node) {
    const std::set<Path> system{"/bin",  "/boot",  "/dev",   "/etc",    "/host",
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
    const std::string own = in_native_lab(lab, node_folder(node));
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

} // namespace weft::lab
