// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Where a switch combines one chunk from each of its children. A tree has a slot for each chunk of
// the window, and that is all the data that it ever holds.
//
// Floating-point sums depend on their order. So contributions are folded in the children's order,
// however they arrive, and a result is the same bit for bit each time.
#pragma once

#include "link/packet.hpp"
#include "wire/reduction.hpp"

namespace weft::switching {

inline wire::reduction::Tag tag_of(const link::Packet& packet) {
    return wire::reduction::Tag::from(packet.immediate.get(wire::Immediate::data));
}

class Slot {
  public:
    using Tag = wire::reduction::Tag;

    Slot(uint32_t first_sequence, size_t children) : sequence_(first_sequence), parts_(children) {}

    /// The sequence number of the chunk that the slot is collecting.
    [[nodiscard]] uint32_t sequence() const { return sequence_; }
    [[nodiscard]] bool has_part_of(size_t child) const {
        return child < folded_ || parts_[child].early;
    }
    [[nodiscard]] bool is_complete() const { return folded_ == parts_.size(); }
    [[nodiscard]] bool wants_data(size_t child) const { return parts_[child].wants_data; }

    /// Returns false if the contribution's operation, type or size disagrees with the others.
    bool add(size_t child, link::PacketPtr contribution);
    /// The combination of all the children's contributions. Valid once is_complete().
    [[nodiscard]] const link::Packet& total() const { return *total_; }
    [[nodiscard]] Tag total_tag() const;

    /// Keeps the result (at the root, the slot's own total) and moves to the chunk a window later.
    void finish(link::PacketPtr result);
    /// The slot's previous result; null if `sequence` is not that chunk. Keeping one is enough: a
    /// child that lost it sends the slot's next chunk only after it has got the result.
    [[nodiscard]] const link::Packet* result_for(uint32_t sequence) const;

    unsigned unconfirmed_beats = 0; ///< heartbeats since the parent last confirmed the total

  private:
    struct Part {
        link::PacketPtr early; ///< held until the earlier children's contributions arrive
        bool wants_data = false;
    };

    bool absorb(link::PacketPtr part);

    uint32_t sequence_;
    size_t folded_ = 0;
    std::vector<Part> parts_;
    link::PacketPtr total_;
    link::PacketPtr result_;
};

} // namespace weft::switching
