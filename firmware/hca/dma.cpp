// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hca/dma.hpp"

namespace weft::hca {
namespace {

/// Fills `to`, which lies within one aligned word, with the widest aligned stores that fit.
void store_last_word(std::span<std::byte> to, const wire::Payload& payload, uint32_t offset) {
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

} // namespace

bool gather(const Keys& keys, Right right, Key key, uint64_t address, uint32_t size,
            wire::Payload& payload) {
    Region* region = keys.find(key, right, address, size);
    if (region == nullptr) {
        return false;
    }
    if (region->is_blank) {
        return payload.borrow_blank(size);
    }
    while (size != 0) {
        const auto bytes = region->at(address, false);
        const auto part = static_cast<uint32_t>(std::min<size_t>(bytes.size(), size));
        if (part == 0 || !payload.borrow(bytes.first(part))) {
            return false;
        }
        address += part;
        size -= part;
    }
    return true;
}

bool scatter(const Keys& keys, Right right, Key key, uint64_t address, Piece piece) {
    Region* region = keys.find(key, right, address, piece.size);
    if (region == nullptr || region->is_blank) {
        return region != nullptr;
    }
    while (piece.size != 0) {
        auto bytes = region->at(address, true);
        const auto part = static_cast<uint32_t>(std::min<size_t>(bytes.size(), piece.size));
        if (part == 0) {
            return false;
        }
        bytes = bytes.first(part);
        uint32_t tail = 0;
        if (piece.ends_message && part == piece.size) {
            tail = std::min<uint32_t>(part, (reinterpret_cast<uintptr_t>(&bytes.back()) % 8) + 1);
        }
        piece.payload.read(piece.offset, bytes.first(part - tail));
        if (tail != 0) {
            store_last_word(bytes.last(tail), piece.payload, piece.offset + part - tail);
        }
        address += part;
        piece.offset += part;
        piece.size -= part;
    }
    return true;
}

template <class Function>
bool Buffers::for_each_part(uint32_t offset, uint32_t size, Function function) const {
    for (const weft_sge* sge = entries_.data(); size != 0; ++sge) {
        if (offset >= sge->length) {
            offset -= sge->length;
            continue;
        }
        const uint32_t part = std::min(sge->length - offset, size);
        if (!function(Key{sge->lkey}, sge->addr + offset, part)) {
            return false;
        }
        size -= part;
        offset = 0;
    }
    return true;
}

bool Buffers::gather(const Keys& keys, Right right, uint32_t offset, uint32_t size,
                     wire::Payload& payload) const {
    return for_each_part(offset, size, [&](Key key, uint64_t address, uint32_t part) {
        return hca::gather(keys, right, key, address, part, payload);
    });
}

bool Buffers::scatter(const Keys& keys, Right right, uint32_t offset, const wire::Payload& payload,
                      bool ends_message) const {
    uint32_t done = 0;
    return for_each_part(offset, payload.size(), [&](Key key, uint64_t address, uint32_t part) {
        const Piece piece{payload, done, part, ends_message && done + part == payload.size()};
        done += part;
        return hca::scatter(keys, right, key, address, piece);
    });
}

} // namespace weft::hca
