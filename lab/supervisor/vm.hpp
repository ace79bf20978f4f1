// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// One guest: its QEMU and its file servers.
//
// It learns how the guest is from QMP, from the guest's own serial port for messages, and from its
// processes. On the console it reads only the kernel's panics and warnings.
#pragma once

#include "supervisor/machine.hpp"

namespace weft::lab {

class Vm final : public Machine {
  public:
    Vm(Supervisor& lab, const qemu::Guest& own);

    /// Runs "sync" in the guest, to flush its disks and its mapped files in shared folders. Does
    /// nothing if the guest has neither, or does not answer.
    Child start_saving() override;
    [[nodiscard]] std::string kernel_release() const override { return guest_.boot_files.release; }
    /// Has the root port above the HCA report it.
    void raise_pcie_error(uint32_t adapter, bool is_fatal) override;

    /// Whether the kernel has begun a panic or a fatal warning, whose trace is still being read.
    [[nodiscard]] bool is_failing() const { return trace_ != Trace::none; }
    /// Whether the guest is still running a hotplug command.
    [[nodiscard]] bool is_busy() const { return answers() && !pending_commands_.empty(); }

  private:
    enum class Trace : uint8_t { none, of_a_warning, of_a_panic };

    Task<> live() override;
    /// The guest's kernel is told of each change, in order, whenever it answers.
    void move_hca(uint32_t adapter, bool is_out) override;
    std::vector<Child> start_file_servers(const posix::Fd& log);
    Task<posix::Fd> open_template();
    Task<> wait_for_a_cpu();
    void identify();
    void connect_agent();
    [[nodiscard]] Failure cause_of_end(const Child& qemu) const;
    void read_console_line(std::string_view line);
    void read_message(std::string_view line);
    void read_qmp_line(const std::string& line);
    Task<> run_pending_commands();

    const qemu::Guest& guest_;
    Log qemu_log_;
    posix::Fd qmp_;
    posix::Fd messages_; ///< our end of the guest's port for messages
    std::deque<std::string> pending_commands_;
    Trace trace_ = Trace::none;
    bool has_whole_trace_ = false;
    bool has_booted_ = false;
    bool has_powered_off_ = false;
    bool is_restoring_ = false; ///< QEMU is loading a template
    bool has_been_on_ = false;
};

} // namespace weft::lab
