// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "supervisor/machine.hpp"

#include "base/text.hpp"
#include "config/native.hpp"
#include "machine/arguments.hpp"
#include "supervisor/ssh.hpp"

#include <fcntl.h>

namespace weft::lab {
namespace {

using namespace std::chrono_literals;

constexpr size_t longest_line = 4096;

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

Machine::Machine(const Lab& lab, const Plan& plan, const Guest& guest)
    : lab_(lab), plan_(plan), guest_(guest),
      qemu_log_(
          posix::open(lab.guest_file(guest.name, Lab::qemu_log), O_WRONLY | O_CREAT | O_APPEND)) {
    write_file(lab.guest_file(guest.name, Lab::console_log), "");
    console_.open(lab.guest_file(guest.name, Lab::console_log));
    start();
}

void Machine::start() {
    if (!qemu_) {
        lab_.forget_failure(guest_.name);
        std::filesystem::remove(lab_.guest_file(guest_.name, Lab::stopped_mark));
        console_.clear();
        console_.seekg(0, std::ios::end);
        start_file_servers();
        qemu_.emplace(guest_command(lab_, plan_, guest_),
                      Process::Options{.output = qemu_log_.get(), .errors = qemu_log_.get()});
    }
}

void Machine::start_file_servers() {
    for (size_t index = 0; const Share& share : plan_.shares) {
        const posix::Fd listener =
            posix::listen_at(lab_.guest_file(guest_.name, Lab::share_socket(index++)));
        fcntl(listener.get(), F_SETFL, 0); // it waits in accept()
        file_servers_.emplace_back(file_server_command(plan_, share),
                                   Process::Options{.input = listener.get(),
                                                    .output = qemu_log_.get(),
                                                    .errors = qemu_log_.get()});
    }
}

void Machine::stop() {
    start_saving();
    finish_saving();
    write_file(lab_.guest_file(guest_.name, Lab::stopped_mark), "");
    lab_.forget_failure(guest_.name);
    if (qemu_) { // so that it has let go of its sockets and disks by the time that another starts
        signal_command(*qemu_, SIGKILL);
        qemu_->wait();
    }
    end();
}

void Machine::note_manager(ManagerState state) const {
    if (guest_.name == plan_.manager.guest) {
        lab_.set_manager_state(plan_.manager, state);
    }
}

bool Machine::owns(pid_t process) const {
    return (qemu_ && qemu_->id() == process) || (ssh_ && ssh_->id() == process) ||
           std::ranges::count(file_servers_, process, &Process::id) != 0;
}

/// Without a disk it names the folders, since a plain "sync" also waits for the guest's own NFS or
/// NVMe mounts, whose server may be dead.
void Machine::start_saving() {
    Arguments command{"busybox", "sync"};
    for (const Share& share : plan_.shares) {
        if (!share.read_only && guest_.disks.empty()) {
            append(command, {"-f", share.folder});
        }
    }
    if ((command.size() > 2 || !guest_.disks.empty()) && lab_.answers(guest_.name)) {
        saver_.emplace(ssh_session_command(lab_, plan_, guest_, {"-T"}, shell_words(command)),
                       Process::Options{});
        give_up_saving_at_ = Clock::now() + 45s;
    }
}

void Machine::finish_saving() {
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(give_up_saving_at_ - Clock::now());
    if (saver_ && !saver_->wait_for(std::max(left, 0ms))) {
        write_file(lab_.guest_file(guest_.name, Lab::unsaved_mark), "");
    }
    saver_.reset();
}

bool Machine::tend() {
    const std::optional<int> status = qemu_ ? qemu_->wait_for(0ms) : std::nullopt;
    read_console();
    if (report_panic_at_ && (status || Clock::now() >= *report_panic_at_)) {
        fail({Status::panic, "{}'s kernel {}:\n{}\n{} has all of its console", guest_.name,
              has_panicked_ ? "panicked" : "warned", console_tail(80),
              lab_.command("logs " + guest_.name)});
    } else if (status == 0) {
        fail({Status::lab, "{} has powered off", guest_.name});
    } else if (status) {
        const std::string said = read_file(lab_.guest_file(guest_.name, Lab::qemu_log));
        fail({Status::lab, "{}'s QEMU ended with status {}{}{}", guest_.name, *status,
              said.empty() ? "" : ":\n", printable(last_lines(said, 10), true)});
    }
    // One ends with 0 when its QEMU does.
    if (std::ranges::any_of(file_servers_,
                            [](Process& each) { return each.wait_for(0ms).value_or(0) != 0; })) {
        fail({Status::lab, "the server of a folder that is shared with {} has failed; see {}",
              guest_.name, lab_.command("logs " + guest_.name)});
    }
    tend_connection();
    return connect_at_ || report_panic_at_;
}

void Machine::read_console() {
    console_.clear();
    for (char character = 0; qemu_ && console_.get(character);) {
        if (character == '\n') {
            read_line(std::exchange(partial_line_, {}));
        } else if (character != '\r' && partial_line_.size() < longest_line) {
            partial_line_ += character;
        }
    }
}

void Machine::read_line(std::string_view line) {
    constexpr std::string_view boot_failed = "weft: boot failed: ";
    const std::string_view message = kernel_message(line);
    if (message.starts_with("Kernel panic - not syncing")) {
        has_panicked_ = true;
        report_panic_at_ =
            Clock::now() + 2s; // time for the trace, in case its last line never comes
    } else if (message.starts_with("---[ end Kernel panic")) {
        report_panic_at_ = Clock::now();
    } else if (plan_.fails_on_warning && !report_panic_at_ && is_warning(message)) {
        report_panic_at_ = Clock::now() + 2s;
    } else if (message.starts_with("reboot: ")) {
        disconnect();
    } else if (line.starts_with(boot_failed)) {
        fail({Status::lab, "{0} failed to boot, while {1}:\n{2}\n{3} has all of its console",
              guest_.name, printable(line.substr(boot_failed.size())), console_tail(15),
              lab_.command("logs " + guest_.name)});
    } else if (line.find("weft: OpenSM has ") != std::string_view::npos) {
        note_manager(line.ends_with("started") ? ManagerState::running : ManagerState::stopped);
    } else if (line.find("weft: ready") != std::string_view::npos) {
        disconnect();
        connect_at_ = Clock::now();
    }
}

void Machine::tend_connection() {
    if (ssh_ && ssh_->wait_for(0ms)) {
        disconnect();
        connect_at_ = Clock::now() + 1s;
    }
    if (connect_at_ && Clock::now() >= *connect_at_) {
        connect_at_.reset();
        ssh_.emplace(ssh_master_command(lab_, plan_, guest_), Process::Options{});
    }
}

void Machine::disconnect() {
    ssh_.reset();
    connect_at_.reset();
    std::filesystem::remove(lab_.guest_file(guest_.name, Lab::ssh_socket));
}

/// A panicked kernel spins, so its QEMU goes too.
void Machine::fail(const Failure& failure) {
    lab_.record_failure(guest_.name, failure);
    end();
}

void Machine::end() {
    note_manager(ManagerState::stopped);
    report_panic_at_.reset();
    has_panicked_ = false;
    disconnect();
    qemu_.reset();
    file_servers_.clear();
}

std::string Machine::console_tail(size_t lines) const {
    return printable(last_lines(read_file(lab_.guest_file(guest_.name, Lab::console_log)), lines),
                     true);
}

} // namespace weft::lab
