// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A packet's payload. It starts as references into the sender's memory, so the only copy made is
// into the receiver's memory. A packet that must outlive those references takes its own copy.
// Simulated traffic is *blank*: it refers to a static buffer of zeros, which needs no copy.
#pragma once

#include "wire/ethernet.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <span>

namespace weft::wire {

class Payload {
  public:
    /// The largest payload of any packet except an opaque Ethernet frame.
    static constexpr uint32_t capacity = bytes(Mtu::b4096);

    /// Enough for a train's thirty pages, in sixteen scatter-gather entries that each cut two.
    static constexpr size_t most_fragments = 30 + (2 * 16);

    Payload() = default;
    /// Holds the payloads of several consecutive packets, and only ever as references.
    explicit Payload(uint32_t packets) : limit_(packets * capacity) {}

    [[nodiscard]] uint32_t size() const { return size_; }

    void clear() { size_ = count_ = 0; }

    /// Appends a reference. Returns false if the payload is full.
    bool borrow(std::span<const std::byte> bytes) {
        if (count_ == most_fragments || bytes.size() > limit_ - size_) {
            return false;
        }
        (count_ == 0 ? first_ : room_for_more()[count_ - 1]) = bytes;
        ++count_;
        size_ += static_cast<uint32_t>(bytes.size());
        return true;
    }

    bool borrow_blank(uint32_t size) {
        return size <= zeros.size() && borrow(std::span{zeros}.first(size));
    }
    [[nodiscard]] bool is_blank() const { return count_ == 1 && first_.data() == zeros.data(); }

    /// Replaces the references with a copy of what they refer to.
    void own() {
        if (count_ != 0 && !is_blank()) {
            edit();
        }
    }

    /// Returns the payload's own copy of its bytes, made if needed, for changing in place.
    std::span<std::byte> edit() {
        if (stored_ < size_) {
            stored_ = size_ <= capacity ? capacity : largest_frame;
            storage_ = std::make_unique_for_overwrite<std::byte[]>(stored_); // NOLINT(*-c-arrays)
        }
        const std::span copy{storage_.get(), size_};
        if (count_ != 0 && first_.data() != copy.data()) {
            read(0, copy);
            first_ = copy;
            count_ = 1;
        }
        return copy;
    }

    void assign(std::span<const std::byte> bytes) {
        clear();
        borrow(bytes);
        own();
    }

    /// Like edit(), but views the bytes as a Layout of the same size.
    template <class Layout> Layout& edit() { return *reinterpret_cast<Layout*>(edit().data()); }

    /// Refers to the bytes of `other`, for as long as they last.
    void borrow_all(const Payload& other) {
        first_ = other.first_;
        if (other.count_ > 1) {
            std::copy_n(other.more_->begin(), other.count_ - 1, room_for_more().begin());
        }
        count_ = other.count_;
        size_ = other.size_;
    }

    /// Moves the first `size` bytes to `to`, replacing what `to` held.
    void move_front(uint32_t size, Payload& to) {
        to.clear();
        while (to.size_ != size) {
            const size_t part = std::min<size_t>(first_.size(), size - to.size_);
            to.borrow(first_.first(part));
            first_ = first_.subspan(part);
            if (first_.empty() && --count_ != 0) {
                first_ = more_->front();
                std::shift_left(more_->begin(), more_->begin() + count_, 1);
            }
        }
        size_ -= size;
    }

    /// Points to `size` bytes at `offset`; null unless they all lie in the first fragment.
    [[nodiscard]] const std::byte* contiguous(size_t offset, size_t size) const {
        return offset + size <= first_.size() ? first_.data() + offset : nullptr;
    }

    /// Calls `visit` with each contiguous part of `size` bytes at `offset`. The caller keeps within
    /// size().
    template <class Visit> void for_each_part(size_t offset, size_t size, Visit visit) const {
        for (const Fragment* fragment = &first_; size != 0;
             fragment = fragment == &first_ ? more() : fragment + 1) {
            if (offset >= fragment->size()) {
                offset -= fragment->size();
                continue;
            }
            const size_t length = std::min(fragment->size() - offset, size);
            visit(fragment->subspan(offset, length));
            size -= length;
            offset = 0;
        }
    }

    /// Fills `out` from `offset` on. The caller keeps within size().
    void read(size_t offset, std::span<std::byte> out) const {
        for_each_part(offset, out.size(),
                      [to = out.data()](std::span<const std::byte> part) mutable {
                          // Source and target overlap when a port sends to itself within one
                          // buffer.
                          std::memmove(to, part.data(), part.size());
                          to += part.size();
                      });
    }

  private:
    static constexpr std::array<std::byte, capacity> zeros{};

    using Fragment = std::span<const std::byte>;
    using More = std::array<Fragment, most_fragments - 1>;

    [[nodiscard]] const Fragment* more() const { return more_ ? more_->data() : nullptr; }
    More& room_for_more() {
        if (!more_) [[unlikely]] {
            more_ = std::make_unique<More>();
        }
        return *more_;
    }

    uint32_t size_ = 0;
    uint32_t count_ = 0;
    uint32_t limit_ = largest_frame;
    uint32_t stored_ = 0; ///< the size of storage_
    Fragment first_;
    // A large fabric has a million packets in flight, so these are allocated on first use. They are
    // kept when the packet is recycled.
    std::unique_ptr<More> more_;
    std::unique_ptr<std::byte[]> storage_; // NOLINT(*-c-arrays)
};

} // namespace weft::wire
