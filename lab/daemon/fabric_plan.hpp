// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What weft-fabric is started with, in a file that base/archive.hpp has packed.
#pragma once

#include "topology/topology.hpp"

namespace weft::daemon {

struct NativePlan {
    std::string name;
    std::vector<uint32_t> adapters;
};

/// A native host's own folder, within the lab's.
inline std::string host_folder(const std::string& name) { return "hosts/" + name; }

struct FabricPlan {
    std::vector<fabric::Topology::Node> nodes;
    std::vector<fabric::Topology::Cable> cables;
    uint32_t shards = 1;
    uint32_t rank = 0;
    uint32_t ranks = 1;
    /// The HCAs and NICs that QEMUs or native hosts drive, on any rank.
    std::vector<uint32_t> driven;
    uint16_t adaptive_sls = 0;
    std::optional<uint32_t> manager_node;      ///< the main OpenSM's node, on any rank
    std::vector<fabric::PortId> manager_ports; ///< of all the lab's OpenSMs, on any rank
    bool managers_stop_at_hdr = false;
    bool runs_hosts = false; ///< whether those QEMUs and native hosts are the lab's own
    std::vector<uint32_t> vfs_beside_pfs; ///< those of `driven` that are in their PFs' VMs
    std::vector<uint32_t> lent_vfs; ///< those that are in other VMs, while their PFs have one too
    std::vector<NativePlan> natives;
    std::vector<std::string> guests_on_lan; ///< unless two guests are cabled to each other
};

} // namespace weft::daemon
