// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "device/config_space.hpp"

#include "hca/limits.hpp"

#include <algorithm>
#include <cstring>
#include <linux/pci_regs.h>

namespace weft::device {
namespace {

constexpr uint8_t express = 0x40; ///< where each capability starts
constexpr uint8_t msix = 0x80;

constexpr uint32_t infiniband_class = 0x020700;

/// Reports Gen5 x16, because software such as UCX caps its bandwidth estimate by the PCIe link.
constexpr uint16_t link_rate = PCI_EXP_LNKSTA_CLS_32_0GB | 16 << PCI_EXP_LNKSTA_NLW_SHIFT;

} // namespace

uint64_t bar_size(unsigned bar) {
    switch (bar) {
    case WEFT_BAR_REGISTERS:
        return WEFT_REGISTERS_SIZE;
    case WEFT_BAR_DOORBELLS:
        return (hca::limits::contexts * sizeof(weft_doorbell_page)) + hca::limits::own_memory;
    case WEFT_BAR_WAKE:
        return hca::limits::contexts * sizeof(weft_doorbell_page);
    default:
        return 0;
    }
}

template <class T> void ConfigSpace::define(size_t offset, T value, T writable) {
    std::memcpy(&values_[offset], &value, sizeof value);
    std::memcpy(&writable_[offset], &writable, sizeof writable);
}

ConfigSpace::ConfigSpace(PciId id) {
    define(PCI_VENDOR_ID, id.vendor);
    define(PCI_DEVICE_ID, id.device);
    define(PCI_SUBSYSTEM_VENDOR_ID, id.vendor);
    define(PCI_SUBSYSTEM_ID, id.device);
    define<uint16_t>(PCI_COMMAND, 0,
                     PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER | PCI_COMMAND_PARITY |
                         PCI_COMMAND_SERR | PCI_COMMAND_INTX_DISABLE);
    define<uint16_t>(PCI_STATUS, PCI_STATUS_CAP_LIST);
    define<uint32_t>(PCI_CLASS_REVISION, infiniband_class << 8 | WEFT_VERSION_MAJOR);
    define<uint8_t>(PCI_CACHE_LINE_SIZE, 0, UINT8_MAX);
    for (const unsigned bar : {WEFT_BAR_REGISTERS, WEFT_BAR_DOORBELLS, WEFT_BAR_WAKE}) {
        define<uint64_t>(PCI_BASE_ADDRESS_0 + (4 * bar), PCI_BASE_ADDRESS_MEM_TYPE_64,
                         ~(bar_size(bar) - 1));
    }
    define(PCI_CAPABILITY_LIST, express);

    define<uint16_t>(express, PCI_CAP_ID_EXP | msix << 8);
    define<uint16_t>(express + PCI_EXP_FLAGS, 2 | PCI_EXP_TYPE_ENDPOINT << 4);
    define<uint32_t>(express + PCI_EXP_DEVCAP,
                     PCI_EXP_DEVCAP_FLR | PCI_EXP_DEVCAP_RBER | 2 /* 512-byte payloads */);
    define<uint16_t>(express + PCI_EXP_DEVCTL, PCI_EXP_DEVCTL_READRQ_512B,
                     UINT16_MAX & ~PCI_EXP_DEVCTL_BCR_FLR);
    define<uint32_t>(express + PCI_EXP_LNKCAP, link_rate);
    define<uint16_t>(express + PCI_EXP_LNKCTL, 0, PCI_EXP_LNKCTL_CCC);
    define(express + PCI_EXP_LNKSTA, link_rate);
    define<uint32_t>(express + PCI_EXP_LNKCAP2,
                     (PCI_EXP_LNKCAP2_SLS_32_0GB << 1) - PCI_EXP_LNKCAP2_SLS_2_5GB);

    define<uint16_t>(msix, PCI_CAP_ID_MSIX);
    define<uint16_t>(msix + PCI_MSIX_FLAGS, hca::limits::event_queues - 1,
                     PCI_MSIX_FLAGS_ENABLE | PCI_MSIX_FLAGS_MASKALL);
    define<uint32_t>(msix + PCI_MSIX_TABLE, WEFT_REG_MSIX_TABLE | uint32_t{WEFT_BAR_REGISTERS});
    define<uint32_t>(msix + PCI_MSIX_PBA, WEFT_REG_MSIX_PBA | uint32_t{WEFT_BAR_REGISTERS});
}

void ConfigSpace::read(size_t offset, std::span<std::byte> out) const {
    std::ranges::copy(std::span{values_}.subspan(offset, out.size()), out.begin());
}

bool ConfigSpace::write(size_t offset, std::span<const std::byte> data) {
    bool reset = false;
    for (const std::byte byte : data) {
        values_[offset] = (values_[offset] & ~writable_[offset]) | (byte & writable_[offset]);
        reset |= offset == express + PCI_EXP_DEVCTL + 1 &&
                 (std::to_integer<unsigned>(byte) << 8 & PCI_EXP_DEVCTL_BCR_FLR) != 0;
        ++offset;
    }
    return reset;
}

bool ConfigSpace::is_bus_master() const {
    return (std::to_integer<unsigned>(values_[PCI_COMMAND]) & PCI_COMMAND_MASTER) != 0;
}

} // namespace weft::device
