// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What a lab consists of: the user's options, checked and with the defaults filled in.
#pragma once

#include "config/source.hpp"
#include "daemon/fabric_plan.hpp"
#include "machine/arguments.hpp"

namespace weft::lab {

/// Where an OpenSM runs.
struct ManagerPlan {
    enum Kind : uint8_t { none, in_guest, native };

    Kind kind = none;
    std::string guest;
    /// Its port. With no manager, the one that a native manager would have.
    uint32_t node = 0;
    unsigned port = 0;
    std::string node_name;
    uint64_t port_guid = 0;
    unsigned lmc = 0; ///< as the topology's ports have
    Path config;      ///< the user's folder, if any
    Path program;     ///< the user's own OpenSM, if any

    // Where routers join subnets.
    uint64_t prefix = 0;
    std::string prefix_routes; ///< as OpenSM's file has them
    /// Tells its files from those of the lab's main manager, for which it is empty.
    std::string suffix;
};

struct Plan {
    std::string topology; ///< as it was given
    Purpose purpose{};
    size_t nodes = 0;

    std::vector<fabric::Host> hosts; ///< those that have a runtime, whichever rank runs them
    std::vector<qemu::Guest> guests; ///< the VMs that this rank runs
    qemu::Hardware hardware;
    std::string gateway; ///< the guest that routes IP between InfiniBand and Ethernet
    Path rdma_core;      ///< a developer's, if any
    Arguments packages;
    Arguments setup_scripts;
    bool keeps_cores = false;

    ManagerPlan manager;
    std::vector<ManagerPlan> other_managers;   ///< a native one for each further subnet
    std::vector<fabric::PortId> manager_ports; ///< of every manager, whichever rank runs it
    bool is_managed = false;
    uint16_t adaptive_sls = 0; ///< a mask

    uint32_t rank = 0;
    uint32_t ranks = 1;

    /// `options` beat the source's own. Throws what is wrong.
    static Plan from(const std::string& argument, const Source& source, LabOptions options,
                     Purpose purpose = Purpose::guests);

    /// Leaves to the other ranks what is theirs, here and in the topology.
    void split(fabric::Topology& whole, uint32_t own_rank, uint32_t all_ranks);

    /// Those that it runs, the main one first.
    [[nodiscard]] std::vector<const ManagerPlan*> managers() const;
    /// Its part that the fabric needs.
    [[nodiscard]] daemon::FabricPlan for_fabric(const fabric::Topology& whole) const;
};

} // namespace weft::lab
