// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Declares a big-endian wire format once, as the specification's tables do: each field by its bit
// offset and width. The same declaration reads and writes.
#pragma once

#include "wire/types.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

namespace weft::wire {

/// `Self` only keeps one layout's fields from being used on another.
template <class Self, size_t Bytes> class Layout {
    static_assert(Bytes % 4 == 0);

  public:
    static constexpr size_t size = Bytes;

    /// In InfiniBand a field lies within one 32-bit word, or is two whole words.
    template <class T, unsigned Offset, unsigned Width> struct Field {
        static_assert(Offset + Width <= Bytes * 8);
        static_assert(Width == 64 ? Offset % 32 == 0 : (Offset % 32) + Width <= 32);
        static constexpr uint64_t max = ~uint64_t{0} >> (64 - Width);
    };

    template <class T, unsigned Offset, unsigned Width>
    [[nodiscard]] T get(Field<T, Offset, Width> field) const {
        if constexpr (Width == 64) {
            return static_cast<T>(uint64_t{word(Offset / 32)} << 32 | word((Offset / 32) + 1));
        } else if constexpr ((Offset % 8) + Width <= 8) { // one byte, which needs no swapping
            const auto byte = std::to_integer<unsigned>(bytes()[Offset / 8]);
            return static_cast<T>(byte >> (8 - (Offset % 8) - Width) & field.max);
        } else {
            return static_cast<T>(word(Offset / 32) >> (32 - (Offset % 32) - Width) & field.max);
        }
    }

    template <class T, unsigned Offset, unsigned Width>
    constexpr void set(Field<T, Offset, Width> field, std::type_identity_t<T> value) {
        const uint64_t bits = static_cast<uint64_t>(value) & field.max;
        if constexpr (Width == 64) {
            words_[Offset / 32] = swap(bits >> 32);
            words_[(Offset / 32) + 1] = swap(bits);
        } else {
            constexpr unsigned shift = 32 - (Offset % 32) - Width;
            uint32_t& stored = words_[Offset / 32];
            stored = (stored & ~swap(field.max << shift)) | swap(bits << shift);
        }
    }

    template <unsigned Offset> struct GidField {
        static constexpr Field<uint64_t, Offset, 64> prefix{};
        static constexpr Field<uint64_t, Offset + 64, 64> id{};
    };

    template <unsigned Offset> [[nodiscard]] Gid get(GidField<Offset> /*field*/) const {
        return {get(GidField<Offset>::prefix), get(GidField<Offset>::id)};
    }

    template <unsigned Offset> void set(GidField<Offset> /*field*/, Gid value) {
        set(GidField<Offset>::prefix, value.prefix);
        set(GidField<Offset>::id, value.id);
    }

    [[nodiscard]] std::span<std::byte, Bytes> bytes() {
        return as_writable_bytes(std::span{words_});
    }
    [[nodiscard]] std::span<const std::byte, Bytes> bytes() const {
        return as_bytes(std::span{words_});
    }

    /// Copies a layout from the start of `from`, which must be long enough.
    [[nodiscard]] static Self read(std::span<const std::byte> from) {
        Self layout;
        std::ranges::copy(from.first<Bytes>(), layout.bytes().begin());
        return layout;
    }

  private:
    static constexpr uint32_t swap(uint64_t value) {
        static_assert(std::endian::native == std::endian::little);
        return __builtin_bswap32(static_cast<uint32_t>(value));
    }
    [[nodiscard]] constexpr uint32_t word(size_t index) const { return swap(words_[index]); }

    std::array<uint32_t, Bytes / 4> words_{};
};

} // namespace weft::wire
