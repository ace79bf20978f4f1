// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A packet serialized into the bytes on a cable. Packets normally travel as headers and payload
// references, and are serialized only where something needs the bytes, such as a capture.
#pragma once

#include "wire/headers.hpp"
#include "wire/payload.hpp"

namespace weft::wire {

class Frame {
  public:
    /// The headers' lengths must have been set.
    Frame(const Headers& headers, const Payload& payload);

    /// From the LRH to the VCRC, or from the destination address to the FCS.
    [[nodiscard]] std::span<const std::byte> bytes() const { return {bytes_.data(), size_}; }
    /// An Ethernet frame without its FCS, as software sees it.
    [[nodiscard]] std::span<const std::byte> without_fcs() const {
        return bytes().first(size_ - fcs_size);
    }

    // flip() injects a bit error, and passes_crcs() is the receiver's check for one.
    void flip(size_t bit) { bytes_[bit / 8] ^= std::byte{1} << (bit % 8); }
    [[nodiscard]] bool passes_crcs() const;

  private:
    void append(std::span<const std::byte> part);
    void append(const Payload& payload);
    void append_transport(const Headers& headers, const Payload& payload);
    void append_roce(const Headers& headers, const Payload& payload);
    template <class Crc> void append_crc(Crc crc);

    std::array<std::byte, sizeof(Headers) + largest_frame + icrc_size + fcs_size> bytes_;
    bool is_ethernet_;
    size_t size_ = 0;
};

} // namespace weft::wire
