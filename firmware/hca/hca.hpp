// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A host channel adapter. Towards the fabric it is a node with ports; towards its host it is the
// registers and doorbells of include/weft/registers.h.
//
// An HCA needs no host. Without one, its ports are up and its agents answer the subnet manager.
#pragma once

#include "hca/resources.hpp"

namespace weft::hca {

class Hca final : public management::Node {
  public:
    using Node::Node;

    // The host's side. Call these between the scheduler's turns only.

    /// From now on the ports stay dark until a driver starts them. `host` must outlive its use
    /// here.
    void plug_into(Host* host);
    /// Destroys all that the driver made. Afterwards the HCA touches no host memory.
    void reset();
    [[nodiscard]] uint32_t read_register(uint32_t offset) const;
    void write_register(uint32_t offset, uint32_t value);
    /// Looks at the doorbells that are awake and, with the kernel's, at the command queue. Returns
    /// whether the host has asked for anything since the last look.
    bool poll(link::Time now);
    /// Null until a driver has enabled the HCA.
    [[nodiscard]] Doorbells* doorbells() { return resources_ ? &resources_->doorbells : nullptr; }

    // For a driver that is itself firmware, in an HCA that has no host. The ports are left alone.

    [[nodiscard]] bool is_for_a_host() const { return for_a_host_; }
    /// Null destroys all that the driver made.
    void embed(Host* host);
    weft_cmd_status execute(weft_cmd& command);

    // Faults, between turns.

    /// Stops as a reset does, but says so in its status, and interrupts. A reset ends that.
    void fail();
    /// Executes the commands that a fault hook has held.
    void resume_commands();
    /// Until the fault hook is destroyed.
    void admit(HcaFaultHook& hook) { fault_hooks_.push_back(hook); }
    /// Null until a driver has enabled the HCA.
    [[nodiscard]] Resources* resources() const { return resources_.get(); }

    // The fabric's side.

    void receive(link::Port& port, link::PacketPtr& packet) override;
    void drained(link::Port& port) override;
    std::vector<wire::Headers> owed_replies(const link::Port& port, unsigned vl) override;
    void changed(unsigned port, management::Change what) override;

  private:
    void power_changed(bool on) override;
    void port_changed(link::Port& port, link::PortState previous) override;
    [[nodiscard]] weft_cmd* command_entries() const;
    bool run_commands();
    void receive_frame(Egress& port, link::Packet& packet);
    void deliver(Egress& port, link::Packet& packet);
    void deliver_multicast(Egress& port, link::Packet& packet);

    Host* host_ = nullptr;
    link::List<HcaFaultHook> fault_hooks_;
    std::unique_ptr<Resources> resources_;
    uint64_t command_queue_ = 0;
    uint32_t commands_done_ = 0;
    bool has_commanded_ = false; ///< since the last poll
    bool fatal_ = false;
    bool for_a_host_ = false;
};

} // namespace weft::hca
