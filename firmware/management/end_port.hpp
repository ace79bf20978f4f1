// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The part of a port that has an address and can be managed. Each port of an HCA is an end port; a
// switch has just one, its port 0, which is behind all of its physical ports.
#pragma once

#include "management/congestion.hpp"
#include "wire/attributes.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <memory>
#include <optional>

namespace weft::management {

class Software;

struct EndPort {
    static constexpr unsigned pkey_capacity = 32;
    static constexpr unsigned guid_capacity = 8;
    static constexpr uint64_t link_local_prefix = 0xfe80'0000'0000'0000;

    Lid lid = Lid::none;
    uint8_t lmc = 0; ///< the port answers to 2^lmc LIDs, so that there can be several routes to it
    uint8_t sm_sl = 0;
    Lid sm_lid = Lid::none;
    uint8_t subnet_timeout = 0;
    /// Set only while a fault has `lid` stuck: the one that the port should have.
    std::optional<Lid> given_lid;
    uint32_t capabilities = 0;
    std::shared_ptr<Congestion> congestion; ///< made by the first congestion control MAD
    uint64_t gid_prefix = link_local_prefix;
    std::array<Guid, guid_capacity> guids{}; ///< the first is burned in; 0 is an empty slot
    std::array<PKey, pkey_capacity> pkeys{PKey::full_default};

    uint64_t mkey = 0;
    uint16_t mkey_lease = 0; ///< seconds
    uint8_t mkey_protection = 0;
    std::optional<std::chrono::nanoseconds> mkey_lease_ends;

    Software* software = nullptr; ///< what runs on the node itself and uses this port, if anything
    /// The upper TID half of the subnet manager at this port, once known; see local_manager.hpp.
    std::optional<uint32_t> manager_agent;

    uint16_t mkey_violations = 0;
    uint16_t pkey_violations = 0;
    uint16_t qkey_violations = 0;

    [[nodiscard]] uint8_t path_mask() const { return static_cast<uint8_t>((1U << lmc) - 1); }
    [[nodiscard]] Lid lid_for(uint8_t path_bits) const {
        return static_cast<Lid>(raw(lid) | (path_bits & path_mask()));
    }
    [[nodiscard]] bool owns(Lid other) const {
        return lid != Lid::none && raw(other) >> lmc == raw(lid) >> lmc;
    }

    [[nodiscard]] Gid gid(unsigned index) const { return {gid_prefix, raw(guids[index])}; }
    [[nodiscard]] bool owns(Gid other) const {
        return (other.prefix == gid_prefix || other.prefix == link_local_prefix) && other.id != 0 &&
               std::ranges::find(guids, Guid{other.id}) != guids.end();
    }

    /// The index of the port's P_Key for that partition, preferring full membership to limited.
    [[nodiscard]] std::optional<uint16_t> index_of(PKey partition) const {
        const auto full = find_partition(as_limited(partition));
        return full ? full : find_partition(as_full(partition));
    }

    /// The index of a P_Key of this port that may talk to `other`.
    [[nodiscard]] std::optional<uint16_t> find_partition(PKey other) const {
        const auto* found =
            std::ranges::find_if(pkeys, [other](PKey own) { return may_talk(own, other); });
        return found == pkeys.end() ? std::nullopt
                                    : std::optional{static_cast<uint16_t>(found - pkeys.begin())};
    }
};

} // namespace weft::management
