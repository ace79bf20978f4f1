// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Registered memory for work requests: a slot for each that can be outstanding. What no request is
// entitled to change holds a filler, in the slots and on both sides of the region.
#pragma once

#include "model/dice.hpp"
#include "support/driver.hpp"

namespace weft::sim {

class Slots {
  public:
    Slots(test::Driver& driver, uint32_t count, uint32_t size)
        : count_(count), size_(size),
          region_(driver.make_region(size_t{count} * size, test::all_access, test::Driver::pd,
                                     margin)) {
        std::memset(with_margins().data(), filler, with_margins().size());
    }

    [[nodiscard]] const test::Region& region() const { return region_; }
    [[nodiscard]] std::span<std::byte> of(uint32_t request) const {
        return region_.bytes.subspan(offset_of(request), size_);
    }

    /// One to three entries that cover the slot's first bytes.
    std::vector<weft_sge> list(uint32_t request, uint32_t length, Dice& dice) const {
        std::vector<weft_sge> entries;
        uint32_t done = 0;
        for (unsigned left = dice.between(1, 3); left-- != 0;) {
            const uint32_t part = left == 0 ? length - done : dice.between(0, length - done);
            entries.push_back(region_.sge(offset_of(request) + done, part));
            done += part;
        }
        return entries;
    }

    /// The request is over, and had a right to that many bytes.
    void release(uint32_t request, size_t used) const {
        std::memset(of(request).data(), filler, used);
        require(is_filler(of(request)), "the slot of request {} has changed beyond its data",
                request);
    }

    void check_margins() const {
        require(is_filler(with_margins().first(margin)) && is_filler(with_margins().last(margin)),
                "memory beside a region has changed");
    }
    void check_all_released() const {
        require(is_filler(with_margins()), "memory that no request had a right to has changed");
    }

  private:
    static constexpr uint32_t margin = 1000;
    static constexpr int filler = 0xa5;

    static bool is_filler(std::span<const std::byte> bytes) {
        return bytes.front() == std::byte{filler} &&
               same(bytes.first(bytes.size() - 1), bytes.subspan(1));
    }
    [[nodiscard]] uint32_t offset_of(uint32_t request) const { return request % count_ * size_; }
    [[nodiscard]] std::span<std::byte> with_margins() const {
        return {region_.bytes.data() - margin, region_.bytes.size() + (2 * margin)};
    }

    uint32_t count_;
    uint32_t size_;
    test::Region region_;
};

} // namespace weft::sim
