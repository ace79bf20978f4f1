// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A switch: it looks up each packet's destination LID and queues the packet on an output port.
//
// A queued packet keeps its place in the input port's buffer until it leaves. So a full output
// holds back the inputs that feed it, which hold back their senders: congestion spreads, but
// nothing is dropped.
#pragma once

#include "switch/adaptive_router.hpp"
#include "switch/aggregation/aggregator.hpp"
#include "switch/partition_filter.hpp"

namespace weft::switching {

class Switch final : public management::Node {
  public:
    Switch(link::Scheduler& scheduler, management::Identity identity, unsigned ports,
           link::Rates rates);

    [[nodiscard]] const LinearTable& linear_table() const { return linear_; }
    /// Replaces the table at once, as a manager would block by block.
    void load_routes(const LinearTable& table);
    /// The ports that an RC packet may leave by.
    [[nodiscard]] std::vector<unsigned> outputs_for(Lid lid, unsigned sl) const;
    [[nodiscard]] const PartitionFilter& filter(unsigned port) const { return filters_[port]; }
    /// Routes the SLs in the mask `sls` adaptively. Like a saved setting, this survives power-off.
    void route_adaptively(uint16_t sls, std::vector<Side> sides);
    [[nodiscard]] Aggregator& aggregator() { return aggregator_; }
    /// PortStateChange: a link has gone down or come up, and no manager has acknowledged that.
    [[nodiscard]] bool awaits_sweep() const { return port_state_changed_; }
    /// From now on the switch keeps its tables and counters through a power cut, as if a manager
    /// had restored them.
    void keep_settings() { keeps_settings_ = true; }

    /// For a switch inside an HCA. Called when a link goes down or comes up.
    std::function<void(const link::Port&)> on_link_change;
    /// Likewise. Called when an SMP has read a port's state.
    std::function<void(const link::Port&)> on_port_read;
    /// Likewise. Called when a manager clears PortStateChange, having dealt with what it read.
    std::function<void()> on_changes_acknowledged;

    void port_was_read(unsigned number) override {
        if (on_port_read) {
            on_port_read(port(number));
        }
    }
    void receive(link::Port& input, link::PacketPtr& packet) override;
    void prefetch(const link::Packet& packet, unsigned step) const override;
    void originate(unsigned port, link::PacketPtr packet) override;
    void changed(unsigned port, management::Change what) override;
    wire::MadStatus own_attribute(management::Request request) override;

  private:
    void power_changed(bool on) override;
    void forget_settings();
    void port_changed(link::Port& port, link::PortState previous) override;
    [[nodiscard]] bool admits(link::Port& input, const link::Packet& packet);
    void forward(link::Port& input, link::PacketPtr&& packet);
    void forward_to(unsigned output, link::Port& input, link::PacketPtr&& packet);
    void forward_one_by_one(unsigned usual, link::Port& input, link::PacketPtr&& packet);
    bool take_news_of_ways(link::Port& input, link::Packet& packet);
    void replicate(unsigned input, link::PacketPtr packet);
    void emit(link::Port& output, unsigned input, link::PacketPtr&& packet);
    void manage(link::Port& input, link::PacketPtr&& packet);
    wire::MadStatus switch_info(management::Request request);
    void set_lifetime(uint8_t code);

    LinearTable linear_;
    const management::EndPort& self_ = end_port(0);
    std::unique_ptr<AdaptiveRouter> adaptive_;
    MulticastTable multicast_;
    std::vector<PartitionFilter> filters_; ///< by port
    bool port_state_changed_ = false;      ///< tells a light sweep that a heavy one is needed
    bool has_unread_change_ = false;       ///< since SwitchInfo was last answered
    bool is_discovered_ = false;
    bool owes_trap_ = false;
    bool keeps_settings_ = false;
    Aggregator aggregator_{*this, [this](unsigned output, link::PacketPtr packet) {
                               port(0).count_received(*packet);
                               emit(port(output), 0, std::move(packet));
                           }};
};

} // namespace weft::switching
