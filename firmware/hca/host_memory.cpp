// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hca/host_memory.hpp"

namespace weft::hca {

bool HostMemory::map(Range range) {
    const uint64_t last = range.address + range.bytes.size() - 1;
    if (range.bytes.empty() || last < range.address ||
        (range.address | range.bytes.size()) % page_size != 0) {
        return false;
    }
    const auto next = ranges_.lower_bound(range.address);
    if (next != ranges_.end() && next->second.address <= last) {
        return false;
    }
    ranges_.emplace_hint(next, last, range);
    return true;
}

bool HostMemory::unmap(uint64_t address, uint64_t last) {
    if (last < address) {
        return false;
    }
    const auto first = ranges_.lower_bound(address);
    const auto end = ranges_.upper_bound(last);
    if ((first != ranges_.end() && first->second.address < address) ||
        (end != ranges_.end() && end->second.address <= last)) {
        return false;
    }
    ranges_.erase(first, end);
    invalidate();
    return true;
}

void HostMemory::set_indirect(uint64_t address, IndirectMemory* memory) {
    if (memory != nullptr) {
        indirect_[address] = memory;
    } else {
        indirect_.erase(address);
    }
}

IndirectMemory* HostMemory::indirect_at(uint64_t address) const {
    const auto found = indirect_.find(address);
    return found == indirect_.end() ? nullptr : found->second;
}

void HostMemory::set_enabled(bool enabled) {
    enabled_ = enabled;
    invalidate();
}

void HostMemory::invalidate() {
    recent_ = {};
    ++epoch_;
}

bool HostMemory::search(uint64_t address) {
    const auto found = ranges_.lower_bound(address);
    if (!enabled_ || found == ranges_.end() || found->second.address > address) {
        return false;
    }
    recent_ = found->second;
    return true;
}

} // namespace weft::hca
