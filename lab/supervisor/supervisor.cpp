// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "supervisor/supervisor.hpp"

#include "api/requests.hpp"
#include "base/reactor.hpp"
#include "base/text.hpp"
#include "daemon/control.hpp"
#include "daemon/files.hpp"
#include "machine/arguments.hpp"
#include "supervisor/host_faults.hpp"
#include "supervisor/machine.hpp"
#include "supervisor/native_manager.hpp"

#include <csignal>
#include <fcntl.h>
#include <list>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

namespace weft::lab {
namespace {

using namespace std::chrono_literals;
using posix::Fd;

class Supervisor {
  public:
    Supervisor(const Lab& lab, const Plan& plan, Fd tether);
    void run();

  private:
    void start_fabric();
    nlohmann::json obey(const nlohmann::json& request);
    bool tend();
    void check(std::optional<Process>& process, std::string_view name);
    void reap_orphans();

    const Lab& lab_;
    const Plan& plan_;
    bool stopping_ = false;
    Fd signals_ = posix::catch_signals({SIGCHLD, SIGTERM, SIGINT, SIGHUP});
    Fd changes_{posix::check(inotify_init1(IN_CLOEXEC | IN_NONBLOCK), "inotify_init1")};
    Fd tether_;
    std::optional<Process> fabric_;
    std::optional<Process> hub_;
    std::list<Machine> machines_;
    std::list<NativeManager> managers_; ///< the main one first, whether or not it is native
    HostFaults host_faults_{lab_, plan_, managers_.emplace_back(lab_, plan_, plan_.manager)};
    bool manager_is_due_ = plan_.manager.kind == ManagerPlan::native;
    bool others_are_due_ = true;
};

Fd duplicate(const Fd& fd) { return Fd{posix::check(fcntl(fd.get(), F_DUPFD_CLOEXEC, 0), "dup")}; }

Supervisor::Supervisor(const Lab& lab, const Plan& plan, Fd tether)
    : lab_(lab), plan_(plan), tether_(std::move(tether)) {
    posix::check(inotify_add_watch(changes_.get(), lab.folder().c_str(), IN_MODIFY),
                 "watching " + lab.folder().string());
    for (const ManagerPlan& other : plan.other_managers) {
        managers_.emplace_back(lab, plan, other);
    }
    start_fabric();
    if (const auto command = hub_command(lab, plan)) {
        hub_.emplace(*command, Process::Options{});
    }
    for (const Guest& guest : plan.guests) {
        machines_.emplace_back(lab, plan, guest);
    }
}

void Supervisor::start_fabric() {
    Arguments command{installation() / "lib/weft/weft-fabric",
                      lab_.packed_topology(),
                      "--sockets",
                      lab_.folder(),
                      "--adaptive-levels",
                      std::to_string(plan_.adaptive_sls)};
    if (plan_.manager.program.empty()) {
        command.emplace_back("--sm-stops-at-hdr");
    }
    Path last_socket = lab_.folder() / device::control_socket_name;
    for (const Guest& guest : plan_.served.empty() ? plan_.guests : plan_.served) {
        for (const uint32_t adapter : guest.nics.empty() ? guest.adapters : guest.nics) {
            append(command, {"--hca", std::to_string(adapter)});
            last_socket = lab_.folder() / device::adapter_socket_name(adapter);
        }
    }
    Process& fabric = fabric_.emplace(command, Process::Options{});
    // QEMU gives up at once if its HCA's socket is not there yet.
    while (!std::filesystem::exists(last_socket)) {
        if (fabric.wait_for(2ms)) {
            throw Failure(Status::lab, "the fabric did not start:\n{}",
                          last_lines(read_file(lab_.log()), 10));
        }
    }
}

void Supervisor::run() {
    posix::Reactor reactor;
    const posix::Reactor::Watch signals{reactor, duplicate(signals_), [this] {
                                            while (const int number = take_signal(signals_)) {
                                                stopping_ |= number != SIGCHLD;
                                            }
                                        }};
    const posix::Reactor::Watch changes{
        reactor, duplicate(changes_), [this] {
            std::array<char, 4096> events{};
            while (read(changes_.get(), events.data(), events.size()) > 0) {
            }
        }};
    device::ControlServer control{
        reactor, lab_.folder() / supervisor_socket,
        [this](const nlohmann::json& request, Fd /*attachment*/) { return obey(request); }};
    bool released = false;
    std::optional<posix::Reactor::Watch> tether;
    tether.emplace(reactor, duplicate(tether_), [&] {
        char byte = 0;
        released = read(tether_.get(), &byte, 1) == 1;
        stopping_ |= !released;
    });
    while (!stopping_) {
        reactor.wait(tend() ? std::optional{100ms} : std::nullopt);
        reactor.dispatch();
        control.flush();
        if (released) {
            tether.reset();
        }
    }
    continue_descendants(getpid());
    std::ranges::for_each(machines_, &Machine::start_saving);
    std::ranges::for_each(machines_, &Machine::finish_saving);
    if (fabric_ && !plan_.served.empty()) { // those VMs go on, and need their last answers
        fabric_->signal(SIGTERM);
        fabric_->wait_for(5s);
    }
}

nlohmann::json Supervisor::obey(const nlohmann::json& request) {
    const std::string command = request.at("command");
    if (command == "catch up") {
        tend();
        return {{"is_busy", host_faults_.is_busy()},
                {"is_failing", std::ranges::any_of(machines_, &Machine::is_failing)}};
    }
    if (command.ends_with(" manager")) {
        manager_is_due_ &= !request.value("suffix", "").empty();
        const std::map<std::string, std::function<void(NativeManager&)>> actions{
            {"start manager", &NativeManager::start},
            {"stop manager", &NativeManager::stop},
            {"reload manager", &NativeManager::reload}};
        for (NativeManager& manager : managers_) {
            if (manager.plan().suffix == request.value("suffix", "")) {
                actions.at(command)(manager);
            }
        }
    }
    for (Machine& machine : machines_) {
        if (machine.name() == request.value("guest", "")) {
            command == "start guest" ? machine.start() : machine.stop();
        }
    }
    return nlohmann::json::object();
}

bool Supervisor::tend() {
    check(fabric_, "fabric");
    check(hub_, "Ethernet hub");
    bool soon = host_faults_.tend();
    manager_is_due_ &= !host_faults_.wants_manager_dead(); // the fault's end starts it
    for (Machine& machine : machines_) {
        soon |= machine.tend();
    }
    // Each guest that came up later would cost a large fabric another sweep.
    if (fabric_ && std::ranges::none_of(machines_, &Machine::is_booting)) {
        if (std::exchange(manager_is_due_, false)) {
            managers_.front().start();
        }
        if (std::exchange(others_are_due_, false)) {
            std::for_each(std::next(managers_.begin()), managers_.end(),
                          std::mem_fn(&NativeManager::start));
        }
    }
    std::ranges::for_each(managers_, &NativeManager::tend);
    reap_orphans();
    return soon;
}

void Supervisor::check(std::optional<Process>& process, std::string_view name) {
    if (const std::optional<int> status = process ? process->wait_for(0ms) : std::nullopt) {
        lab_.record_failure(
            {}, {Status::lab, "the lab's {} ended with status {}; {} may say why, and {} clears up",
                 name, *status, lab_.command("logs"), lab_.command("down")});
        process.reset();
    }
}

/// What ran under bubblewrap becomes our child when bubblewrap is killed.
void Supervisor::reap_orphans() {
    for (siginfo_t info{};
         waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0; info = {}) {
        const pid_t child = info.si_pid;
        const auto owns = [=](const auto& part) { return part.owns(child); };
        if ((fabric_ && fabric_->id() == child) || (hub_ && hub_->id() == child) ||
            owns(host_faults_) || std::ranges::any_of(managers_, owns) ||
            std::ranges::any_of(machines_, owns)) {
            return; // it has only just ended, and its SIGCHLD brings us back
        }
        waitpid(child, nullptr, 0);
    }
}

/// Lets go of the caller's terminal, folder and descriptors, so that nothing of theirs waits for
/// us.
void detach(const Lab& lab, std::array<int, 2> keep) {
    setsid();
    prctl(PR_SET_NAME, "weft-keeper");
    std::filesystem::current_path("/");
    dup2(posix::open("/dev/null", O_RDONLY).get(), STDIN_FILENO);
    dup2(posix::open(lab.log(), O_WRONLY | O_CREAT | O_APPEND).get(), STDOUT_FILENO);
    dup2(STDOUT_FILENO, STDERR_FILENO);
    std::ranges::sort(keep);
    close_range(STDERR_FILENO + 1, keep[0] - 1, 0);
    close_range(keep[0] + 1, keep[1] - 1, 0);
    close_range(keep[1] + 1, ~0U, 0);
}

// NOLINTNEXTLINE(bugprone-exception-escape): to end is better than to unwind the parent's stack
[[noreturn]] void keep(const Lab& lab, const Plan& plan, const Fd& lock, Fd tether) noexcept {
    try {
        detach(lab, {lock.get(), tether.get()});
        adopt_orphans();
        // "weft image prune" leaves an image alone while this is held.
        const Fd image = posix::open(plan.image.folder, O_RDONLY);
        flock(image.get(), LOCK_SH);
        // And systemd-tmpfiles, which clears old files from /tmp, leaves the lab's alone.
        const Fd state = posix::open(lab.folder().parent_path(), O_RDONLY);
        flock(state.get(), LOCK_SH);
        Supervisor{lab, plan, std::move(tether)}.run();
    } catch (const std::exception& error) {
        lab.record_failure({}, {Status::lab, "{}", error.what()});
    }
    kill_descendants();
    _exit(0);
}

} // namespace

void Tether::release() {
    posix::check(send(socket_.get(), "", 1, MSG_NOSIGNAL), "the lab has ended");
}

Tether start_supervisor(const Lab& lab, const Plan& plan, const Fd& lock) {
    auto [ours, theirs] = posix::socket_pair();
    const pid_t supervisor = posix::check(fork(), "fork");
    if (supervisor == 0) {
        keep(lab, plan, lock, std::move(theirs));
    }
    lab.set_supervisor(supervisor);
    return Tether{std::move(ours)};
}

} // namespace weft::lab
