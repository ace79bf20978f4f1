// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hca/dma.hpp"

namespace weft::hca {
namespace {

/// Fills `to`, which lies within one aligned word, with the widest aligned stores that fit.
void store_word(std::span<std::byte> to, const wire::Payload& payload, uint32_t offset) {
    std::array<std::byte, 8> word{};
    if (const std::byte* whole = payload.contiguous(offset, word.size());
        whole != nullptr && to.size() == word.size()) {
        uint64_t value = 0;
        std::memcpy(&value, whole, sizeof value);
        store_release(*reinterpret_cast<uint64_t*>(to.data()), value);
        return;
    }
    payload.read(offset, std::span{word}.first(to.size()));
    const std::byte* from = word.data();
    const auto store = [&]<class T>(T value) {
        if (to.size() < sizeof value ||
            reinterpret_cast<uintptr_t>(to.data()) % sizeof value != 0) {
            return false;
        }
        std::memcpy(&value, from, sizeof value);
        store_release(*reinterpret_cast<T*>(to.data()), value);
        from += sizeof value;
        to = to.subspan(sizeof value);
        return true;
    };
    while (store(uint64_t{}) || store(uint32_t{}) || store(uint16_t{}) || store(uint8_t{})) {
    }
}

/// A program that sees any of these bytes can rely on all those before it. memcpy() is quicker, but
/// promises no order.
[[gnu::noinline]] void store_in_order(std::span<std::byte> to, const wire::Payload& payload,
                                      uint32_t offset) {
    while (!to.empty()) {
        const size_t size = std::min(to.size(), 8 - (reinterpret_cast<uintptr_t>(to.data()) % 8));
        store_word(to.first(size), payload, offset);
        to = to.subspan(size);
        offset += size;
    }
}

/// Records a failure that is not a page fault. Returns false.
[[gnu::cold]] bool refuse(const Keys& keys) {
    keys.record.fault.reset();
    return false;
}

/// Handles an allowed address that has no memory, recording any page fault. Returns false.
[[gnu::cold]] bool miss(const Keys& keys, Region& region, uint64_t address, uint64_t size,
                        bool writing) {
    const std::optional<uint64_t> offset = region.pages.missing(region.offset_of(address), writing);
    if (!offset) {
        return refuse(keys);
    }
    keys.record.fault = {.offset = *offset,
                         .length = size,
                         .key = raw(region.parent != nullptr ? region.parent->key : region.key),
                         .flags = writing ? uint32_t{WEFT_FAULT_WRITE} : 0};
    return false;
}

/// Checks only the first 4 MiB of a range, since the host may have no room for all of it at once.
[[gnu::noinline]] bool is_present(const Keys& keys, Region& region, uint64_t address, uint64_t size,
                                  bool writing) {
    for (uint64_t done = 0; done < std::min(size, limits::checked_in_advance);) {
        const size_t found = region.at(address + done, writing).size();
        if (found == 0) {
            return miss(keys, region, address + done, size - done, writing);
        }
        done += found;
    }
    return true;
}

[[gnu::noinline]] bool gather_indirectly(const Keys& keys, const Region& region, uint64_t address,
                                         uint32_t size, wire::Payload& payload, Run run) {
    keys.record.count(HostMemory::Place::ram, false, size);
    return region.indirect->read(region.offset_of(address), size, run, payload) || refuse(keys);
}

[[gnu::noinline]] bool scatter_indirectly(const Keys& keys, const Region& region, uint64_t address,
                                          Piece piece) {
    keys.record.count(HostMemory::Place::ram, true, piece.size);
    return region.indirect->write(region.offset_of(address), piece) || refuse(keys);
}

/// This is atomic among the HCA's own operations, which is all that IBV_ATOMIC_HCA promises.
bool apply_indirectly(const Keys& keys, const Region& region, uint64_t address, Atomic& atomic) {
    uint64_t word = atomic.operand;
    wire::Payload payload;
    if (atomic.kind != Atomic::write) {
        if (!region.indirect->read(region.offset_of(address), sizeof word, {}, payload)) {
            return refuse(keys);
        }
        const uint64_t expected = atomic.original;
        payload.read(0, as_writable_bytes(std::span{&atomic.original, 1}));
        if (atomic.kind == Atomic::compare_swap && atomic.original != expected) {
            return true;
        }
        word += atomic.kind == Atomic::fetch_add ? atomic.original : 0;
    }
    payload.clear();
    payload.borrow(as_bytes(std::span{&word, 1}));
    return scatter_indirectly(keys, region, address, {payload, 0, sizeof word, true});
}

} // namespace

bool can_reach(const Keys& keys, Right right, Key key, uint64_t address, uint64_t size) {
    Region* region = keys.find(key, right, address, size);
    if (region == nullptr) {
        return refuse(keys);
    }
    return !region->pages.is_on_demand() ||
           is_present(keys, *region, address, size,
                      (right.access & ~uint32_t{WEFT_ACCESS_REMOTE_READ}) != 0);
}

Atomic::Outcome Atomic::apply(const Keys& keys, Right right, Key key, uint64_t address) {
    Region* region = keys.find(key, right, address, sizeof(uint64_t));
    if (region == nullptr || region->is_null()) {
        return refuse(keys), Outcome::failed;
    }
    if (region->indirect != nullptr) {
        return apply_indirectly(keys, *region, address, *this) ? Outcome::done : Outcome::failed;
    }
    auto* word = reinterpret_cast<uint64_t*>(region->at(address, true).data());
    if (word == nullptr) {
        return miss(keys, *region, address, sizeof *word, true), Outcome::failed;
    }
    keys.record.count(region->pages.place(), true, sizeof *word);
    if (reinterpret_cast<uintptr_t>(word) % sizeof *word != 0) {
        return Outcome::misaligned;
    }
    if (kind == fetch_add) {
        original = std::atomic_ref{*word}.fetch_add(operand);
    } else if (kind == compare_swap) {
        std::atomic_ref{*word}.compare_exchange_strong(original, operand);
    } else {
        store_release(*word, operand);
    }
    return Outcome::done;
}

bool gather(const Keys& keys, Right right, Key key, uint64_t address, uint32_t size,
            wire::Payload& payload, Run run) {
    Region* region = keys.find(key, right, address, size);
    if (region == nullptr || region->is_null()) {
        return (region != nullptr && payload.borrow_blank(size)) || refuse(keys);
    }
    if (region->indirect != nullptr && size != 0) {
        return gather_indirectly(keys, *region, address, size, payload, run);
    }
    while (size != 0) {
        const auto bytes = region->at(address, false);
        const auto part = static_cast<uint32_t>(std::min<size_t>(bytes.size(), size));
        if (part == 0) {
            return miss(keys, *region, address, size, false);
        }
        if (!payload.borrow(bytes.first(part))) {
            return refuse(keys);
        }
        keys.record.count(region->pages.place(), false, part);
        address += part;
        size -= part;
    }
    return true;
}

bool scatter(const Keys& keys, Right right, Key key, uint64_t address, Piece piece) {
    Region* region = keys.find(key, right, address, piece.size);
    if (region == nullptr || region->is_null()) {
        return region != nullptr || refuse(keys);
    }
    if (region->indirect != nullptr && piece.size != 0) {
        return scatter_indirectly(keys, *region, address, piece);
    }
    while (piece.size != 0) {
        auto bytes = region->at(address, true);
        const auto part = static_cast<uint32_t>(std::min<size_t>(bytes.size(), piece.size));
        if (part == 0) {
            return miss(keys, *region, address, piece.size, true);
        }
        const HostMemory::Place place = region->pages.place();
        // A packet touches at most two pages, and must change both or neither.
        if (part != piece.size && region->pages.is_on_demand() &&
            !is_present(keys, *region, address + part, 1, true)) {
            return false;
        }
        keys.record.count(place, true, part);
        bytes = bytes.first(part);
        if (right.in_order) {
            store_in_order(bytes, piece.payload, piece.offset);
        } else if (piece.ends_message && part == piece.size) {
            const auto tail =
                std::min<uint32_t>(part, (reinterpret_cast<uintptr_t>(&bytes.back()) % 8) + 1);
            piece.payload.read(piece.offset, bytes.first(part - tail));
            store_word(bytes.last(tail), piece.payload, piece.offset + part - tail);
        } else {
            piece.payload.read(piece.offset, bytes);
        }
        address += part;
        piece.offset += part;
        piece.size -= part;
    }
    return true;
}

template <class Function>
bool Buffers::for_each_part(const Keys& keys, uint32_t offset, uint32_t size,
                            Function function) const {
    for (const weft_sge* sge = entries_.data(); size != 0; ++sge) {
        if (offset >= sge->length) {
            offset -= sge->length;
            continue;
        }
        const uint32_t part = std::min(sge->length - offset, size);
        const Run run{.before = offset, .after = sge->length - offset - part};
        if (!function(Key{sge->lkey}, sge->addr + offset, part, run)) {
            if (keys.record.fault) {
                keys.record.fault->length += run.after;
            }
            return false;
        }
        size -= part;
        offset = 0;
    }
    return true;
}

bool Buffers::can_reach(const Keys& keys, Right right) const {
    return for_each_part(keys, 0, std::min(length_, limits::checked_in_advance),
                         [&](Key key, uint64_t address, uint32_t part, Run /*run*/) {
                             return hca::can_reach(keys, right, key, address, part);
                         });
}

bool Buffers::gather(const Keys& keys, Right right, uint32_t offset, uint32_t size,
                     wire::Payload& payload) const {
    return for_each_part(keys, offset, size,
                         [&](Key key, uint64_t address, uint32_t part, Run run) {
                             return hca::gather(keys, right, key, address, part, payload, run);
                         });
}

bool Buffers::scatter(const Keys& keys, Right right, uint32_t offset, const wire::Payload& payload,
                      bool ends_message) const {
    uint32_t done = 0;
    return for_each_part(
        keys, offset, payload.size(), [&](Key key, uint64_t address, uint32_t part, Run run) {
            const Piece piece{payload, done, part, ends_message && done + part == payload.size(),
                              !ends_message && run.after != 0};
            done += part;
            return hca::scatter(keys, right, key, address, piece);
        });
}

} // namespace weft::hca
