// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The messages of the cables that lead from one shard to the other shards, or to the other ranks.
// All ranks are the same build, so values are sent in their in-memory layout.
#pragma once

#include "link/time.hpp"

#include <boost/container/vector.hpp>
#include <span>
#include <vector>

namespace weft::fabric {

/// It has two bags for each addressee. So in one turn, its shard can fill one while the addressee
/// empties the other, and the work between turns does not grow with the number of addressees.
class alignas(64) Outbox {
  public:
    explicit Outbox(uint32_t addressees = 0) : filling_(addressees), posted_(addressees) {}

    /// Appends room for a message that must be read by `due`.
    std::span<std::byte> extend(uint32_t to, size_t size, link::Time due) {
        earliest_ = std::min(earliest_, due);
        auto& bytes = filling_[to].bytes;
        bytes.resize(bytes.size() + size, boost::container::default_init);
        return std::span{bytes.data(), bytes.size()}.last(size);
    }

    // Of what has not been posted.
    [[nodiscard]] link::Time earliest() const { return earliest_; }
    [[nodiscard]] bool empty() const { return earliest_ == link::Time::max(); }

    /// All that was posted before must have been taken.
    void post() {
        if (!empty()) {
            filling_.swap(posted_);
            earliest_ = link::Time::max();
        }
    }
    [[nodiscard]] size_t size_for(uint32_t to) const { return posted_[to].bytes.size(); }
    /// The bytes last until the next post() or shrink(), so packets may refer to them.
    std::span<const std::byte> take(uint32_t to) {
        auto& bytes = posted_[to].bytes;
        const std::span<const std::byte> all{bytes.data(), bytes.size()};
        if (!all.empty()) { // a needless store would take the line from another core's cache
            bytes.clear();
        }
        return all;
    }

    void shrink() {
        for (auto* bags : {&filling_, &posted_}) {
            for (Bag& bag : *bags) {
                bag.bytes.shrink_to_fit();
            }
        }
    }

  private:
    struct alignas(64) Bag {
        boost::container::vector<std::byte> bytes;
    };

    link::Time earliest_ = link::Time::max();
    std::vector<Bag> filling_;
    alignas(64) std::vector<Bag> posted_;
};

/// The place of one addressee's mail.
struct Mailbag {
    Outbox& outbox;
    uint32_t to;
};

} // namespace weft::fabric
