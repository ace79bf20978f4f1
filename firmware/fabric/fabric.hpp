// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A topology brought to life: its HCAs and switches, cabled, under one scheduler.
#pragma once

#include "fabric/topology.hpp"
#include "hca/hca.hpp"

namespace weft::fabric {

class Fabric {
  public:
    explicit Fabric(Topology topology);
    Fabric(const Fabric&) = delete;
    Fabric& operator=(const Fabric&) = delete;
    ~Fabric();

    [[nodiscard]] const Topology& topology() const { return topology_; }
    [[nodiscard]] link::Scheduler& scheduler() { return scheduler_; }

    /// Nodes have the indexes that they have in the topology.
    [[nodiscard]] management::Node& node(size_t index) const { return *nodes_[index]; }
    [[nodiscard]] hca::Hca& adapter(size_t index) const {
        return dynamic_cast<hca::Hca&>(node(index));
    }
    [[nodiscard]] link::Port& port(Topology::End end) const {
        return node(end.node).port(end.port);
    }

  private:
    Topology topology_;
    link::Scheduler scheduler_;
    std::vector<std::unique_ptr<management::Node>> nodes_;
};

} // namespace weft::fabric
