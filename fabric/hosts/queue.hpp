// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Memory and queues for a driver that runs in the fabric. Its DMA addresses are plain pointers.
#pragma once

#include "hca/host_memory.hpp"

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <optional>
#include <weft/commands.h>

namespace weft::hosts {

/// Zeroed, page-aligned memory.
class Buffer {
  public:
    explicit Buffer(size_t size, size_t page_size = hca::HostMemory::page_size);

    [[nodiscard]] std::span<std::byte> bytes() const { return {start_.get(), size_}; }
    [[nodiscard]] uint64_t address() const { return reinterpret_cast<uintptr_t>(start_.get()); }

  private:
    size_t size_;
    std::unique_ptr<std::byte, decltype(&std::free)> start_;
};

/// The software side of a queue, in one page of whatever size it needs.
class Queue {
  public:
    Queue(uint8_t log_depth, uint8_t log_stride)
        : log_depth_(log_depth), log_stride_(log_stride), page_(1, size_t{1} << page_shift()) {}

    [[nodiscard]] const Buffer& page() const { return page_; }
    [[nodiscard]] weft_ring layout() const {
        return {.pages = {.root = page_.address(), .page_shift = page_shift()},
                .log_depth = log_depth_,
                .log_stride = log_stride_};
    }

    /// Posts an entry that consists of these segments, one after another.
    template <class... Segments> void post(const Segments&... segments) {
        std::byte* end = next();
        ((end = std::ranges::copy(as_bytes(std::span{&segments, 1}), end).out), ...);
        *next() = phase();
        ++index_;
    }

    template <class Entry> std::optional<Entry> poll() {
        if (*next() != phase()) {
            return std::nullopt;
        }
        Entry entry;
        std::memcpy(&entry, next(), sizeof entry);
        record().consumed = ++index_;
        return entry;
    }

    /// Requests a notification for the next entry.
    void arm() const { record().armed = 1; }

  private:
    [[nodiscard]] uint8_t page_shift() const {
        return std::max(log_depth_ + log_stride_ + 1, WEFT_MIN_PAGE_SHIFT);
    }
    [[nodiscard]] std::byte phase() const { return std::byte{weft_phase(index_, log_depth_)}; }
    [[nodiscard]] std::byte* next() const {
        return &page_.bytes()[index_ % (1U << log_depth_) << log_stride_];
    }
    [[nodiscard]] weft_queue_record& record() const {
        return reinterpret_cast<weft_queue_record&>(
            page_.bytes()[size_t{1} << (log_depth_ + log_stride_)]);
    }

    uint8_t log_depth_;
    uint8_t log_stride_;
    Buffer page_;
    uint32_t index_ = 0;
};

} // namespace weft::hosts
