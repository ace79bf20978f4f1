// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The PCI configuration space of an HCA: a PCI Express endpoint with three BARs, MSI-X and FLR.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <weft/registers.h>

namespace weft::device {

struct PciId {
    uint16_t vendor = WEFT_PCI_VENDOR;
    uint16_t device = WEFT_PCI_DEVICE;
};

/// Zero for a BAR that the HCA does not have.
uint64_t bar_size(unsigned bar);

class ConfigSpace {
  public:
    static constexpr size_t size = 4096;

    explicit ConfigSpace(PciId id);

    // The caller ensures that an access lies within `size` bytes.
    void read(size_t offset, std::span<std::byte> out) const;
    /// Returns whether the write asked for a function-level reset.
    [[nodiscard]] bool write(size_t offset, std::span<const std::byte> data);

    [[nodiscard]] bool is_bus_master() const;

  private:
    template <class T> void define(size_t offset, T value, T writable = 0);

    std::array<std::byte, size> values_{};
    std::array<std::byte, size> writable_{};
};

} // namespace weft::device
