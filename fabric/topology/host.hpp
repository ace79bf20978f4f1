// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A host: a machine with adapters on the fabric, and whatever runs its programs.
#pragma once

#include "topology/topology.hpp"

namespace weft::fabric {

struct Host {
    enum class Runtime : uint8_t {
        none,      ///< its HCAs answer management, and can send generated traffic
        vm,        ///< a guest that the lab runs
        users_vm,  ///< one that the user runs, with "weft serve"
        native,    ///< processes of the real machine, in namespaces that the lab makes
        container, ///< the same, in a container that the user runs, with "weft serve"
    };

    struct Vf {
        uint32_t node = 0;
        uint32_t hca = 0;     ///< one of `adapters`
        bool is_lent = false; ///< it is another VM's adapter
    };

    std::string name;
    /// The host's position among the topology's hosts, from 1. Its IP addresses end in this number.
    unsigned number = 0;
    std::vector<uint32_t> adapters; ///< indexes in the topology
    bool has_plain_nic = false;     ///< its one adapter is an ordinary NIC, and no HCA
    Runtime runtime = Runtime::none;
    uint32_t rank = 0;       ///< the rank that runs the host, in a split lab
    uint64_t ipoib_guid = 0; ///< GUID of the port with the host's IPoIB addresses; 0 if none
    Mac ethernet_mac{};      ///< MAC of the port with its fabric Ethernet addresses; 0 if none
    std::vector<Vf> vfs;     ///< of its HCAs, in their order

    [[nodiscard]] bool is_native() const { return runtime >= Runtime::native; }
    [[nodiscard]] std::span<const uint32_t> hcas() const {
        return std::span{adapters}.first(has_plain_nic ? 0 : adapters.size());
    }
};

} // namespace weft::fabric
