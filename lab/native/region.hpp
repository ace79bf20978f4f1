// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A memory region in a process, which the HCA reads and writes by process_vm_readv() and
// process_vm_writev().
#pragma once

#include "link/packet.hpp"
#include "link/scheduler.hpp"
#include "native/pin.hpp"

namespace weft::native {

class Region;

/// Holds what has been read from processes until the packets that carry it have been delivered. A
/// system call costs as much as copying several packets, so within a message it reads ahead and
/// writes behind.
class Staging {
  public:
    explicit Staging(link::Scheduler& scheduler) : scheduler_(scheduler) {}

    bool read(const Region& region, uint64_t offset, uint32_t size, hca::Run run,
              wire::Payload& payload);
    bool write(Region& region, uint64_t offset, hca::Piece piece);

  private:
    /// Small enough to stay in the CPU's cache between the read and the write.
    static constexpr size_t widest_window = 256 << 10;
    static constexpr size_t longest_read = link::longest_train * wire::Payload::capacity;

    static constexpr size_t buffer_size = (2 * widest_window) + longest_read;

    bool fill(const Region& region, uint64_t offset, size_t least, size_t most, bool may_overwrite);

    [[nodiscard]] std::span<const std::byte> find_in_buffer(hca::Piece piece) const;
    void land(bool ends_message);

    link::Scheduler& scheduler_;
    std::vector<std::byte> buffer_;
    size_t used_ = 0;
    const void* lender_ = nullptr; ///< the adapter whose packets refer to the buffer
    // What has been read ahead, and not yet taken.
    const Region* region_ = nullptr;
    uint64_t offset_ = 0;
    std::span<const std::byte> ahead_;
    size_t window_ = longest_read;

    // What is yet to be written. No region ends during a turn.
    Region* target_ = nullptr;
    uint64_t target_offset_ = 0;
    std::span<const std::byte> behind_;
    link::Task landing_{[this] { land(false); }};
};

class Region final : public hca::IndirectMemory {
  public:
    /// A region that is paged on demand follows its addresses, and so has no Pin.
    Region(Staging& staging, const void* adapter, std::shared_ptr<Process> process, Range range,
           bool is_on_demand);

    [[nodiscard]] Range range() const { return range_; }
    [[nodiscard]] bool is_on_demand() const { return !pin_; }
    /// Whether its addresses, in that process, still lead to its pages.
    [[nodiscard]] bool is_in_place(const Process& process) const {
        return &process == process_.get() && (!pin_ || pin_->is_in_place());
    }

    bool read(uint64_t offset, uint32_t size, hca::Run run, wire::Payload& payload) override {
        return staging_.read(*this, offset, size, run, payload);
    }

    bool write(uint64_t offset, hca::Piece piece) override {
        return staging_.write(*this, offset, piece);
    }

  private:
    friend Staging;

    [[nodiscard]] bool write_now(uint64_t offset, hca::Piece piece) const;

    template <class Copy>
    [[nodiscard]] bool for_each_part(uint64_t offset, uint64_t size, Copy copy) const {
        return pin_ ? pin_->for_each_part(skipped_ + offset, size, copy)
                    : copy(range_.start + offset, 0, size);
    }

    Staging& staging_;
    const void* adapter_;
    std::shared_ptr<Process> process_;
    Range range_;
    uint64_t skipped_ = range_.start % page_size(); ///< of the first page
    std::optional<Pin> pin_;
    bool has_lost_bytes_ = false; ///< of a write that was put off. Every write then fails
};

} // namespace weft::native
