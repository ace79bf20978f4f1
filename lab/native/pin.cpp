// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "native/pin.hpp"

namespace weft::native {
namespace {

/// A process that cuts its regions finer than this loses them, and not the fabric's memory.
constexpr size_t most_extents = 4096;

} // namespace

Pin::Pin(std::shared_ptr<Process> owner, Range range, Kind kind)
    : process_(std::move(owner)), kind_(kind), extents_{{0, range.size, range.start}} {
    process_->pins_.push_back(*this);
    watch(range);
}

Pin::~Pin() {
    unlink();
    std::deque<weft_errand>& errands = process_->errands;
    for (const Range range : watched_) {
        errands.push_back({WEFT_ERRAND_UNWATCH, range.start, range.size});
    }
    for (const Extent& extent : extents_) {
        if (!extent.is_hidden) {
            continue;
        }
        std::vector<Range> kept = process_->pinned_parts({extent.address, extent.size});
        kept.push_back({extent.address + extent.size});
        for (uint64_t start = extent.address; const Range next : kept) {
            if (next.start != start) {
                errands.push_back({WEFT_ERRAND_RELEASE, start, next.start - start});
            }
            start = next.end();
        }
    }
}

void Pin::watch(Range range) {
    watched_.push_back(range);
    ++process_->watches_;
    process_->errands.push_back({WEFT_ERRAND_WATCH, range.start, range.size});
}

void Pin::for_each_within(Range range, const std::function<void(Extent&)>& change) {
    if (std::max(extents_.size(), watched_.size()) > most_extents) {
        extents_ = {{0, extents_.back().end()}};
    }
    for (auto extent = extents_.begin(); extent != extents_.end(); ++extent) {
        const uint64_t start = extent->address;
        if (start == 0 || start >= range.end() || start + extent->size <= range.start) {
            continue;
        }
        const uint64_t first = (start < range.start ? range.start : range.end()) - start;
        if (first < extent->size) {
            Extent rest = *extent;
            rest.offset += first;
            rest.size -= first;
            rest.address += first;
            if (rest.destination.value_or(0) != 0) {
                rest.destination = rest.destination.value_or(0) + first;
            }
            extent->size = first;
            extent = extents_.insert(extent + 1, rest) - 1;
        }
        if (start >= range.start) {
            change(*extent);
        }
    }
}

std::vector<Range> Process::pinned_parts(Range range) const {
    std::vector<Range> parts;
    for (const Pin& pin : pins_) {
        for (const Pin::Extent& extent : pin.extents_) {
            const uint64_t start = std::max(extent.address, range.start);
            const uint64_t end = std::min(extent.address + extent.size, range.end());
            if (pin.kind_ == Pin::region && extent.address != 0 && start < end) {
                parts.push_back({start, end - start});
            }
        }
    }
    std::ranges::sort(parts, {}, &Range::start);
    std::vector<Range> merged;
    for (const Range part : parts) {
        if (merged.empty() || part.start > merged.back().end()) {
            merged.push_back(part);
        } else {
            merged.back().size = std::max(merged.back().size, part.end() - merged.back().start);
        }
    }
    return merged;
}

std::optional<Range> Process::unmap(Range range) {
    for (Pin& pin : pins_) {
        if (pin.kind_ == Pin::ring) {
            pin.for_each_within(range, [](Pin::Extent& extent) { extent.address = 0; });
        }
    }
    const std::vector<Range> parts = pinned_parts(range);
    return parts.empty() ? std::nullopt : std::optional{parts.front()};
}

void Process::lose(Range range, uint64_t watches) {
    for (Pin& pin : pins_) {
        if (pin.earlier_watches_ < watches) {
            pin.for_each_within(range, [](Pin::Extent& extent) { extent.address = 0; });
        }
    }
}

void Process::begin_move(Range range, uint64_t to) {
    for (Pin& pin : pins_) {
        pin.for_each_within(range, [&](Pin::Extent& extent) {
            extent.destination = to != 0 ? to + (extent.address - range.start) : 0;
        });
    }
}

void Process::end_move(Range range, uint64_t to, bool is_hidden) {
    for (Pin& pin : pins_) {
        pin.for_each_within(range, [&](Pin::Extent& extent) {
            if (!std::exchange(extent.destination, std::nullopt)) {
                return; // it has been registered since, in memory that has taken the range's place
            }
            extent.address = to != 0 ? to + (extent.address - range.start) : 0;
            extent.is_hidden = is_hidden && to != 0;
            if (!is_hidden && to != 0 && to != range.start) {
                pin.watch({extent.address, extent.size});
            }
        });
    }
}

} // namespace weft::native
