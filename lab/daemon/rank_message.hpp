// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A message on the socket from "weft part" to weft-rank, which carries it to another rank by MPI: a
// Heading, then the bytes. weft-rank is built with the host's own compiler, so keep this header
// simple.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <span>

namespace weft::daemon {

struct RankMessage {
    struct Heading {
        uint32_t rank; ///< the destination when sending, the source when receiving
        uint32_t size;
    };

    /// The descriptors that "weft part" is started with.
    static constexpr int talk_fd = 3;
    static constexpr int cables_fd = 4; ///< for the fabric; see rank_rings.hpp

    uint32_t rank;
    std::span<const std::byte> bytes;

    [[nodiscard]] Heading heading() const { return {rank, static_cast<uint32_t>(bytes.size())}; }
    [[nodiscard]] size_t whole_size() const { return sizeof(Heading) + bytes.size(); }

    /// The first message in the stream, or nullopt if it has not fully arrived.
    static std::optional<RankMessage> first_of(std::span<const std::byte> stream) {
        Heading heading{};
        if (stream.size() < sizeof heading) {
            return std::nullopt;
        }
        std::memcpy(&heading, stream.data(), sizeof heading);
        if (stream.size() - sizeof heading < heading.size) {
            return std::nullopt;
        }
        return RankMessage{heading.rank, stream.subspan(sizeof heading, heading.size)};
    }
};

} // namespace weft::daemon
