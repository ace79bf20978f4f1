// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// One guest, as its supervisor looks after it: its QEMU and file servers, its console, and the SSH
// connection to it.
#pragma once

#include "api/lab.hpp"

#include <fstream>
#include <list>

namespace weft::lab {

class Machine {
  public:
    Machine(const Lab& lab, const Plan& plan, const Guest& guest);

    /// Acts on new console output and on processes that have ended. Returns whether it wants to be
    /// called again shortly, even if neither happens.
    bool tend();
    /// Before it is ended, the guest writes out what it has cached for its disks and of mapped
    /// files in shared folders. Several guests can do that at once.
    void start_saving();
    void finish_saving();
    // As its power switch does; each does nothing if that is so already.
    void stop();
    void start();
    [[nodiscard]] const std::string& name() const { return guest_.name; }
    /// Whether it has yet to answer or to fail.
    [[nodiscard]] bool is_booting() const { return qemu_ && !ssh_; }
    /// Whether it is waiting for the rest of a trace.
    [[nodiscard]] bool is_failing() const { return report_panic_at_.has_value(); }
    /// The processes that it will reap itself.
    [[nodiscard]] bool owns(pid_t process) const;

  private:
    using Clock = std::chrono::steady_clock;

    void start_file_servers();
    void read_console();
    void read_line(std::string_view line);
    void tend_connection();
    void disconnect();
    void end();
    void note_manager(ManagerState state) const;
    void fail(const Failure& failure);
    [[nodiscard]] std::string console_tail(size_t lines) const;

    const Lab& lab_;
    const Plan& plan_;
    const Guest& guest_;
    posix::Fd qemu_log_;
    std::ifstream console_;
    std::string partial_line_;
    std::list<Process> file_servers_;
    std::optional<Process> qemu_;
    std::optional<Process> saver_;
    Clock::time_point give_up_saving_at_;
    std::optional<Process> ssh_;
    std::optional<Clock::time_point> connect_at_;
    std::optional<Clock::time_point> report_panic_at_;
    bool has_panicked_ = false; ///< or else it has only warned
};

} // namespace weft::lab
