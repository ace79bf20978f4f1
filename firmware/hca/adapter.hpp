// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A host channel adapter, as the fabric sees it: its ports, their management agents, each port's
// Egress, and the steering of each packet to its QP.
//
// Hosts use an adapter through its functions (function.hpp). It needs none: without any, its ports
// are up and its agents answer the subnet manager.
#pragma once

#include "hca/egress.hpp"
#include "hca/fault_hook.hpp"
#include "hca/sriov.hpp"

namespace weft::hca {

class Function;
struct Resources;

class Adapter final : public management::Node {
  public:
    using Node::Node;

    /// From now on a port stays powered off until a driver starts it, as in a booting host.
    void await_driver();
    [[nodiscard]] bool awaits_driver() const { return awaits_driver_; }

    [[nodiscard]] std::span<Function* const> functions() const { return functions_; }
    /// The resources of each enabled function.
    [[nodiscard]] std::span<Resources* const> resources() const { return enabled_; }
    /// The functions share one space of QP numbers. Null if none of them has that QP.
    [[nodiscard]] QueuePair* find_qp(uint32_t number) const;
    /// Null unless a function is enabled.
    [[nodiscard]] Egress* egress(unsigned port) const {
        return egresses_.empty() ? nullptr : egresses_[port - 1].get();
    }
    /// Call it when a function has started or stopped the port.
    void update_power(unsigned number);

    std::unique_ptr<Sriov> sriov; ///< if it is a PF that has VFs
    Sriov* virtual_of = nullptr;  ///< if it is a VF
    /// Whether a driver may have QP0 on the port.
    [[nodiscard]] bool has_smi(unsigned number) const {
        return virtual_of == nullptr && !port(number).is_ethernet();
    }
    /// Whether it is a VF that is beside its PF and has no driver, so that its link is rightly
    /// down.
    [[nodiscard]] bool is_unused_vf() const;

    HcaFaultHook* fault_hook = nullptr;
    [[nodiscard]] bool holds_commands() const {
        return fault_hook != nullptr && fault_hook->holds_commands();
    }
    /// Tells each context which verbs the fault hook intercepts. Call it when that set changes.
    void announce_failing_verbs() const;
    [[nodiscard]] uint32_t failing_verbs() const;
    /// For a call of a verb that a context has reported: the errno value to fail it with, or 0.
    [[nodiscard]] int errno_for(weft_verb verb) const;

    void receive(link::Port& port, link::PacketPtr& packet) override;
    void prefetch(const link::Packet& packet, unsigned step) const override;
    void prefetch_sender(unsigned port, unsigned step) const override;
    void drained(link::Port& port) override;
    std::vector<wire::Headers> owed_replies(const link::Port& port, unsigned vl) override;
    void changed(unsigned port, management::Change what) override;

  private:
    friend Function;

    void functions_changed();
    void power_changed(bool on) override;
    void port_changed(link::Port& port, link::PortState previous) override;
    void raise(weft_event_type event, unsigned port) const;

    // In ingress.cpp.
    void receive_frame(Egress& port, link::Packet& packet);
    void deliver(Egress& port, link::Packet& packet) const;
    void deliver_multicast(Egress& port, link::Packet& packet) const;

    std::vector<Resources*> enabled_;
    std::vector<std::unique_ptr<Egress>> egresses_;
    std::vector<Function*> functions_;
    bool awaits_driver_ = false;
};

} // namespace weft::hca
