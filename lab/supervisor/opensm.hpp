// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// One of the lab's OpenSMs, on the host or in a guest. Either way it is a child of the supervisor,
// which keeps it running for as long as it is wanted and no fault forbids that. A lab outlives its
// manager, as a fabric does.
#pragma once

#include "supervisor/machine.hpp"
#include "supervisor/opensm_complaints.hpp"

namespace weft::lab {

class OpenSm {
  public:
    /// `machine` is null for an OpenSM that runs on the host.
    OpenSm(Supervisor& lab, const ManagerPlan& own, Machine* machine);

    /// Writes the lab's copy of the configuration. Returns whether a setting has changed that
    /// OpenSM reads only at startup.
    bool configure(const ManagerConfig& config);
    Task<> live();

    /// Starts OpenSM, or kills it with SIGKILL. is_settled() tells when that has taken effect.
    void set_wanted(bool is_wanted);
    void count_fault(bool starts);
    /// Makes OpenSM reread its configuration and sweep.
    Task<> reload() { return signal("reload", SIGHUP); }

    /// Returns when `complaints` has had what OpenSM has logged so far.
    Task<> catch_up();

    [[nodiscard]] api::ManagerState state() const;
    [[nodiscard]] bool is_settled() const {
        return process_.is_running() ? should_run() : !should_run() || !can_start();
    }
    [[nodiscard]] bool has_fault() const { return faults_ != 0; }
    /// Throws if OpenSM has ended, with the last 5 lines of its log.
    void check() const;

    const ManagerPlan& plan;
    OpenSmComplaints complaints;

  private:
    [[nodiscard]] bool should_run() const { return is_wanted_ && faults_ == 0; }
    [[nodiscard]] bool can_start() const;
    void share_fallback();
    Task<Child> start_natively(posix::Fd output);
    Task<> signal(std::string action, int number);

    Supervisor& lab_;
    Machine* machine_;
    Log log_;
    Child process_;
    std::string read_only_at_start_;
    std::optional<std::string> shared_fallback_;
    unsigned faults_ = 0;
    bool is_wanted_ = true;
    bool awaits_guests_ = true;
};

} // namespace weft::lab
