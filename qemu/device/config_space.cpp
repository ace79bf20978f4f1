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
constexpr uint8_t power = 0x90;
constexpr uint16_t sriov = PCI_CFG_SPACE_SIZE;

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

void ConfigSpace::define_bars(size_t first) {
    for (const unsigned bar : {WEFT_BAR_REGISTERS, WEFT_BAR_DOORBELLS, WEFT_BAR_WAKE}) {
        define<uint64_t>(first + (size_t{4} * bar), PCI_BASE_ADDRESS_MEM_TYPE_64,
                         ~(bar_size(bar) - 1));
    }
}

void ConfigSpace::define_power_management() {
    define<uint8_t>(msix + PCI_CAP_LIST_NEXT, power);
    define<uint16_t>(power, PCI_CAP_ID_PM);
    define<uint16_t>(power + PCI_PM_PMC, 3); // the version; it has only D0 and D3hot
    define<uint16_t>(power + PCI_PM_CTRL, 0, PCI_PM_CTRL_STATE_MASK);
}

/// The VFs are functions 1 and on, each a QEMU device of its own.
void ConfigSpace::define_sriov(uint16_t total) {
    constexpr uint32_t pages_of_4_to_64_kib = 0x1f;
    define<uint32_t>(sriov, PCI_EXT_CAP_ID_SRIOV | 1 << 16);
    define<uint16_t>(sriov + PCI_SRIOV_CTRL, 0, PCI_SRIOV_CTRL_VFE | PCI_SRIOV_CTRL_MSE);
    define(sriov + PCI_SRIOV_INITIAL_VF, total);
    define(sriov + PCI_SRIOV_TOTAL_VF, total);
    define<uint16_t>(sriov + PCI_SRIOV_NUM_VF, 0, UINT16_MAX);
    define<uint16_t>(sriov + PCI_SRIOV_VF_OFFSET, 1);
    define<uint16_t>(sriov + PCI_SRIOV_VF_STRIDE, 1);
    define<uint16_t>(sriov + PCI_SRIOV_VF_DID, WEFT_PCI_DEVICE_VF);
    define(sriov + PCI_SRIOV_SUP_PGSIZE, pages_of_4_to_64_kib);
    define<uint32_t>(sriov + PCI_SRIOV_SYS_PGSIZE, 1, pages_of_4_to_64_kib);
    define_bars(sriov + PCI_SRIOV_BAR);
    // Each VF's registers must have a page to themselves.
    define<uint64_t>(sriov + PCI_SRIOV_BAR, PCI_BASE_ADDRESS_MEM_TYPE_64, ~uint64_t{0xffff});
}

ConfigSpace::ConfigSpace(const hca::Function& function) {
    const bool is_virtual = function.adapter.virtual_of != nullptr;
    const uint16_t device = is_virtual ? WEFT_PCI_DEVICE_VF : WEFT_PCI_DEVICE;
    // A scan of the bus must not find a VF: its PF says that it is there, and what it is.
    const bool is_hidden = function.seat != hca::Seat::alone;
    define<uint16_t>(PCI_VENDOR_ID, is_hidden ? UINT16_MAX : WEFT_PCI_VENDOR);
    define<uint16_t>(PCI_DEVICE_ID, is_hidden ? UINT16_MAX : device);
    define<uint16_t>(PCI_SUBSYSTEM_VENDOR_ID, WEFT_PCI_VENDOR);
    define(PCI_SUBSYSTEM_ID, device);
    define<uint16_t>(PCI_COMMAND, 0,
                     PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER | PCI_COMMAND_PARITY |
                         PCI_COMMAND_SERR | PCI_COMMAND_INTX_DISABLE);
    define<uint16_t>(PCI_STATUS, PCI_STATUS_CAP_LIST);
    define<uint32_t>(PCI_CLASS_REVISION, infiniband_class << 8 | WEFT_VERSION_MAJOR);
    define<uint8_t>(PCI_CACHE_LINE_SIZE, 0, UINT8_MAX);
    define_bars(PCI_BASE_ADDRESS_0);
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

    if (!is_virtual) {
        define_power_management();
    }
    if (function.adapter.sriov) {
        define_sriov(function.adapter.sriov->total());
    }
}

/// QEMU hides SR-IOV from its guests. But it learns of the extended capabilities in one long read,
/// and if that shows none, it passes all the guest's reads of them on.
void ConfigSpace::read(size_t offset, std::span<std::byte> out) const {
    std::ranges::copy(std::span{values_}.subspan(offset, out.size()), out.begin());
    if (offset == 0 && out.size() > sriov) {
        std::ranges::fill(out.subspan(sriov), std::byte{0});
    }
}

bool ConfigSpace::write(size_t offset, std::span<const std::byte> data) {
    const bool was_asleep = is_asleep();
    bool reset = false;
    for (const std::byte byte : data) {
        values_[offset] = (values_[offset] & ~writable_[offset]) | (byte & writable_[offset]);
        reset |= offset == express + PCI_EXP_DEVCTL + 1 &&
                 (std::to_integer<unsigned>(byte) << 8 & PCI_EXP_DEVCTL_BCR_FLR) != 0;
        ++offset;
    }
    return reset || (was_asleep && !is_asleep());
}

uint16_t ConfigSpace::word_at(size_t offset) const {
    uint16_t word = 0;
    std::memcpy(&word, &values_[offset], sizeof word);
    return word;
}

bool ConfigSpace::is_bus_master() const { return (word_at(PCI_COMMAND) & PCI_COMMAND_MASTER) != 0; }

bool ConfigSpace::is_asleep() const {
    return (word_at(power + PCI_PM_CTRL) & PCI_PM_CTRL_STATE_MASK) == PCI_PM_CTRL_STATE_MASK;
}

unsigned ConfigSpace::vf_count() const {
    return (word_at(sriov + PCI_SRIOV_CTRL) & PCI_SRIOV_CTRL_VFE) != 0
               ? word_at(sriov + PCI_SRIOV_NUM_VF)
               : 0;
}

} // namespace weft::device
