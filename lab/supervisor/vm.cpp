// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "supervisor/vm.hpp"

#include "machine/qmp.hpp"
#include "machine/template.hpp"
#include "supervisor/supervisor.hpp"

#include <fcntl.h>
#include <sys/random.h>

namespace weft::lab {
namespace {

/// The text of a kernel message, which follows its time or its caller; empty for any other line.
std::string_view kernel_message(std::string_view line) {
    const size_t end = line.find("] ");
    const size_t start = line.rfind('[', end);
    const bool stamped = end != std::string_view::npos && start != std::string_view::npos &&
                         line.find_first_not_of(" .0123456789CT", start + 1) == end;
    return stamped ? line.substr(end + 2) : std::string_view{};
}

/// The first line of a report by WARN(), an oops, a sanitizer, lockdep or a watchdog.
bool is_warning(std::string_view message) {
    return std::ranges::any_of(
        std::array{"WARNING: ", "BUG: ", "Oops: ", "kernel BUG at ", "UBSAN: ", "INFO: task ",
                   "watchdog: BUG: ", "rcu: INFO: ", "INFO: trying to register"},
        [&](const char* start) { return message.starts_with(start); });
}

} // namespace

using namespace std::chrono_literals;

Vm::Vm(Supervisor& lab, const qemu::Guest& own)
    : Machine(lab, own.host, "console"), guest_(own), qemu_log_(lab.folder, "qemu", name()) {
    console_.on_line = [this](const std::string& line) { read_console_line(line); };
    lab.loop.start(run_pending_commands());
}

/// A guest with no --disk syncs only the shared folders, since a plain "sync" also waits for the
/// guest's own NFS or NVMe mounts, whose server may be dead.
Child Vm::start_saving() {
    Arguments command{"busybox", "sync"};
    for (const qemu::Share& share : lab_.plan.hardware.shares) {
        if (!share.read_only && guest_.disks.empty()) {
            append(command, {"-f", share.folder});
        }
    }
    return (command.size() > 2 || !guest_.disks.empty()) && answers() ? run(shell_words(command))
                                                                      : Child{};
}

std::vector<Child> Vm::start_file_servers(const posix::Fd& log) {
    std::vector<Child> servers;
    for (const qemu::Share& share : lab_.plan.hardware.shares) {
        const posix::Fd listener =
            posix::listen_at(lab_.folder.path() / (name() + qemu::share_socket(servers.size())));
        fcntl(listener.get(), F_SETFL, 0); // virtiofsd needs a blocking accept()
        servers.push_back(lab_.spawn(qemu::file_server_command(lab_.plan.hardware.layer, share),
                                     {listener.get(), log.get(), log.get()}));
    }
    return servers;
}

/// The state to restore, or no descriptor if the guest is to boot. "weft up" has just checked the
/// template, but by a later start it may be stale or damaged.
Task<posix::Fd> Vm::open_template() {
    if (!qemu::Template::suits(lab_.plan.hardware, guest_)) {
        co_return posix::Fd{};
    }
    const qemu::Template saved{lab_.plan.hardware, guest_};
    posix::Fd state{open(saved.state().c_str(), O_RDONLY | O_CLOEXEC)};
    if (state && has_been_on_) {
        std::function<bool()> is_intact = [saved] { return saved.is_intact(); };
        if (!co_await lab_.loop.offload(std::move(is_intact))) {
            co_return posix::Fd{};
        }
    }
    if (state) {
        console_.write(read_file(saved.console()));
    }
    co_return state;
}

/// Guests that start in turn are all ready sooner than if they shared the host's CPUs, since an
/// emulated CPU that is often preempted spends a third of its time on timer interrupts.
Task<> Vm::wait_for_a_cpu() {

    const unsigned cores = posix::count_cores();
    const auto is_starting = [](const Vm& each) {
        return each.has_been_on_ && each.boots_ == 0 && each.state() == api::GuestState::booting;
    };
    co_await lab_.loop.until(
        [&] { return is_stopped_ || std::ranges::count_if(lab_.vms, is_starting) < cores; },
        has_been_on_ ? 0s : 1min);
}

/// Runs the guest's QEMU once, from its start to its exit.
Task<> Vm::live() {
    has_powered_off_ = has_whole_trace_ = false;
    pending_commands_.clear();
    EventLoop& loop = lab_.loop;
    const posix::Fd log = loop.pipe_to(std::bind_front(&Log::write, &qemu_log_));
    const posix::Fd console = loop.pipe_to(std::bind_front(&Log::write, &console_));
    const auto [messages, guests_end] = posix::socket_pair();
    messages_ = messages.duplicate();
    loop.start(loop.read_all(messages.duplicate(),
                             LineSplitter{std::bind_front(&Vm::read_message, this)}));
    const auto [qmp, qemus_end] = posix::socket_pair();
    qmp_ = qmp.duplicate();
    loop.start(
        loop.read_all(qmp.duplicate(), LineSplitter{std::bind_front(&Vm::read_qmp_line, this)}));
    qemu::send_qmp(qmp, "qmp_capabilities");
    const std::vector<Child> servers = start_file_servers(log);
    const posix::Fd state = co_await open_template();
    if (state) {
        co_await wait_for_a_cpu();
    }
    has_been_on_ = true;
    is_restoring_ = static_cast<bool>(state);
    const Child qemu = lab_.spawn(
        qemu::guest_command(lab_.folder.path(), lab_.plan.hardware, guest_, is_restoring_),
        {.output = log.get(),
         .errors = log.get(),
         .more = {console.get(), guests_end.get(), qemus_end.get(), state.get()}});

    // A file server ends with 0 when its QEMU does.
    const auto has_failed = [](const Child& server) { return server.status().value_or(0) != 0; };
    co_await loop.until([&] {
        return !qemu.is_running() || is_stopped_ || failure_ || is_failing() ||
               std::ranges::any_of(servers, has_failed);
    });
    co_await loop.until([&] { return !is_failing() || has_whole_trace_ || !qemu.is_running(); },
                        2s);
    if (!is_stopped_ && !failure_) {
        failure_ = cause_of_end(qemu);
    }
    trace_ = Trace::none;
    agent_.disconnect();
    lab_.report_guest(name(), failure_ ? "has failed" : "is stopped");

    // A panicked kernel spins. And QEMU must let go of its sockets and disks before another starts.
    qemu::send_qmp(qmp, "quit");
    co_await loop.until([&] { return !qemu.is_running(); }, 2s);
    qemu.signal(SIGKILL);
    co_await loop.until([&] { return !qemu.is_running(); });
    is_on_ = has_booted_ = false;
    agent_.disconnect();
    trace_ = Trace::none;
    loop.notify();
}

Failure Vm::cause_of_end(const Child& qemu) const {
    const std::string logs = lab_.folder.command("logs " + name());
    if (is_failing()) {
        return {Status::panic,
                "{}'s kernel {}:\n{}\n{} has all of its console",
                name(),
                trace_ == Trace::of_a_panic ? "panicked" : "warned",
                console_.tail(80),
                logs};
    }
    if (has_powered_off_) {
        return {Status::lab, "{} has powered off", name()};
    }
    if (const std::optional<int> status = qemu.status()) {
        const std::string said = qemu_log_.tail(10);
        return {Status::lab,
                "{}'s QEMU ended with status {}{}{}",
                name(),
                *status,
                said.empty() ? "" : ":\n",
                said};
    }
    return {Status::lab, "the server of a folder that is shared with {} has failed; see {}", name(),
            logs};
}

/// The line that qemu/guest/agent/identify.c waits for.
void Vm::identify() {
    std::array<uint64_t, 4> seed{};
    posix::check(getrandom(seed.data(), sizeof seed, 0), "getrandom");
    const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
    const std::string line = weft::format("{} {:016x}{:016x}{:016x}{:016x} {}\n", now.count(),
                                          seed[0], seed[1], seed[2], seed[3], name());
    posix::send_with_fd(messages_.get(), as_bytes(std::span{line}), -1, MSG_DONTWAIT);
}

void Vm::connect_agent() try {
    if (is_on_ && !is_stopped_ && !failure_) {
        const Path stem = lab_.folder.path() / name();
        agent_.connect(posix::connect_to(stem.string() + qemu::input_socket),
                       posix::connect_to(stem.string() + qemu::output_socket));
        lab_.report_guest(name(), "answers");
    }
} catch (const std::system_error& error) { // QEMU has just ended
    qemu_log_.note(error.what());
}

void Vm::read_console_line(std::string_view line) {
    const std::string_view message = kernel_message(line);
    if (message.starts_with("Kernel panic - not syncing")) {
        trace_ = Trace::of_a_panic;
    } else if (message.starts_with("---[ end Kernel panic") && is_failing()) {
        has_whole_trace_ = true;
    } else if (lab_.plan.hardware.fails_on_warning && !is_failing() && is_warning(message)) {
        trace_ = Trace::of_a_warning;
    } else {
        return;
    }
    lab_.loop.notify();
}

/// After boot, the guest's programs could write to this port, so it is ignored until the next boot.
void Vm::read_message(std::string_view line) {
    constexpr std::string_view boot_failed = "boot failed: ";
    if (line == "waiting" && !has_booted_) {
        identify();
    } else if (line == "ready" && !std::exchange(has_booted_, true)) {
        ++boots_;
    } else if (line.starts_with(boot_failed) && !has_booted_ && !failure_ && !is_stopped_) {
        failure_ =
            Failure(Status::lab, "{0} failed to boot, while {1}:\n{2}\n{3} has all of its console",
                    name(), printable(line.substr(boot_failed.size())), console_.tail(15),
                    lab_.folder.command("logs " + name()));
    }
    lab_.loop.notify();
}

void Vm::read_qmp_line(const std::string& line) {
    using enum qemu::QmpEvent;
    const qemu::QmpEvent event = qemu::qmp_event_in(line);
    has_powered_off_ |= event == powered_off;
    has_booted_ &= event != reset;
    if (event == agent_opened) {
        connect_agent();
    } else if (event == agent_closed || event == reset) {
        agent_.disconnect();
    } else if (is_restoring_ && event == resumed) {
        is_restoring_ = false;
        identify();
    }
    lab_.loop.notify();
}

void Vm::raise_pcie_error(uint32_t adapter, bool is_fatal) {
    for (const fabric::Host::Vf& vf : host.vfs) {
        adapter = vf.node == adapter && !vf.is_lent ? vf.hca : adapter;
    }
    if (const unsigned slot = slot_of(adapter); is_on_ && slot != 0) {
        qemu::inject_pcie_error(qmp_, qemu::root_port_id(slot), is_fatal);
    }
}

void Vm::move_hca(uint32_t adapter, bool is_out) {
    pending_commands_.push_back(
        weft::format("/usr/lib/weft/hotplug {} {}", is_out ? "out" : "in", slot_of(adapter)));
    lab_.loop.notify();
}

Task<> Vm::run_pending_commands() {
    for (;;) {
        co_await lab_.loop.until([this] { return is_busy(); });
        const Child command = run(pending_commands_.front());
        co_await lab_.loop.until([&] { return !command.is_running(); }, 1min);
        // A command that lost its connection runs again, unless live() has dropped it.
        if (command.status() != Session::lost && !pending_commands_.empty()) {
            pending_commands_.pop_front();
        }
        lab_.loop.notify();
    }
}

} // namespace weft::lab
