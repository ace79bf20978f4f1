// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What HCAs and switches have in common: an identity, ports, and the agents that let the subnet
// manager and monitoring tools look at them.
#pragma once

#include "link/port.hpp"
#include "management/end_port.hpp"
#include "management/observer.hpp"
#include "management/traps.hpp"
#include "wire/mad.hpp"

#include <string>
#include <vector>

namespace weft::management {

/// An end port's address at power-on. Only the twin of a real port starts with a LID, which the
/// subnet manager then keeps.
struct Address {
    Guid guid{};
    Lid lid = Lid::none;
    uint8_t lmc = 0;
};

struct Identity {
    Guid guid{};
    Guid system_guid{};
    std::string description; ///< at most 64 bytes of untrusted text
    uint32_t vendor_id = 0;
    uint16_t device_id = 0;
    bool enhanced_port0 = false;    ///< true on a managed switch
    std::vector<Address> addresses; ///< one for each end port
};

/// The prefix of weft's own GUIDs, which are locally administered and so no vendor's.
constexpr uint32_t own_vendor_id = 0x060000;

/// What the subnet manager has just changed about an end port.
enum class Change : uint8_t { lid, pkeys, gids, manager, reregister };

/// A get or a set that has reached its node. The response is built in place.
struct Request {
    wire::Mad& mad;
    unsigned arrival; ///< the port that it came in by
    Lid sender = Lid::none;

    [[nodiscard]] bool is_set() const { return mad.get(wire::Mad::method) == wire::Method::set; }
    [[nodiscard]] uint32_t modifier() const { return mad.get(wire::Mad::modifier); }
};

class Node : public link::PortOwner {
  public:
    Node(link::Scheduler& scheduler, wire::NodeType type, Identity identity, unsigned ports,
         link::Rates rates);

    [[nodiscard]] link::Scheduler& scheduler() const { return scheduler_; }
    [[nodiscard]] wire::NodeType type() const { return type_; }
    [[nodiscard]] bool is_switch() const { return type_ == wire::NodeType::switch_node; }
    [[nodiscard]] const Identity& identity() const { return identity_; }
    void set_description(std::string text);
    /// Makes an adapter of one port into another one, which the subnet manager then finds afresh.
    void set_guids(Guid of_node, Guid of_port);

    // Faults of an HCA's port. Each makes its link train again, so that the subnet manager looks.
    /// The port keeps this LID whatever a manager sets, until this is called with none.
    void stick_lid(unsigned number, std::optional<Lid> lid);
    /// As if the HCA's flash had been written with other GUIDs.
    void burn_guids(unsigned number, Guid of_node, Guid of_port);

    /// Physical ports are numbered from 1. A switch also has a port 0, with no cable, for itself.
    [[nodiscard]] unsigned port_count() const { return first_port_ + ports_.size() - 1; }
    [[nodiscard]] bool has_port(unsigned number) const {
        return number >= 1 && number <= port_count();
    }
    [[nodiscard]] link::Port& port(unsigned number) const { return ports_[number - first_port_]; }
    /// The number of the first Active port, or 0 if there is none.
    [[nodiscard]] unsigned first_active_port() const;
    /// The end port that is reached through a physical port.
    [[nodiscard]] EndPort& end_port(unsigned number) {
        return end_ports_[is_switch() ? 0 : number - 1];
    }
    [[nodiscard]] Traps& traps() { return traps_; }

    /// Without power a node's links are down, and it loses its configuration.
    void set_power(bool on) { power_changed(has_power_ = on); }
    [[nodiscard]] bool has_power() const { return has_power_; }

    /// Has the node receive its own packet, once the caller has returned.
    void loop_back(unsigned port, link::PacketPtr packet);
    /// Sends a packet from this node's agents to its destination LID, as from the given port.
    virtual void originate(unsigned port, link::PacketPtr packet);
    void state_changed(link::Port& port, link::PortState previous) final;
    void integrity_lost(link::Port& port) override { traps_.link_integrity_lost(port.number()); }
    void sent_traced(link::Port& port, link::Packet& packet) final;
    virtual void changed(unsigned /*port*/, Change /*what*/) {}
    /// A Get of the port's PortInfo has been answered. A manager discovers nothing by a Set.
    virtual void port_was_read(unsigned /*port*/) {}
    /// Answers for the attributes that only this kind of node has.
    virtual wire::MadStatus own_attribute(Request /*request*/) {
        return wire::MadStatus::unsupported;
    }

    NodeObserver* observer = nullptr;
    uint32_t index = 0; ///< its place in its fabric, by which the observer knows it
    /// Whether the node's subnet manager knows no speed above HDR; see local_manager.hpp.
    bool manager_stops_at_hdr = false;

  protected:
    virtual void port_changed(link::Port& port, link::PortState previous) = 0;
    virtual void power_changed(bool on) = 0;
    /// Forgets all that the subnet manager and the host have set.
    void reset_end_port(unsigned number);

  private:
    void receive_looped();

    link::Scheduler& scheduler_;
    wire::NodeType type_;
    Identity identity_;
    unsigned first_port_ = is_switch() ? 0 : 1;
    mutable std::vector<link::Port> ports_;
    std::vector<EndPort> end_ports_;
    bool has_power_ = true;
    Traps traps_{*this};
    std::vector<std::pair<unsigned, link::PacketPtr>> looped_;
    link::Task looper_{[this] { receive_looped(); }};
};

} // namespace weft::management
