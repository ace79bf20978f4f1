// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A router. Each of its ports is an end port in a different subnet, with a LID from that subnet's
// manager. It forwards by the GRH's destination GID, and gives the packet a new LRH.
#pragma once

#include "switch/path_cache.hpp"

#include <deque>

namespace weft::switching {

class Router final : public management::Node {
  public:
    Router(link::Scheduler& scheduler, management::Identity identity, unsigned ports,
           link::Rates rates);

    /// Static routes: the port for each prefix that is not attached. They survive power-off.
    std::map<uint64_t, unsigned> routes;

    void receive(link::Port& input, link::PacketPtr& packet) override;
    void changed(unsigned port, management::Change what) override;

  private:
    void power_changed(bool on) override;
    void port_changed(link::Port& port, link::PortState previous) override;

    void manage(link::Port& input, link::PacketPtr& packet);
    void forward(link::Port& input, link::PacketPtr& packet);
    /// The output port for a subnet prefix, or 0 if there is no route.
    [[nodiscard]] unsigned port_for(uint64_t prefix);
    void emit(unsigned output, link::PacketPtr packet, unsigned input, PathCache::Path path);

    std::deque<PathCache> paths_; ///< by port, from 1
};

} // namespace weft::switching
