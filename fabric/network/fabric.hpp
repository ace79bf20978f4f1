// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A running fabric: the HCAs, switches and routers of a topology, cabled, under one scheduler.
#pragma once

#include "hca/function.hpp"
#include "network/far_node.hpp"
#include "network/reduction_manager.hpp"
#include "switch/ethernet_routes.hpp"
#include "switch/switch.hpp"
#include "topology/subnets.hpp"

namespace weft::fabric {

class Fabric {
  public:
    explicit Fabric(Topology topology);
    ~Fabric();

    [[nodiscard]] const Topology& topology() const { return topology_; }
    [[nodiscard]] link::Scheduler& scheduler() { return scheduler_; }

    /// Nodes have the indexes that they have in the topology.
    [[nodiscard]] management::Node& node(size_t index) const { return *nodes_[index]; }
    /// The node's NodeInfo, with its current NodeDescription.
    [[nodiscard]] NodeInfo info(uint32_t index) const;
    /// Null if the node is of another kind, or another rank runs it.
    template <class Kind> [[nodiscard]] Kind* node_as(size_t index) const {
        return dynamic_cast<Kind*>(&node(index));
    }
    /// Throws std::invalid_argument if the node is not an HCA, or another rank runs it.
    [[nodiscard]] hca::Adapter& adapter(size_t index) const;
    [[nodiscard]] switching::Switch& switch_at(size_t index) const {
        return dynamic_cast<switching::Switch&>(node(index));
    }
    [[nodiscard]] uint16_t adaptive_sls() const { return adaptive_sls_; }
    [[nodiscard]] link::Port& port(PortId end) const { return node(end.node).port(end.port); }

    /// Such a cable is inside a card, and it is no fault that its link is down.
    [[nodiscard]] bool leads_to_unused_vf(const Topology::Cable& cable) const;

    /// Sets the observer of every node, including those added later. Null for none.
    void set_observer(management::NodeObserver* observer);

    /// Makes every node show NDR and XDR links, to its own subnet manager, as HDR links of the same
    /// rate; see firmware/management/local_manager.hpp.
    void expect_managers_that_stop_at_hdr();

    // For a fabric that is split over ranks.
    /// Throws std::invalid_argument if another rank runs the node.
    void check_is_here(size_t index) const;
    [[nodiscard]] Outbox& outbox() { return outbox_; }
    /// Delivers the messages from another rank's Outbox. Call it between scheduler turns.
    void hear(std::span<const std::byte> messages) const;

    // Make these changes between scheduler turns. Each throws std::invalid_argument like Topology.

    /// Calls `add` to add nodes and cables to the topology, then creates and connects them.
    void grow(const std::function<void(Topology&)>& add);
    /// The cable stays in the topology while it is pulled out.
    void set_plugged(PortId end, bool plugged) const;
    void change_cable(PortId end, const link::Cable& properties);
    void remove_cable(PortId end);
    /// Enables adaptive routing on every switch, for the SLs in the mask.
    void route_adaptively(uint16_t sls);
    [[nodiscard]] const Topology::Cable& cable_at(PortId end) const;

  private:
    void catch_up();
    void join_to_card(uint32_t index, hca::Adapter& physical) const;
    std::unique_ptr<management::Node> make_node(uint32_t index);
    void lay(const Topology::Cable& cable);
    void tell_routers();
    void note_pace(const Topology::Cable& cable);

    Topology topology_;
    link::Scheduler scheduler_;
    switching::EthernetRoutes ethernet_routes_;
    Outbox outbox_{scheduler_};
    std::vector<std::unique_ptr<management::Node>> nodes_;
    management::NodeObserver* observer_ = nullptr;
    bool managers_stop_at_hdr_ = false;
    Subnets::Seats seats_;
    size_t cables_laid_ = 0;
    uint16_t adaptive_sls_ = 0;
    ReductionManager reductions_{*this};
};

} // namespace weft::fabric
