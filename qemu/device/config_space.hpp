// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The PCI configuration space of an HCA: a PCI Express endpoint with three BARs, MSI-X, FLR and
// power management. A physical function may have SR-IOV too.
#pragma once

#include "hca/function.hpp"

#include <array>
#include <cstdint>
#include <span>
#include <weft/registers.h>

namespace weft::device {

/// Zero for a BAR that the HCA does not have.
uint64_t bar_size(unsigned bar);

class ConfigSpace {
  public:
    static constexpr size_t size = 4096;

    explicit ConfigSpace(const hca::Function& function);

    // The caller ensures that an access lies within `size` bytes.
    void read(size_t offset, std::span<std::byte> out) const;
    /// Returns whether the write resets the function: by FLR, or by waking it from D3hot.
    [[nodiscard]] bool write(size_t offset, std::span<const std::byte> data);

    [[nodiscard]] bool is_bus_master() const;
    /// Whether the function is in the power state D3hot.
    [[nodiscard]] bool is_asleep() const;
    /// How many VFs are enabled.
    [[nodiscard]] unsigned vf_count() const;

  private:
    template <class T> void define(size_t offset, T value, T writable = 0);
    [[nodiscard]] uint16_t word_at(size_t offset) const;
    void define_bars(size_t first);
    void define_power_management();
    void define_sriov(uint16_t total);

    std::array<std::byte, size> values_{};
    std::array<std::byte, size> writable_{};
};

} // namespace weft::device
