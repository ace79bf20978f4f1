// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What a lab consists of: the user's wishes, checked and with the defaults filled in.
#pragma once

#include "lab/image.hpp"

namespace weft::lab {

/// As the user gave them.
struct Wishes {
    std::string topology = "star:2";
    Arguments vms;
    std::string subnet_manager;
    Arguments shares;
    std::string memory = "1G";
    unsigned cpus = 1;
    Arguments kernels;
    Arguments packages;
    Arguments setup_scripts;
    Arguments disks;
    Arguments qemu_arguments;
    std::string accelerator = "tcg";
};

struct Guest {
    std::string name;
    unsigned number =
        0; ///< its place among the topology's hosts, from 1; its addresses end in this
    std::string kernel = "stable";
    std::vector<size_t> adapters; ///< indexes in the topology
    std::vector<Path> disks;
};

struct Share {
    Path folder;
    bool read_only = false;
};

struct Plan {
    std::string topology;
    std::vector<Guest> guests;
    std::string subnet_manager; ///< a guest's name, or empty
    std::vector<Share> shares;  ///< outer folders before those inside them
    uint64_t memory_mib = 0;
    unsigned cpus = 1;
    Arguments qemu_arguments;
    std::string accelerator;
    Arguments packages;
    Arguments setup_scripts;
    // Left for prepare_host() to fill in, since building them takes minutes.
    Image image;
    Path system_disk;

    /// Throws a Failure that names what is wrong.
    static Plan from(const Wishes& wishes);

    [[nodiscard]] std::string serialize() const;
    static Plan deserialize(const std::string& bytes);

    /// By its name, or its HCA's description or GUID. Throws if there is no such guest.
    [[nodiscard]] const Guest& guest(const std::string& node) const;
    [[nodiscard]] bool is_shared(const Path& path) const;
};

} // namespace weft::lab
