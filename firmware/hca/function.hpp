// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// One function of an adapter: what a driver sees through the registers, commands and doorbells of
// include/weft/registers.h. It has its own memory, keys and queues, and its own reset.
//
// Whatever drives an adapter, such as a VM's PCI function or the traffic generator, makes one of
// these and fills in `host`. Call all of this between the scheduler's turns.
#pragma once

#include "hca/resources.hpp"

namespace weft::hca {

/// Where a function is, which matters for a VF.
enum class Seat : uint8_t {
    alone,     ///< it is all that its machine has of the card
    beside_pf, ///< it works only while the PF's configuration space enables it
    lent,      ///< it only keeps the place, beside the PF, of a VF that another machine has
};

class Function {
  public:
    explicit Function(Adapter& owner) : adapter(owner) { adapter.functions_.push_back(this); }
    Function(const Function&) = delete;
    Function& operator=(const Function&) = delete;
    ~Function();

    /// What WEFT_CONTROL_ENABLE does: the function takes commands from now on.
    void enable();
    /// Destroys all that the driver made, and stops the ports that only this function had started.
    /// Afterwards it touches no host memory.
    void reset();
    /// A reset that also sets the fatal status, and interrupts. The next reset clears the status.
    void fail();

    [[nodiscard]] uint32_t read_register(uint32_t offset) const;
    void write_register(uint32_t offset, uint32_t value);
    weft_cmd_status execute(weft_cmd& command);
    /// Executes the commands that a fault hook has held back.
    void resume_commands();

    /// Polls the awake contexts' doorbells, and the command queue if the kernel's context is awake.
    /// Returns whether the host has asked for anything since the last poll.
    bool poll(link::Time now);

    [[nodiscard]] bool has_run_commands() const { return commands_done_ != 0; }

    // Both are null until the function is enabled.
    [[nodiscard]] Resources* resources() const { return resources_.get(); }
    [[nodiscard]] Doorbells* doorbells() { return resources_ ? &resources_->doorbells : nullptr; }

    Adapter& adapter;
    Host host;
    Seat seat = Seat::alone;

  private:
    [[nodiscard]] weft_cmd* command_entries();
    [[nodiscard]] bool may_start() const;
    bool run_commands();

    std::unique_ptr<Resources> resources_;
    uint64_t command_queue_ = 0;
    uint32_t commands_done_ = 0;
    bool has_commanded_ = false; ///< since the last poll
    bool fatal_ = false;
};

} // namespace weft::hca
