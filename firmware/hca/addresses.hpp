// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Converts GIDs and MAC addresses to and from the byte arrays of the device interface.
#pragma once

#include "wire/ethernet.hpp"
#include "wire/types.hpp"

#include <boost/endian/conversion.hpp>
#include <span>

namespace weft::hca {

inline Gid load_gid(std::span<const uint8_t, 16> bytes) {
    return {boost::endian::load_big_u64(bytes.data()), boost::endian::load_big_u64(&bytes[8])};
}

inline Mac load_mac(std::span<const uint8_t, 6> bytes) {
    return Mac{boost::endian::load_big_u48(bytes.data())};
}

inline void store_gid(std::span<uint8_t, 16> bytes, Gid gid) {
    boost::endian::store_big_u64(bytes.data(), gid.prefix);
    boost::endian::store_big_u64(&bytes[8], gid.id);
}

inline void store_mac(std::span<uint8_t, 6> bytes, Mac mac) {
    boost::endian::store_big_u48(bytes.data(), raw(mac));
}

} // namespace weft::hca
