// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A running fabric: the HCAs, switches and routers of a topology, cabled, in one or more shards.
#pragma once

#include "hca/function.hpp"
#include "network/reduction_manager.hpp"
#include "network/shards.hpp"
#include "switch/switch.hpp"
#include "topology/subnets.hpp"

namespace weft::fabric {

class Fabric {
  public:
    /// Each node of the topology says which shard or rank it is in.
    explicit Fabric(Topology topology, Division division = {});
    ~Fabric();

    [[nodiscard]] const Topology& topology() const { return topology_; }
    [[nodiscard]] Shards& shards() const { return shards_; }
    /// The first shard's. Its clock is that of them all.
    [[nodiscard]] link::Scheduler& scheduler() const { return shards_[0].scheduler; }
    /// Adds an item to the news. During a turn, only code of that node's shard may call this.
    template <class Item> void announce(uint32_t node, const Item& item) const {
        shards_[topology_.nodes()[node].shard].news.add(node, item);
    }

    // For a fabric that is split over ranks. Code that needs another rank's nodes uses
    // lockstep.hpp.
    [[nodiscard]] Ranks* ranks() const { return shards_.ranks(); }
    [[nodiscard]] bool is_here(uint32_t node) const { return nodes_[node] != nullptr; }
    [[nodiscard]] uint32_t rank_of(uint32_t node) const {
        return topology_.nodes()[node].far_rank.value_or(shards_.division.rank);
    }
    [[nodiscard]] bool is_divided() const {
        return shards_.division.shards * shards_.division.ranks > 1;
    }
    /// The state of any port, as of the last news.
    [[nodiscard]] link::PortState state_of(PortId end) const {
        return states_[topology_.index_of(end)];
    }
    /// Null unless the port is here and its cable leads to another shard or rank.
    [[nodiscard]] Crossing* crossing_at(PortId end) const {
        return crossings_.empty() ? nullptr : crossings_[topology_.index_of(end)];
    }

    /// Nodes have the indexes that they have in the topology. Throws std::invalid_argument if
    /// another rank runs it.
    [[nodiscard]] management::Node& node(size_t index) const;
    /// The node's NodeInfo, with its current NodeDescription.
    [[nodiscard]] NodeInfo info(uint32_t index) const;
    /// Null if the node is of another kind, or another rank runs it.
    template <class Kind> [[nodiscard]] Kind* node_as(size_t index) const {
        return dynamic_cast<Kind*>(nodes_[index].get());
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

    /// Replaces the news so far with each port's present state, and clears the ports' counters.
    void forget_history();

    /// Makes every node show NDR and XDR links, to its own subnet manager, as HDR links of the same
    /// rate; see firmware/management/local_manager.hpp.
    void expect_managers_that_stop_at_hdr();

    // Make these changes between turns, on every rank. Each throws std::invalid_argument like
    // Topology.

    /// Calls `add` to add nodes and cables to the topology, then creates and connects them.
    void grow(const std::function<void(Topology&)>& add);
    /// The cable stays in the topology while it is pulled out.
    void set_plugged(PortId end, bool plugged) const;
    void change_cable(PortId end, const link::Cable& properties);
    void remove_cable(PortId end);
    /// Calls Port::set_timing() for the port, and for its stand-in.
    void set_timing(PortId end, link::Time delay, uint64_t cuts_through_from) const;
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
    void note_port(const PortChanged& change);
    void route_ethernet(PortId end);

    /// A frame has come from an address that the Ethernet switches do not have at that port.
    struct NewAddress {
        Mac mac{};
        switching::EthernetRoutes::Place place{};
    };

    Topology topology_;
    mutable Shards shards_;
    std::vector<std::unique_ptr<management::Node>> nodes_; ///< null for those of other ranks
    std::vector<link::PortState> states_;                  ///< by Topology::index_of()
    std::vector<Crossing*> crossings_;                     ///< likewise, if the fabric is divided
    std::map<uint32_t, uint32_t> ethernet_switches_;       ///< each one's number, by its index
    Subscription port_news_ =
        shards_.listen<PortChanged>(std::bind_front(&Fabric::note_port, this));
    Subscription address_news_;
    bool managers_stop_at_hdr_ = false;
    Subnets::Seats seats_;
    size_t cables_laid_ = 0;
    uint16_t adaptive_sls_ = 0;
    ReductionManager reductions_{*this};
};

} // namespace weft::fabric
