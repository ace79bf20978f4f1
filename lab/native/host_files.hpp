// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The files that Linux would show for a native host's HCAs, in /sys and /dev/infiniband.
#pragma once

#include "kernel/host.hpp"
#include "native/tree.hpp"

namespace weft::native {

/// A device's minor number is one of these plus its index.
enum Minor : uint8_t { first_umad = 0, first_issm = 64, first_uverbs = 192, rdma_cm_minor = 255 };

constexpr uint32_t pci_device_id(const hca::Adapter& adapter) {
    return adapter.virtual_of != nullptr ? WEFT_PCI_DEVICE_VF : WEFT_PCI_DEVICE;
}

/// The InfiniBand ports, in the order of their umad devices and of their interfaces.
std::vector<kernel::Port*> infiniband_ports(kernel::Host& host);

std::string firmware_version();
std::string interface_name(const kernel::Host& host, const kernel::Port& port);

Tree host_files(kernel::Host& host);

/// It changes whenever host_files() may have, and costs far less.
size_t files_signature(kernel::Host& host);

} // namespace weft::native
