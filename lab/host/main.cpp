// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// weft-host: the first process of a native host.
//
// usage: weft-host run FOLDER       makes the host's namespaces, and runs its agent and its sshd.
//                                   Descriptors 3 and 4 are the agent's, and 5 is told when it is
//                                   up
//        weft-host restore          gives the interfaces their addresses again
//        weft-host try              makes what "run" would and no more, for "weft doctor"
//        /run/weft/join COMMAND...  makes this container the host, and then becomes the command
#include "base/archive.hpp"
#include "base/failure.hpp"
#include "host/files.hpp"
#include "host/network.hpp"

#include <csignal>
#include <fcntl.h>
#include <grp.h>
#include <iostream>
#include <linux/capability.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

namespace {

using namespace weft;

enum Descriptor : uint8_t { agents_input = 3, agents_output, notice_fd };

host::Plan read_plan(const Path& folder) {
    if (!std::filesystem::exists(folder / host::plan_file)) {
        throw Failure(Status::lab, "the lab has ended, or {} is not mounted", folder.string());
    }
    return unpack<host::Plan>(read_file(folder / host::plan_file));
}

void write_setting(const char* file, const std::string& text) {
    posix::check(write(posix::open(file, O_WRONLY).get(), text.data(), text.size()), file);
}

/// Returns in the first process of the new namespaces. Its parent waits, and exits as it does. Root
/// needs no user namespace, and anyone else becomes `user` in one.
void enter_namespaces(uid_t user, gid_t group) {
    const uid_t own = getuid();
    const gid_t own_group = getgid();
    posix::check(unshare((own != 0 ? CLONE_NEWUSER : 0) | CLONE_NEWNS | CLONE_NEWNET |
                         CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWPID),
                 "cannot make namespaces");
    if (own != 0) {
        write_setting("/proc/self/setgroups", "deny");
        write_setting("/proc/self/uid_map", weft::format("{} {} 1", user, own));
        write_setting("/proc/self/gid_map", weft::format("{} {} 1", group, own_group));
    }
    auto [parent_lives, kept] = posix::pipe();
    if (const pid_t child = posix::check(fork(), "fork"); child != 0) {
        close_range(agents_input, kept.get() - 1, 0);
        int status = 0;
        waitpid(child, &status, 0);
        _exit(exit_status_of(status));
    }
    kept = {};
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (pollfd state{.fd = parent_lives.get()}; poll(&state, 1, 0) != 0) {
        _exit(1);
    }
}

/// The host's programs may change its network, as the owner of a machine can.
void pass_on_network_rights() {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, 2> sets{};
    posix::check(syscall(SYS_capget, &header, sets.data()), "capget");
    for (const int right : {CAP_NET_ADMIN, CAP_NET_RAW, CAP_NET_BIND_SERVICE}) {
        sets[0].inheritable |= 1U << right;
        posix::check(syscall(SYS_capset, &header, sets.data()), "capset");
        posix::check(prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, right, 0, 0), "prctl");
    }
}

posix::Fd listen_for_ssh() {
    const sockaddr_in6 any{.sin6_family =
                               static_cast<sa_family_t>(host::has_ipv6() ? AF_INET6 : AF_INET),
                           .sin6_port = htons(22)};
    posix::Fd listener{socket(any.sin6_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
    posix::check(bind(listener.get(), reinterpret_cast<const sockaddr*>(&any), sizeof any), "bind");
    posix::check(listen(listener.get(), SOMAXCONN), "listen");
    return listener;
}

/// As init does, it reaps every orphan. It returns when the agent has ended.
void serve(const posix::Fd& ssh) {
    const Path scripts = host::scripts_folder;
    const posix::Fd signals = posix::catch_signals({SIGCHLD});
    const pid_t agent = spawn({scripts / "agent"}, {.more = {agents_input, agents_output}});
    // As in a guest, the script "signal" knows what came by SSH by its file-lock limit.
    const rlimit mark{1'000'000'000, RLIM_INFINITY};
    setrlimit(RLIMIT_LOCKS, &mark);
    write_file("/run/sshd.pid", "1\n");
    posix::check(write(notice_fd, "ready\n", 6), "write");
    close_range(agents_input, notice_fd, 0);
    for (std::array<pollfd, 2> watched{{{signals.get(), POLLIN}, {ssh.get(), POLLIN}}};;) {
        poll(watched.data(), watched.size(), -1);
        if (const posix::Fd client{accept4(ssh.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
            spawn({scripts / "layer/sshd", "-i", "-f", "/etc/ssh/sshd_config"},
                  {.input = client.get(), .output = client.get(), .own_session = true});
        }
        take_signal(signals);
        for (pid_t ended = 0; (ended = waitpid(-1, nullptr, WNOHANG)) > 0;) {
            if (ended == agent) {
                return;
            }
        }
    }
}

void run(const Path& folder) {
    constexpr unsigned guests_user = 1000;
    close_range(agents_input, notice_fd, CLOSE_RANGE_CLOEXEC);
    const host::Plan plan = read_plan(folder);
    plan.roots.empty() ? enter_namespaces(getuid(), getgid())
                       : enter_namespaces(guests_user, guests_user);
    posix::check(sethostname(plan.name.data(), plan.name.size()), "sethostname");
    host::set_up_files(plan, folder);
    host::Network{plan}.join();
    pass_on_network_rights();
    if (const char* home = std::getenv("HOME")) {
        std::ignore = chdir(home);
    }
    serve(listen_for_ssh());
}

/// The fabric can read only its own user's processes, unless it is root's or owns their namespace.
[[noreturn]] void join(char** command) {
    {
        const host::Network network{read_plan(host::own_folder)};
        struct stat labs{};
        posix::check(stat(host::own_folder, &labs), host::own_folder);
        if (labs.st_uid != 0 && getuid() == 0) {
            posix::check(setgroups(0, nullptr) | setgid(labs.st_gid) | setuid(labs.st_uid),
                         "cannot become the lab's user");
            prctl(PR_SET_DUMPABLE, 1);
        }
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
        network.join();
    }
    execvp(command[0], command);
    const int error = errno;
    std::cerr << "weft: cannot run " << command[0] << ": " << std::generic_category().message(error)
              << '\n';
    _exit(error == ENOENT ? 127 : 126);
}

void try_out() {
    enter_namespaces(getuid(), getgid());
    posix::check(mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr), "cannot mount");
    posix::check(mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr),
                 "cannot mount /proc");
    posix::check(
        mount("sysfs", "/tmp", "sysfs", MS_NOSUID | MS_NODEV | MS_NOEXEC | MS_RDONLY, nullptr),
        "cannot mount /sys");
}

} // namespace

int main(int argc, char** argv) try {
    const std::string action = argc >= 2 ? argv[1] : "";
    if (argc >= 2 && argv[0] == std::string_view{host::join_file}) {
        join(&argv[1]);
    } else if (action == "run" && argc == 3) {
        run(argv[2]);
    } else if (action == "restore") {
        host::configure_interfaces(read_plan(host::own_folder));
    } else if (action == "try") {
        try_out();
    } else {
        throw Failure(Status::usage, "give the container a command to run, after its image's name");
    }
    return 0;
} catch (const std::exception& error) {
    std::cerr << "weft: " << error.what() << '\n';
    return static_cast<int>(failure_of(error).status());
}
