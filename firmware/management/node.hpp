// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What HCAs and switches have in common: an identity, ports, and the agents that let the subnet
// manager and monitoring tools look at them.
#pragma once

#include "link/port.hpp"
#include "management/end_port.hpp"
#include "management/traps.hpp"
#include "wire/mad.hpp"

#include <string>
#include <vector>

namespace weft::management {

struct Identity {
    Guid guid{};
    Guid system_guid{};
    std::string description; ///< at most 64 bytes of anybody's text
    uint32_t vendor_id = 0;
    uint16_t device_id = 0;
};

/// What the subnet manager has just changed about an end port.
enum class Change : uint8_t { lid, pkeys, gids, manager, reregister };

/// A get or a set that has reached its node. The response is built in place.
struct Request {
    wire::Mad& mad;
    unsigned arrival; ///< the port that it came in by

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

    /// Physical ports are numbered from 1.
    [[nodiscard]] unsigned port_count() const { return static_cast<unsigned>(ports_.size()); }
    [[nodiscard]] bool has_port(unsigned number) const {
        return number >= 1 && number <= port_count();
    }
    [[nodiscard]] link::Port& port(unsigned number) const { return *ports_[number - 1]; }
    /// The end port that is reached through a physical port.
    [[nodiscard]] EndPort& end_port(unsigned number) {
        return end_ports_[is_switch() ? 0 : number - 1];
    }
    [[nodiscard]] Traps& traps() { return traps_; }

    /// Sends a packet from this node's agents to its destination LID, as from the given port.
    virtual void originate(unsigned port, link::PacketPtr packet) = 0;
    virtual void changed(unsigned /*port*/, Change /*what*/) {}
    /// Answers for the attributes that only this kind of node has.
    virtual wire::MadStatus own_attribute(Request /*request*/) {
        return wire::MadStatus::unsupported;
    }

  protected:
    /// Forgets all that the subnet manager and the host have set.
    void reset_end_port(unsigned number);

  private:
    link::Scheduler& scheduler_;
    wire::NodeType type_;
    Identity identity_;
    std::vector<std::unique_ptr<link::Port>> ports_;
    std::vector<EndPort> end_ports_;
    Traps traps_{*this};
};

} // namespace weft::management
