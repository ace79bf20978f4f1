// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A lab, by name: the private folder through which its supervisor and the weft command share its
// state.
//
// A lab is running exactly while its lock is held. The kernel drops the lock when the supervisor
// ends in any way, so nothing that a crash leaves behind can be mistaken for a lab.
#pragma once

#include "base/failure.hpp"
#include "config/plan.hpp"

namespace weft::lab {

enum class ManagerState : uint8_t { starting, running, stopped };

class Lab {
  public:
    explicit Lab(std::string name);
    /// Those that are running.
    static std::vector<Lab> all();

    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] const Path& folder() const { return folder_; }

    /// For advice in messages: a weft command about this lab, in quotes.
    [[nodiscard]] std::string command(const std::string& words) const {
        return std::format("\"weft {}{}\"", words, name_ == "default" ? "" : " --lab " + name_);
    }

    [[nodiscard]] Path packed_topology() const { return folder_ / "topology"; }
    [[nodiscard]] Path log() const { return folder_ / "lab.log"; }
    [[nodiscard]] Path guest_file(const std::string& guest, const std::string& suffix) const {
        return folder_ / (guest + suffix);
    }
    /// How QEMU and SSH, which run in the image's root, see that file.
    static std::string inside(const std::string& guest, const std::string& suffix) {
        return "/lab/" + guest + suffix;
    }
    [[nodiscard]] Arguments bind_inside() const { return {"--bind", folder_, "/lab"}; }

    // A guest's files, by suffix.
    static constexpr const char* console_log = ".console.log";
    static constexpr const char* console_socket = ".console.sock";
    static constexpr const char* stopped_mark =
        ".stopped"; ///< exists from "weft node stop" to "start"
    static constexpr const char* debugger_socket = ".gdb.sock";
    static constexpr const char* qemu_log = ".qemu.log";
    static constexpr const char* input_socket = ".input.sock"; ///< of its SSH server
    static constexpr const char* output_socket = ".output.sock";
    static constexpr const char* ssh_socket = ".ssh.sock"; ///< exists while the guest answers
    /// Exists if the guest was ended before it had written out what it had cached.
    static constexpr const char* unsaved_mark = ".unsaved";
    static std::string share_socket(size_t index) { return std::format(".share{}.sock", index); }

    [[nodiscard]] bool is_running() const;
    /// Takes the lock, and replaces what an earlier lab of this name left. Throws if one is
    /// running.
    [[nodiscard]] posix::Fd claim(const Plan& plan) const;
    /// Of the running lab, or of one whose logs are still here. Throws if there is neither.
    [[nodiscard]] Plan plan() const;

    void set_supervisor(pid_t supervisor) const;
    /// Returns when all of the lab's processes are gone, even if they were stopped. The logs stay.
    void stop() const;
    void remove() const;

    /// `part` is a guest's name, or empty for the lab as a whole. Only its first failure is kept.
    void record_failure(const std::string& part, const Failure& failure) const;
    void forget_failure(const std::string& part) const;
    [[nodiscard]] std::optional<Failure> failure(const std::string& part) const;
    /// Throws if the lab is not running or has failed, or if `guest` has, when one is named.
    void check(const std::string& guest = {}) const;
    [[nodiscard]] bool answers(const std::string& guest) const;
    [[nodiscard]] bool is_stopped(const std::string& guest) const;
    [[nodiscard]] ManagerState manager_state(const ManagerPlan& manager) const;
    void set_manager_state(const ManagerPlan& manager, ManagerState state) const;
    /// Of a running lab: "starting", "running", or "failed" if any part of it has.
    [[nodiscard]] std::string state(const Plan& plan) const;

  private:
    [[nodiscard]] Failure not_running() const;
    [[nodiscard]] Path lock_file() const;
    void remove_folder() const;
    [[nodiscard]] posix::Fd try_lock() const;

    std::string name_;
    Path folder_;
};

} // namespace weft::lab
