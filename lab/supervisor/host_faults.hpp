// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The supervisor's part in the faults that the fabric cannot bring about alone. It kills the subnet
// manager, and it stands in for the slot that tells a guest's kernel of an HCA that has come or
// gone.
#pragma once

#include "supervisor/native_manager.hpp"

#include <deque>
#include <fstream>
#include <map>

namespace weft::lab {

class HostFaults {
  public:
    HostFaults(const Lab& lab, const Plan& plan, NativeManager& native)
        : lab_(lab), plan_(plan), native_(native) {}

    /// Acts on what is new in the fabric's fault log, and never waits for a guest. Returns whether
    /// it wants to be called again shortly.
    bool tend();
    /// Whether a guest is doing what it has been told.
    [[nodiscard]] bool is_busy() const;
    [[nodiscard]] bool wants_manager_dead() const;
    [[nodiscard]] bool owns(pid_t process) const;

  private:
    /// A guest's scripts, which run in order whenever it answers.
    struct PendingCommands {
        std::deque<std::string> waiting;
        std::optional<Process> running;
        std::chrono::steady_clock::time_point give_up_at;
    };

    void read_log();
    /// Returns whether that changes whether `node` has any fault of the kind.
    bool count(const std::string& kind, uint32_t node, bool starts);
    void order_manager(bool stop);
    void tell_guest(uint32_t adapter, bool is_out);
    void advance(const Guest& guest, PendingCommands& pending) const;

    const Lab& lab_;
    const Plan& plan_;
    NativeManager& native_;
    std::ifstream log_;
    std::string partial_line_;
    std::map<std::pair<std::string, uint32_t>, unsigned> active_;
    std::map<std::string, PendingCommands> pending_;
};

} // namespace weft::lab
