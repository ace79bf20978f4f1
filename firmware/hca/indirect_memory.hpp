// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Registered memory that the HCA has no pointer to, and reaches only by having it copied: that of a
// process on a native host.
#pragma once

#include "wire/payload.hpp"

namespace weft::hca {

/// Part of a packet's payload on its way to memory.
struct Piece {
    const wire::Payload& payload;
    uint32_t offset;
    uint32_t size;
    /// Programs poll the end of a message, so its last word is stored last, and without tearing.
    bool ends_message;
    /// The message goes on in the same region, so the next piece can report this one's failure.
    bool is_continued = false;
};

/// Where a read lies in the contiguous bytes that its message takes from memory.
struct Run {
    uint32_t before = 0; ///< zero only for the first read, which must not come from a cache
    uint32_t after = 0;  ///< these may be read ahead
};

/// Offsets count from the region's first byte. Each function returns false if the memory is gone.
class IndirectMemory {
  public:
    virtual ~IndirectMemory() = default;

    /// Appends a reference to a copy of the bytes. Before that copy is overwritten, the packets
    /// that refer to it are settled.
    virtual bool read(uint64_t offset, uint32_t size, Run run, wire::Payload& payload) = 0;
    virtual bool write(uint64_t offset, Piece piece) = 0;
};

} // namespace weft::hca
