// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// An HCA as one guest's PCI function: configuration space, BARs, interrupts and DMA. It exists
// while that guest's QEMU is connected. Destroying it destroys every object that the guest created.
#pragma once

#include "device/config_space.hpp"
#include "device/dma_maps.hpp"
#include "hca/function.hpp"

namespace weft::device {

class PciFunction {
  public:
    PciFunction(hca::Adapter& adapter, hca::Seat seat);
    ~PciFunction() { reset(); } // while guest memory is still mapped

    /// Regions are numbered as in VFIO: the BARs, then configuration space. Zero if there is none.
    [[nodiscard]] static uint64_t region_size(uint32_t region);
    /// The file behind the doorbell BAR, which the guest maps as plain memory.
    [[nodiscard]] const posix::Fd& doorbell_file() const { return doorbell_file_; }

    // Each returns false for an access that is out of bounds.
    bool read(uint32_t region, uint64_t offset, std::span<std::byte> out);
    bool write(uint32_t region, uint64_t offset, std::span<const std::byte> data);
    void reset();
    /// QEMU's first reset marks the end of its device set-up. Until then an unpowered HCA must not
    /// read as all ones, which would hang QEMU.
    void reset_with_machine() {
        is_set_up_ = true;
        reset();
    }

    [[nodiscard]] hca::Function& hca() { return function_; }
    [[nodiscard]] DmaMaps& dma() { return dma_; }
    /// An eventfd for each MSI-X vector.
    [[nodiscard]] std::span<posix::Fd> vectors() { return vectors_; }

    /// Called at most once, if the guest's memory turns out not to be shared with us.
    std::function<void()> on_unshared_memory;

  private:
    void write_config(uint64_t offset, std::span<const std::byte> data);
    void update_vfs() const;
    [[nodiscard]] bool is_present() const;
    uint32_t read_word(uint32_t region, uint64_t offset);
    void write_word(uint32_t region, uint64_t offset, uint32_t value);

    posix::Fd doorbell_file_;
    posix::Mapping doorbells_;
    std::array<posix::Fd, hca::limits::event_queues> vectors_;
    hca::Function function_;
    ConfigSpace config_{function_};
    DmaMaps dma_{function_.host.memory};
    bool is_set_up_ = false;
};

} // namespace weft::device
