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
    /// The manager's port. With no manager, the port that a native one would use.
    uint32_t node = 0;
    unsigned port = 0;
    std::string node_name;
    uint64_t port_guid = 0;
    unsigned lmc = 0;          ///< the highest LMC among the topology's ports
    bool has_full_mtu = false; ///< every cable carries 4 KiB
    Path config;               ///< the user's folder, if any
    Path program;              ///< the user's own OpenSM, if any

    // Set only if routers join this subnet to others.
    uint64_t prefix = 0;
    std::string prefix_routes; ///< in the format of OpenSM's prefix-routes.conf
    /// Added to this manager's file names; empty for the lab's main manager.
    std::string suffix;
};

struct Plan {
    struct User {
        std::string name;
        std::string home;
    };

    /// What all native hosts have in common.
    struct Natives {
        bool have_guests_root = false;
        User user;
        // These are filled in last, since building them takes minutes.
        Path initramfs;  ///< which has the preloaded library and the agent
        Path added_tree; ///< of --package and --setup
    };

    std::string topology; ///< the TOPOLOGY argument, as the user gave it
    Purpose purpose{};
    /// By name: those that were given, on the command line or in a lab file, with absolute paths.
    std::map<std::string, Arguments> options;
    daemon::SavedState state; ///< to bring about once the lab is ready
    size_t nodes = 0;

    std::vector<fabric::Host> hosts; ///< those that have a runtime, whichever rank runs them
    std::vector<qemu::Guest> guests; ///< the VMs that this rank runs
    qemu::Hardware hardware;
    Natives natives;
    std::string gateway; ///< the guest that routes IP between InfiniBand and Ethernet
    Path rdma_core;      ///< the --rdma-core source tree, if any
    Arguments packages;
    Arguments setup_scripts;
    bool keeps_cores = false;

    ManagerPlan manager;
    std::vector<ManagerPlan> other_managers;   ///< a native one for each further subnet
    std::vector<fabric::PortId> manager_ports; ///< of every manager, whichever rank runs it
    bool is_managed = false;
    uint16_t adaptive_sls = 0; ///< a mask

    std::optional<uint32_t> shards; ///< on each rank; split() fills in the default
    uint32_t rank = 0;
    uint32_t ranks = 1;
    std::vector<uint32_t> rank_of; ///< by node, if the fabric is divided

    /// `options` override those in `source`. Throws if an option is invalid.
    static Plan from(const std::string& argument, const Source& source, LabOptions options,
                     Purpose purpose = Purpose::guests);

    /// Places each node in a shard of a rank, and drops the guests and managers of other ranks.
    void split(fabric::Topology& whole, uint32_t own_rank, uint32_t all_ranks);

    /// Those that this rank has, containers too.
    [[nodiscard]] std::vector<fabric::Host> native_hosts() const;
    [[nodiscard]] bool has_natives() const {
        return std::ranges::any_of(hosts, &fabric::Host::is_native);
    }
    /// The VM that a node's name, description or GUID stands for. Throws if there is none.
    qemu::Guest& guest_of(const fabric::Topology& whole, const std::string& node);
    /// The managers that this rank runs, the main one first.
    [[nodiscard]] std::vector<const ManagerPlan*> managers() const;
    /// The part of the plan that weft-fabric needs.
    [[nodiscard]] daemon::FabricPlan for_fabric(const fabric::Topology& whole) const;
};

} // namespace weft::lab
