// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The interface of the senders that an HCA port serves in round robin.
#pragma once

#include "link/list.hpp"
#include "wire/headers.hpp"

#include <optional>

namespace weft::hca {

/// The requester or the responder of a QP.
class Sender : public link::ListHook {
  public:
    virtual ~Sender() = default;
    /// Sends packets for as long as there are any and Egress::admit() agrees.
    virtual void send() = 0;
    /// Loads into the cache what send() will need.
    virtual void prefetch() const {}
    /// The headers of a response that this sender has yet to send, if any.
    [[nodiscard]] virtual std::optional<wire::Headers> owed_reply() const { return std::nullopt; }
};

} // namespace weft::hca
