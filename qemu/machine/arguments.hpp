// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The command lines of a lab's QEMUs. `folder` is always the lab's folder.
#pragma once

#include "machine/files.hpp"
#include "machine/image.hpp"
#include "topology/host.hpp"

namespace weft::qemu {

struct Share {
    Path folder;
    bool read_only = false;
};

/// The configuration that all guests of a lab share.
struct Hardware {
    uint64_t memory_mib = 0;
    unsigned cpus = 1;
    std::string acceleration;
    uint64_t accelerator_mib = 0; ///< the accelerator's memory; 0 for no accelerator
    bool has_iommu = false;
    std::vector<Share> shares; ///< outer folders before those inside them
    Arguments qemu_arguments;
    Arguments kernel_arguments;
    bool fails_on_warning = false;

    // These are filled in last, since building them takes minutes.
    Image image;
    Path system_disk;
    uint64_t tsc_khz = 0; ///< the host's TSC frequency

    [[nodiscard]] bool is_shared(const Path& path) const;
};

/// The VM of one host.
struct Guest {
    fabric::Host host;
    std::string kernel = "stable"; ///< as Image::boot_files() takes it
    BootFiles boot_files;
    bool has_debugger = false;
    std::vector<Path> disks;
};

// What any VM needs to be on the fabric.
unsigned possible_cpus(const Hardware& hardware);
Arguments processors_and_memory(const Hardware& hardware);
/// `sockets` is the lab's folder, as that QEMU sees it.
Arguments fabric_devices(const fabric::Host& host, const Path& sockets);

/// `all` are the guests on the same private Ethernet. The caller must pass QEMU three more
/// descriptors: 3 for the console log, 4 for the guest's messages, and 5, a socket, for QMP.
Arguments guest_command(const Path& folder, const Hardware& hardware, const Guest& guest,
                        std::span<const Guest> all);
/// Runs virtiofsd for one guest and one share. Its stdin is the socket that QEMU connects to.
Arguments file_server_command(const Image& image, const Share& share);

/// The guests' private Ethernet is made of Unix sockets. Two guests are connected directly. More
/// need a hub, which is one more QEMU, with no machine in it.
std::optional<Arguments> hub_command(const Path& folder, const Image& image,
                                     std::span<const Guest> all);

} // namespace weft::qemu
