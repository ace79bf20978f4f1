// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Management software that runs on a node itself, as a subnet manager does on a managed switch.
#pragma once

#include "wire/mad.hpp"

#include <optional>

namespace weft::management {

/// The remote end of a MAD exchange, and the path to it.
struct Peer {
    Lid lid = Lid::none;
    Qpn qp = Qpn::smi;
    QKey qkey = QKey::gsi;
    uint8_t sl = 0;
    uint8_t path_bits = 0; ///< the low bits of the local LID
    uint16_t pkey_index = 0;
    std::optional<Gid> gid; ///< if there is a GRH
};

/// Gets the MADs that are not for the node's own agents.
class Software {
  public:
    virtual ~Software() = default;
    [[nodiscard]] virtual bool wants(const wire::Mad& mad) const = 0;
    virtual void receive(const wire::Mad& mad, const Peer& from) = 0;
    /// The bits that this software adds to the port's capability mask.
    [[nodiscard]] virtual uint32_t capabilities() const = 0;
};

} // namespace weft::management
