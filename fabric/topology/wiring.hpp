// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What the generators share: they say which nodes to connect, and Wiring allocates the ports.
#pragma once

#include "topology/parse.hpp"
#include "topology/topology.hpp"

namespace weft::fabric {

class Wiring {
  public:
    /// Takes the options that every generator has.
    Wiring(Options& options, unsigned usual_hcas);

    [[nodiscard]] unsigned hcas() const { return hcas_; }
    [[nodiscard]] unsigned ports_of_host() const { return hcas_ * ports_; }

    /// Returns the first new switch's number. Switches and hosts are each numbered from 0. A switch
    /// grows beyond `ports` if it is given more cables.
    unsigned add_switches(size_t count, unsigned ports);
    /// Makes the switch's next cable use a port above `port`.
    void skip_to(unsigned number, unsigned port);
    void join(unsigned one, unsigned other);
    /// `port` counts through the host's HCAs, from 0.
    void attach(unsigned host, unsigned port, unsigned to_switch);
    void attach_all_ports(unsigned host, unsigned to_switch);
    void join_hosts(unsigned one, unsigned other, unsigned port);

    [[nodiscard]] Topology finish() const;

  private:
    struct Place {
        bool on_host;
        unsigned number;
        unsigned port;
    };
    struct Switch {
        unsigned ports;
        unsigned used = 0;
    };

    Place next_port(unsigned number);
    Place host_port(unsigned host, unsigned port);
    void add_cable(Place a, Place b);

    Options& options_;
    unsigned hcas_;
    unsigned ports_;
    link::Rates rates_;
    LinkLayer link_;
    unsigned hosts_ = 0;
    std::vector<Switch> switches_;
    std::vector<std::pair<Place, Place>> cables_;
};

} // namespace weft::fabric
