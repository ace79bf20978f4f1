// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// One guest, as the supervisor looks after it: its QEMU and file servers, the link to its agent,
// and the slots of its HCAs.
//
// It learns how the guest is from QMP, from the guest's own serial port for messages, and from its
// processes. On the console it reads only the kernel's panics and warnings.
#pragma once

#include "api/logs.hpp"
#include "config/plan.hpp"
#include "supervisor/agent_link.hpp"

namespace weft::lab {

class Supervisor;

inline std::string unsaved_warning(const std::string& guest) {
    return guest + " did not answer when it was ended, so its disks and mapped files may lack its "
                   "last writes";
}

class Machine {
  public:
    Machine(Supervisor& lab, const qemu::Guest& own);

    // These act as the VM's power switch. Each does nothing if the VM is in that state already.
    Task<> start();
    /// Returns false if the guest had not written out its files in time.
    Task<bool> stop();
    /// Runs "sync" in the guest, to flush its disks and its mapped files in shared folders. Does
    /// nothing if the guest has neither, or does not answer. Allow it `saving_timeout`.
    Child start_saving();
    static constexpr std::chrono::seconds saving_timeout{45};

    [[nodiscard]] const std::string& name() const { return guest.host.name; }
    [[nodiscard]] api::GuestState state() const;
    [[nodiscard]] const std::optional<Failure>& failure() const { return failure_; }
    [[nodiscard]] bool is_stopped() const { return is_stopped_; }
    [[nodiscard]] bool answers() const { return agent_.is_connected(); }
    [[nodiscard]] unsigned boots() const { return boots_; }
    /// Whether the kernel has begun a panic or a fatal warning, whose trace is still being read.
    [[nodiscard]] bool is_failing() const { return trace_ != Trace::none; }

    /// Throws if the lab or the guest has failed, or the guest is stopped.
    void check() const;
    /// Waits for the agent. Calls check() and `also_check` meanwhile; either may throw.
    Task<> wait_for_answer(std::function<void()> also_check = [] {});

    /// Runs a script in the guest's shell, with no input. Its output goes to `log`, or the lab's.
    Child run(const std::string& script, Log* log = nullptr);
    /// The same, for a caller that sees to the streams.
    std::shared_ptr<Session> start_session(const std::string& script, Medium medium) {
        return agent_.start(script, medium);
    }
    /// Runs a script for each connection to `listener`, with that as its input and output. Never
    /// returns; throws what `also_check` throws.
    Task<> serve(posix::Fd listener, std::string script, std::function<void()> also_check);

    /// An HCA is out of its slot while it is unplugged or has a removal fault. The guest's kernel
    /// is told of each change, in order, whenever it answers.
    void set_unplugged(uint32_t adapter, bool is_unplugged);
    void count_removal(uint32_t adapter, bool starts);
    /// Has the root port above an HCA report an error on its link. Others' HCAs are ignored.
    void raise_pcie_error(uint32_t adapter, bool is_fatal);
    /// Whether the guest is still running a hotplug command.
    [[nodiscard]] bool is_busy() const { return answers() && !pending_commands_.empty(); }

    const qemu::Guest& guest;
    bool has_run_commands = false; ///< whether a user has run a command since the last reset

  private:
    enum class Trace : uint8_t { none, of_a_warning, of_a_panic };

    struct Slot {
        bool is_unplugged = false;
        unsigned removals = 0;
        bool is_out = false; ///< as the guest has been told, or will be
    };

    Task<> live();
    std::vector<Child> start_file_servers(const posix::Fd& log);
    Task<posix::Fd> open_template();
    Task<> wait_for_a_cpu();
    void identify();
    void connect_agent();
    [[nodiscard]] Failure cause_of_end(const Child& qemu) const;
    void read_console_line(std::string_view line);
    void read_message(std::string_view line);
    void read_qmp_line(const std::string& line);
    /// The HCA's slot, from 1; or 0 if this guest does not have it.
    [[nodiscard]] unsigned slot_of(uint32_t adapter) const;
    void update_slot(uint32_t adapter);
    Task<> run_pending_commands();

    Supervisor& lab_;
    Log qemu_log_;
    Log console_;
    AgentLink agent_;
    posix::Fd qmp_;
    posix::Fd messages_;             ///< our end of the guest's port for messages
    std::map<uint32_t, Slot> slots_; ///< by adapter
    std::deque<std::string> pending_commands_;
    std::optional<Failure> failure_;
    unsigned boots_ = 0;
    Trace trace_ = Trace::none;
    bool has_whole_trace_ = false;
    bool is_on_ = false; ///< live() is running
    bool is_stopped_ = false;
    bool has_booted_ = false;
    bool has_powered_off_ = false;
    bool is_restoring_ = false; ///< QEMU is loading a template
    bool has_been_on_ = false;
};

} // namespace weft::lab
