// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The messages of the vfio-user protocol that a PCI device needs. Most bodies are the kernel's own
// VFIO structs; the others are here.
#pragma once

#include <cstdint>
#include <linux/vfio.h>

namespace weft::device::vfio_user {

enum class Command : uint16_t {
    version = 1,
    dma_map = 2,
    dma_unmap = 3,
    get_info = 4,
    get_region_info = 5,
    get_irq_info = 7,
    set_irqs = 8,
    region_read = 9,
    region_write = 10,
    reset = 13,
};

enum Flags : uint32_t { type_mask = 0xf, reply = 1, no_reply = 1 << 4, error = 1 << 5 };

struct Header {
    uint16_t id;
    Command command;
    uint32_t size; ///< in bytes, including this header
    uint32_t flags;
    uint32_t error;
};

/// JSON text follows.
struct Version {
    uint16_t major;
    uint16_t minor;
};

struct DmaMap {
    uint32_t argsz;
    uint32_t flags;
    uint64_t offset;
    uint64_t address;
    uint64_t size;
};

struct DmaUnmap {
    uint32_t argsz;
    uint32_t flags;
    uint64_t address;
    uint64_t size;
};

struct DeviceInfo {
    uint32_t argsz;
    uint32_t flags;
    uint32_t regions;
    uint32_t irqs;
};

/// The eventfds are passed with the message.
struct SetIrqs {
    uint32_t argsz;
    uint32_t flags;
    uint32_t index;
    uint32_t start;
    uint32_t count;
};

/// The data follows.
struct RegionAccess {
    uint64_t offset;
    uint32_t region;
    uint32_t count;
};

constexpr uint32_t max_data = 4096;
constexpr uint32_t max_message = sizeof(Header) + sizeof(RegionAccess) + max_data;

} // namespace weft::device::vfio_user
