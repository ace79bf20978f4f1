// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "lab/native.hpp"

#include "device/umad_protocol.hpp"
#include "lab/manager_config.hpp"
#include "lab/requests.hpp"
#include "lab/text.hpp"

#include <set>

namespace weft::lab {

Arguments native_command(const Lab& lab, const Plan& plan, const std::string& node,
                         const Arguments& binds, const Arguments& command,
                         const std::string& manager_suffix) {
    const nlohmann::json found = ask_fabric(lab, {{"command", "find"}, {"node", node}});
    Arguments options{"--dir", "/var/log", "--dir", "/var/cache/opensm"};
    append(options, binds);
    append(options, lab.bind_inside());
    append(options, {"--ro-bind", staged_manager_config(lab, manager_suffix), "/etc/opensm",
                     "--ro-bind", installation() / "lib/weft/libweft-umad.so", "/libweft-umad.so",
                     "--setenv", "LD_PRELOAD", "/libweft-umad.so", "--setenv",
                     umad::socket_variable, Lab::inside(umad::socket_name, ""), "--setenv",
                     umad::node_variable, found["indexes"][0].dump()});
    // Programs list these folders themselves, and the library supplies what is in the files.
    for (const std::string file : found["files"]) {
        append(options, {"--symlink", "/dev/null", file});
    }
    // A Ctrl-C must not end bubblewrap, which would take the command with it before it could react.
    Arguments inner{"env", "--default-signal=INT,QUIT", "--"};
    append(inner, command);
    Arguments line{"env", "--ignore-signal=INT,QUIT"};
    append(line, plan.image.enter(options, inner));
    return line;
}

Arguments host_binds() {
    const std::set<Path> system{"/bin", "/boot",  "/dev",   "/etc",    "/lab",
                                "/lib", "/lib32", "/lib64", "/libx32", "/proc",
                                "/run", "/sbin",  "/sys",   "/usr",    "/var"};
    Arguments binds;
    std::error_code ignored;
    for (const std::filesystem::directory_entry& entry : std::filesystem::directory_iterator{"/"}) {
        if (!system.contains(entry.path()) && entry.is_directory(ignored)) {
            append(binds, {"--bind-try", entry.path(), entry.path()});
        }
    }
    const std::string here = std::filesystem::current_path(ignored);
    if (here.starts_with("/var/") || here.starts_with("/run/") || here.starts_with("/usr/local/")) {
        append(binds, {"--bind", here, here});
    }
    return binds;
}

void signal_command(const Process& bubblewrap, int number) {
    const std::string children =
        read_file(std::format("/proc/{0}/task/{0}/children", bubblewrap.id()));
    kill(children.empty() ? bubblewrap.id() : std::stoi(children), number);
}

} // namespace weft::lab
