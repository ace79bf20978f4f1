// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "device/pci_function.hpp"

#include <fcntl.h>
#include <linux/vfio.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

namespace weft::device {
namespace {

/// Sealed, because a client that shrank the file would make our own accesses fault.
posix::Fd make_doorbell_file() {
    posix::Fd file = posix::memory_file("weft-doorbells", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    posix::check(ftruncate(file.get(), static_cast<off_t>(bar_size(WEFT_BAR_DOORBELLS))),
                 "ftruncate");
    posix::check(fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW), "F_ADD_SEALS");
    return file;
}

bool is_within(uint32_t region, uint64_t offset, size_t size) {
    const uint64_t limit = PciFunction::region_size(region);
    return size != 0 && offset < limit && size <= limit - offset;
}

} // namespace

PciFunction::PciFunction(hca::Adapter& adapter, hca::Seat seat)
    : doorbell_file_(make_doorbell_file()),
      doorbells_(doorbell_file_, bar_size(WEFT_BAR_DOORBELLS), true), function_(adapter) {
    function_.seat = seat;
    function_.host.doorbell_pages = {
        reinterpret_cast<weft_doorbell_page*>(doorbells_.bytes().data()), hca::limits::contexts};
    function_.host.own_memory.map(
        {0, doorbells_.bytes().subspan(function_.host.doorbell_pages.size_bytes()), true,
         hca::HostMemory::Place::own});
    function_.host.interrupt = [this](unsigned vector) {
        if (vectors_[vector]) {
            eventfd_write(vectors_[vector].get(), 1);
        }
    };
    adapter.await_driver();
    reset();
}

void PciFunction::reset() {
    function_.reset();
    config_ = ConfigSpace{function_};
    function_.host.memory.set_enabled(false);
    update_vfs();
}

void PciFunction::update_vfs() const {
    if (function_.adapter.sriov) {
        function_.adapter.sriov->enable(config_.vf_count());
    }
}

/// Beside its PF, a VF has no slot of its own to be pulled out of.
bool PciFunction::is_present() const {
    return function_.adapter.has_power() || function_.seat != hca::Seat::alone;
}

void PciFunction::write_config(uint64_t offset, std::span<const std::byte> data) {
    const bool was_bus_master = config_.is_bus_master();
    const unsigned vfs = config_.vf_count();
    if (config_.write(offset, data)) {
        reset();
    } else if (config_.is_asleep()) {
        function_.reset();
    } else if (config_.is_bus_master() != was_bus_master) {
        function_.host.memory.set_enabled(config_.is_bus_master());
    } else if (config_.vf_count() < vfs) { // the settings outlast a reset, but not this
        function_.adapter.sriov->forget_settings();
    }
    update_vfs();
}

uint64_t PciFunction::region_size(uint32_t region) {
    return region == VFIO_PCI_CONFIG_REGION_INDEX ? ConfigSpace::size : bar_size(region);
}

bool PciFunction::read(uint32_t region, uint64_t offset, std::span<std::byte> out) {
    if (!is_within(region, offset, out.size())) {
        return false;
    }
    if (!is_present() && is_set_up_) { // all ones, like an empty slot
        std::ranges::fill(out, std::byte{0xff});
    } else if (region == VFIO_PCI_CONFIG_REGION_INDEX) {
        config_.read(offset, out);
    } else if (region == WEFT_BAR_DOORBELLS) {
        std::ranges::copy(doorbells_.bytes().subspan(offset, out.size()), out.begin());
    } else if (out.size() == 4 && offset % 4 == 0) {
        const uint32_t value = read_word(region, offset);
        std::memcpy(out.data(), &value, sizeof value);
    } else {
        std::ranges::fill(out, std::byte{0});
    }
    return true;
}

bool PciFunction::write(uint32_t region, uint64_t offset, std::span<const std::byte> data) {
    if (!is_within(region, offset, data.size())) {
        return false;
    }
    if (!is_present()) {
        return true;
    }
    if (region == VFIO_PCI_CONFIG_REGION_INDEX) {
        write_config(offset, data);
    } else if (region == WEFT_BAR_DOORBELLS) {
        std::ranges::copy(data, doorbells_.bytes().subspan(offset).begin());
    } else if (data.size() == 4 && offset % 4 == 0) {
        uint32_t value = 0;
        std::memcpy(&value, data.data(), sizeof value);
        write_word(region, offset, value);
    } // As on PCI, a write that the device does not decode is not an error; it just does nothing.
    return true;
}

uint32_t PciFunction::read_word(uint32_t region, uint64_t offset) {
    if (region == WEFT_BAR_REGISTERS) {
        return function_.read_register(static_cast<uint32_t>(offset));
    }
    const uint64_t verb = ((offset % sizeof(weft_doorbell_page)) - WEFT_WAKE_VERBS) / 4;
    return verb < WEFT_VERBS ? function_.adapter.errno_for(static_cast<weft_verb>(verb)) : 0;
}

void PciFunction::write_word(uint32_t region, uint64_t offset, uint32_t value) {
    if (region == WEFT_BAR_REGISTERS) {
        const bool was_enabled = function_.resources() != nullptr;
        function_.write_register(static_cast<uint32_t>(offset), value);
        // A driver rings for its first command only once it has written it. If we see none, then
        // QEMU has given us no file for the guest's memory, or a file that it maps privately.
        if (offset == WEFT_REG_CMDQ_DOORBELL && was_enabled && config_.is_bus_master() &&
            !function_.has_run_commands() && function_.adapter.fault_hook == nullptr &&
            on_unshared_memory) {
            std::exchange(on_unshared_memory, {})();
        }
    } else if (hca::Doorbells* doorbells = function_.doorbells();
               doorbells != nullptr && value == WEFT_WAKE_DOORBELL) {
        doorbells->wake(static_cast<uint32_t>(offset / sizeof(weft_doorbell_page)),
                        function_.adapter.scheduler().now());
    }
}

} // namespace weft::device
