// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A host whose programs the lab runs, as the supervisor looks after it: its power, the link to its
// agent, and which of its HCAs are in their slots. It is a Vm or a NativeHost.
#pragma once

#include "api/logs.hpp"
#include "config/plan.hpp"
#include "link/list.hpp"
#include "supervisor/agent_link.hpp"

namespace weft::lab {

class Supervisor;

inline std::string unsaved_warning(const std::string& guest) {
    return guest + " did not answer when it was ended, so its disks and mapped files may lack its "
                   "last writes";
}

class Machine : public link::ListHook {
  public:
    Machine(const Machine&) = delete;
    Machine& operator=(const Machine&) = delete;
    virtual ~Machine() = default;

    // These act as its power switch. Each does nothing if it is in that state already.
    Task<> start();
    /// Returns false if it had not written out its files in time.
    Task<bool> stop();
    /// Has it write out its files, if that is needed. Allow it `saving_timeout`.
    virtual Child start_saving() { return {}; }
    static constexpr std::chrono::seconds saving_timeout{45};

    [[nodiscard]] const std::string& name() const { return host.name; }
    [[nodiscard]] virtual std::string kernel_release() const = 0;
    [[nodiscard]] api::GuestState state() const;
    [[nodiscard]] const std::optional<Failure>& failure() const { return failure_; }
    [[nodiscard]] bool is_stopped() const { return is_stopped_; }
    [[nodiscard]] bool answers() const { return agent_.is_connected(); }
    [[nodiscard]] unsigned boots() const { return boots_; }

    /// Throws if the lab or the host has failed, or the host is stopped.
    void check() const;
    /// Waits for the agent. Calls check() and `also_check` meanwhile; either may throw.
    Task<> wait_for_answer(std::function<void()> also_check = [] {});

    /// How the host's scripts run a program that a guest has at that path.
    [[nodiscard]] std::string program(const Path& in_a_guest) const;
    /// Runs a script in the host's shell, with no input. Its output goes to `log`, or the lab's.
    Child run(const std::string& script, Log* log = nullptr);
    /// The same, for a caller that sees to the streams.
    std::shared_ptr<Session> start_session(const std::string& script, Medium medium) {
        return agent_.start(script, medium);
    }
    /// Runs a script for each connection to `listener`, with that as its input and output. Never
    /// returns; throws what `also_check` throws.
    Task<> serve(posix::Fd listener, std::string script, std::function<void()> also_check);

    /// An HCA is out of its slot while it is unplugged or has a removal fault.
    void set_unplugged(uint32_t adapter, bool is_unplugged);
    void count_removal(uint32_t adapter, bool starts);
    /// Brings about an error on an HCA's PCIe link. Others' HCAs are ignored.
    virtual void raise_pcie_error(uint32_t adapter, bool is_fatal) = 0;

    const fabric::Host& host;
    bool has_run_commands = false; ///< whether a user has run a command since the last reset

  protected:
    /// `console` names the log of what the host itself says.
    Machine(Supervisor& lab, const fabric::Host& own, const std::string& console);

    /// Runs the host once, from its start to its end, and then clears `is_on_`.
    virtual Task<> live() = 0;
    virtual void move_hca(uint32_t adapter, bool is_out) = 0;
    /// The HCA's slot, from 1; or 0 if this host does not have it.
    [[nodiscard]] unsigned slot_of(uint32_t adapter) const;

    Supervisor& lab_;
    Log console_;
    AgentLink agent_;
    std::optional<Failure> failure_;
    unsigned boots_ = 0;
    bool is_on_ = false;
    bool is_stopped_ = false;

  private:
    struct Slot {
        bool is_unplugged = false;
        unsigned removals = 0;
        bool is_out = false; ///< as the host has been told, or will be
    };

    void update_slot(uint32_t adapter);

    std::map<uint32_t, Slot> slots_; ///< by adapter
};

} // namespace weft::lab
