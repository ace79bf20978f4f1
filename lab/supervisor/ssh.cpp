// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "supervisor/ssh.hpp"

#include "config/guest_settings.hpp"

namespace weft::lab {
namespace {

/// Runs ssh or scp in the image's root. The ControlPath picks the connection by the guest's name.
Arguments ssh_program(const LabFolder& lab, const char* program, Arguments binds,
                      const Arguments& arguments) {
    Arguments line{program, "-Fnone", "-oUser=root", "-oBatchMode=yes", "-oEscapeChar=none"};
    line.push_back("-oControlPath=" + qemu::inside(ssh_socket("%n")));
    append(line, arguments);
    append(binds, qemu::bind_inside(lab.path()));
    return qemu::Image{lab.image()}.enter(binds, line);
}

/// Without the supervisor's connection, ssh would try to make one of its own.
constexpr const char* no_other_way = "-oProxyCommand=false";

} // namespace

Arguments ssh_master_command(const LabFolder& lab, const std::string& guest) {
    // Only this user can reach the socket, so there is nobody for a host key to rule out.
    return ssh_program(
        lab, "ssh", {"--setenv", "SHELL", "/bin/sh"},
        {"-M", "-N", "-i", qemu::inside(key_file), "-oLogLevel=ERROR", "-oStrictHostKeyChecking=no",
         "-oUserKnownHostsFile=/dev/null", "-oPermitLocalCommand=yes", "-oLocalCommand=echo",
         std::format("-oProxyCommand=socat -b 65536 - 'UNIX-CONNECT:{}!!UNIX-CONNECT:{}'",
                     qemu::inside(guest + qemu::output_socket),
                     qemu::inside(guest + qemu::input_socket)),
         guest});
}

Arguments ssh_session_command(const LabFolder& lab, const std::string& guest,
                              const Arguments& options, const std::string& script) {
    Arguments arguments = options;
    append(arguments, {"-q", no_other_way, guest});
    if (!script.empty()) {
        arguments.push_back(script);
    }
    return ssh_program(lab, "ssh", {}, arguments);
}

Arguments scp_command(const LabFolder& lab, const Arguments& binds, const Arguments& paths) {
    Arguments arguments{"-r", no_other_way, "--"};
    append(arguments, paths);
    return ssh_program(lab, "scp", binds, arguments);
}

} // namespace weft::lab
