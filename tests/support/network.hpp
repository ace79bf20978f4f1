// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A fixture: any topology in virtual time, brought up by the least of subnet managers. Node N has
// the LID N + 1, and routes are the shortest, by the lowest port.
#pragma once

#include "hosts/traffic.hpp"
#include "network/fabric.hpp"
#include "support/driver.hpp"
#include "support/smps.hpp"
#include "topology/generators.hpp"

#include <list>

namespace weft::test {

using namespace std::chrono_literals;

class Network {
  public:
    using PortId = fabric::PortId;

    /// Shards get their threads in every turn, however little they have to do.
    explicit Network(const std::string& generator, uint32_t shards = 1)
        : Network(fabric::generate(generator), shards) {}
    explicit Network(fabric::Topology topology, uint32_t shards = 1);

    [[nodiscard]] uint32_t index(const std::string& name) const {
        return fabric.topology().find(name).front();
    }
    [[nodiscard]] management::Node& node(const std::string& name) const {
        return fabric.node(index(name));
    }
    [[nodiscard]] Lid lid(const std::string& name) const {
        return static_cast<Lid>(index(name) + 1);
    }
    [[nodiscard]] PortId end(const std::string& name) const {
        return fabric.topology().find_port(name);
    }
    [[nodiscard]] link::Port& port(const std::string& name) const { return fabric.port(end(name)); }
    /// The sum over all ports.
    [[nodiscard]] uint64_t total(link::Counter counter) const;

    /// Gives out LIDs, routes over the links that are up, and makes those active.
    void sweep() const;
    /// Its port needs a sweep afterwards.
    Driver& add_driver(const std::string& host, size_t memory) {
        return drivers.emplace_back(fabric.adapter(index(host)), memory);
    }

    void route(const std::string& at, const std::string& to, unsigned port) const;
    /// Of a host's port, or of a switch's.
    void set_pkeys(const std::string& port, std::initializer_list<uint16_t> pkeys) const;
    /// On every switch and each of its ports.
    void set_lifetimes(link::Lifetimes lifetimes) const;

    /// Returns the job.
    unsigned send(const std::vector<std::pair<std::string, std::string>>& pairs,
                  hosts::Traffic::Request request = {});
    /// It ends early after that many turns.
    void run(link::Time duration, unsigned turns = UINT_MAX);

    fabric::Fabric fabric;
    hosts::Traffic traffic{fabric};
    std::list<Driver> drivers;
    link::Time now{};

  private:
    void route_to(uint32_t destination) const;
    void set_switch_info(uint32_t at, uint8_t lifetime) const;
    void set_route(uint32_t at, Lid lid, unsigned port) const;
};

/// Four switches in a ring, whose tables all send clockwise, with nodeK on switchK.
void route_clockwise(const Network& ring);

/// An Ethernet switch with a weft HCA and an ordinary NIC.
fabric::Topology hca_beside_nic();

} // namespace weft::test
