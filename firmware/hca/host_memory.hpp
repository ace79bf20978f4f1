// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The host's memory as the HCA sees it: ranges of bus addresses.
//
// Software on the host changes this memory whenever it likes, and is not trusted. So whatever is to
// be checked is copied out first, and flags that both sides use go through the helpers here.
#pragma once

#include "hca/indirect_memory.hpp"

#include <atomic>
#include <bit>
#include <cstdint>
#include <cstring>
#include <map>
#include <span>

namespace weft::hca {

static_assert(std::endian::native == std::endian::little,
              "the contract's __le fields are used as they are");

template <class T> T load_acquire(T& shared) {
    return std::atomic_ref{shared}.load(std::memory_order_acquire);
}

template <class T> void store_release(T& shared, std::type_identity_t<T> value) {
    std::atomic_ref{shared}.store(value, std::memory_order_release);
}

/// Keeps a store before a later load, which x86 would otherwise reorder.
inline void full_fence() { std::atomic_thread_fence(std::memory_order_seq_cst); }

/// Copies bytes out, and stops the compiler from reading the originals again in their place.
inline void snapshot(void* to, const std::byte* from, size_t size) {
    std::memcpy(to, from, size);
    std::atomic_signal_fence(std::memory_order_seq_cst);
}

class HostMemory {
  public:
    static constexpr uint64_t page_size = 4096;

    /// Where bytes are: in the host's RAM, in another PCIe device, or in the HCA itself.
    enum class Place : uint8_t { ram, peer, own };

    struct Range {
        uint64_t address = 0;
        std::span<std::byte> bytes;
        bool writable = false;
        Place place = Place::ram;
    };

    /// Refuses a range that is not whole pages or that overlaps another.
    bool map(Range range);
    /// Removes the ranges that lie within these bounds. Refuses to split one.
    bool unmap(uint64_t address, uint64_t last);
    /// A region whose first byte is at `address` is in `memory`, which must outlive its key. Null
    /// removes the entry.
    void set_indirect(uint64_t address, IndirectMemory* memory);
    [[nodiscard]] IndirectMemory* indirect_at(uint64_t address) const;
    /// PCI's bus master enable. While it is off, every access fails.
    void set_enabled(bool enabled);

    /// Invalidates every cached translation.
    void invalidate();

    /// Changes whenever pointers that find() gave out may have become invalid.
    [[nodiscard]] uint64_t epoch() const { return epoch_; }

    /// From `address` to the end of its range; empty if nothing is there.
    Range find(uint64_t address) {
        if (address - recent_.address >= recent_.bytes.size() && !search(address)) {
            return {};
        }
        return {address, recent_.bytes.subspan(address - recent_.address), recent_.writable,
                recent_.place};
    }

    /// Null unless `count` aligned, contiguous objects are there.
    template <class T> T* object(uint64_t address, size_t count = 1) {
        const Range range = find(address);
        const bool fits = address % alignof(T) == 0 && range.bytes.size() / sizeof(T) >= count;
        return fits && (range.writable || std::is_const_v<T>)
                   ? reinterpret_cast<T*>(range.bytes.data())
                   : nullptr;
    }

  private:
    bool search(uint64_t address);

    std::map<uint64_t, Range> ranges_; ///< by the last address of each
    std::map<uint64_t, IndirectMemory*> indirect_;
    Range recent_;
    uint64_t epoch_ = 1;
    bool enabled_ = true;
};

} // namespace weft::hca
