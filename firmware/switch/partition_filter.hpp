// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A switch port's copy of the P_Key table of the HCA that it faces. HCAs check partitions
// themselves, but a host may not be trusted to; with this, the switch does it too.
#pragma once

#include "management/node.hpp"

namespace weft::switching {

class PartitionFilter {
  public:
    static constexpr unsigned capacity = management::EndPort::pkey_capacity;

    [[nodiscard]] const std::array<PKey, capacity>& pkeys() const { return pkeys_; }

    /// Checks a packet from the HCA. The HCA must be in the partition, and may not claim full
    /// membership unless it has it.
    [[nodiscard]] bool lets_in(PKey key) const {
        return partition_of(key) != 0 && std::ranges::any_of(pkeys_, [key](PKey own) {
                   return own == key || own == as_full(key);
               });
    }

    /// Checks a packet to the HCA: it passes only if the HCA would accept its P_Key.
    [[nodiscard]] bool lets_out(PKey key) const {
        return std::ranges::any_of(pkeys_, [key](PKey own) { return may_talk(own, key); });
    }

    wire::MadStatus access(management::Request request) {
        if ((request.modifier() & 0xffff) != 0) { // there is one block
            return wire::MadStatus::invalid_field;
        }
        for (size_t index = 0; index < capacity; ++index) {
            if (request.is_set()) {
                pkeys_[index] = request.mad.entry<PKey>(index);
            }
            request.mad.set_entry(index, pkeys_[index]);
        }
        return wire::MadStatus::ok;
    }

  private:
    std::array<PKey, capacity> pkeys_{PKey::full_default};
};

} // namespace weft::switching
