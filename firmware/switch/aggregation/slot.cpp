// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "switch/aggregation/slot.hpp"

#include "switch/aggregation/arithmetic.hpp"

namespace weft::switching {

using namespace wire::reduction;

bool Slot::add(size_t child, link::PacketPtr contribution) {
    parts_[child].wants_data = tag_of(*contribution).get(Tag::wants_data);
    parts_[child].early = std::move(contribution);
    for (; !is_complete() && parts_[folded_].early; ++folded_) {
        if (!absorb(std::move(parts_[folded_].early))) {
            return false;
        }
    }
    return true;
}

/// In a broadcast only the root has data, and in a barrier nobody has.
bool Slot::absorb(link::PacketPtr part) {
    const Tag tag = tag_of(*part);
    const uint32_t size = part->payload.size();
    if (total_ && tag.get(Tag::terms) != tag_of(*total_).get(Tag::terms)) {
        return false;
    }
    if (!total_ || (tag.get(Tag::op) == Operator::copy && total_->payload.size() == 0)) {
        total_ = std::move(part);
        return tag.get(Tag::op) == Operator::copy || size % size_of(tag.get(Tag::type)) == 0;
    }
    if (size != (tag.get(Tag::op) == Operator::copy ? 0 : total_->payload.size())) {
        return false;
    }
    if (size != 0 && (!part->payload.is_blank() || !total_->payload.is_blank())) {
        fold(tag.get(Tag::op), tag.get(Tag::type), total_->payload.edit(), part->payload.edit());
    }
    return true;
}

Tag Slot::total_tag() const {
    Tag tag = tag_of(*total_);
    tag.set(Tag::wants_data, std::ranges::any_of(parts_, &Part::wants_data));
    return tag;
}

void Slot::finish(link::PacketPtr result) {
    result_ = result ? std::move(result) : std::move(total_);
    total_.reset();
    folded_ = unconfirmed_beats = 0;
    sequence_ = (sequence_ + window) & sequence_mask;
}

const link::Packet* Slot::result_for(uint32_t sequence) const {
    return ((sequence + window) & sequence_mask) == sequence_ ? result_.get() : nullptr;
}

} // namespace weft::switching
