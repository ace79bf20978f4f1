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
    bool boots_cold = false; ///< and not from a template

    // These are filled in last, since building them takes minutes.
    Layer layer;          ///< "lab"
    uint64_t tsc_khz = 0; ///< the host's TSC frequency; 0 if it has no TSC

    [[nodiscard]] bool is_shared(const Path& path) const;
};

/// The VM of one host.
struct Guest {
    fabric::Host host;
    std::string kernel = "stable"; ///< as BootFiles::obtain() takes it
    Architecture architecture = native_architecture;
    Layer emulator; ///< the layer with its QEMU
    BootFiles boot_files;
    bool has_debugger = false;
    std::vector<Path> disks;
    /// Its cable to the lab's private Ethernet is the socket that is named after this guest.
    std::string cable;
    bool listens_on_cable = false;
};

// What any VM needs to be on the fabric.
constexpr const char* native_board = native_architecture == Architecture::amd64 ? "q35" : "virt";
unsigned possible_cpus(const Hardware& hardware);
Arguments processors_and_memory(const Hardware& hardware);
/// `sockets` is the lab's folder, as that QEMU sees it.
Arguments fabric_devices(const fabric::Host& host, const Path& sockets);
/// Makes QEMU refuse to save or migrate the VM, which would lose its HCAs. Writes a file in
/// `folder`.
Arguments save_blocker(const Path& folder);

/// Guests of the other architecture are always emulated.
bool uses_kvm(const Hardware& hardware, const Guest& guest);

/// The caller must pass QEMU more descriptors: 3
/// for the console log; 4, a socket, for the guest's messages; 5, a socket, for QMP; and if the
/// guest `is_restored`, 6 for its template's state.
Arguments guest_command(const Path& folder, const Hardware& hardware, const Guest& guest,
                        bool is_restored);
/// Bubblewrap's options, and the command, for the VM that is saved as this guest's template. It
/// takes the same descriptors.
std::pair<Arguments, Arguments> template_command(const Hardware& hardware, const Guest& guest);
/// Runs virtiofsd for one guest and one share. Its stdin is the socket that QEMU connects to.
Arguments file_server_command(const Layer& layer, const Share& share);

} // namespace weft::qemu
