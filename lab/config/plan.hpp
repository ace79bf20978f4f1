// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What a lab consists of: the user's wishes, checked and with the defaults filled in.
#pragma once

#include "config/source.hpp"
#include "machine/image.hpp"

namespace weft::lab {

struct Guest {
    std::string name;
    /// Its place among the topology's hosts, from 1; its addresses end in this.
    unsigned number = 0;
    std::string kernel = "stable"; ///< as Image::outfit() takes it
    BootFiles outfit;              ///< left for prepare_host()
    bool has_debugger = false;
    std::vector<uint32_t> adapters; ///< indexes in the topology
    uint64_t ipoib_guid = 0;        ///< of the port that has its addresses; 0 if it has none
    Mac ethernet_mac{};             ///< the same, on the fabric's Ethernet
    std::vector<uint32_t> nics;     ///< the index of an ordinary NIC, in place of any HCA
    uint32_t rank = 0;              ///< that runs it
    std::vector<Path> disks;
};

struct Share {
    Path folder;
    bool read_only = false;
};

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
    size_t nodes = 0;
    std::vector<Guest> guests;
    std::vector<Guest> served; ///< whose VMs the user runs
    ManagerPlan manager;
    std::vector<ManagerPlan> other_managers; ///< a native one for each further subnet
    /// The node and port of every manager, whichever rank runs it.
    std::vector<std::pair<uint32_t, unsigned>> manager_ports;
    bool is_managed = false;
    std::string gateway; ///< the guest that routes IP between InfiniBand and Ethernet
    uint32_t rank = 0;
    uint32_t ranks = 1;
    std::vector<Guest> far_guests; ///< that other ranks run
    uint16_t adaptive_sls = 0;     ///< a mask
    std::vector<Share> shares;     ///< outer folders before those inside them
    uint64_t memory_mib = 0;
    unsigned cpus = 1;
    Arguments qemu_arguments;
    Arguments kernel_arguments;
    bool fails_on_warning = false;
    Path rdma_core; ///< a developer's, if any
    std::string acceleration;
    uint64_t accelerator_mib = 0; ///< of the peer device in each guest, if there is one
    bool has_iommu = false;
    Arguments packages;
    Arguments setup_scripts;
    // Left for prepare_host() to fill in, since building them takes minutes.
    Image image;
    Path system_disk;
    uint64_t tsc_khz = 0; ///< the host's
    Path packed_topology; ///< once the lab has its folder

    /// `wishes` beat the source's own. Throws what is wrong.
    static Plan from(const std::string& argument, const Source& source, LabOptions wishes);

    /// Leaves to the other ranks what is theirs, here and in the topology.
    void split(fabric::Topology& whole, uint32_t own_rank, uint32_t all_ranks);
    /// Those that it runs, the main one first.
    [[nodiscard]] std::vector<const ManagerPlan*> managers() const;
    [[nodiscard]] std::string serialize() const;
    static Plan deserialize(const std::string& bytes);

    /// By its name, or its HCA's description or GUID. Throws if there is no such guest.
    [[nodiscard]] const Guest& guest(const std::string& node) const;
    [[nodiscard]] bool is_shared(const Path& path) const;
};

} // namespace weft::lab
