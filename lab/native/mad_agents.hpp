// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The agents that a program has registered on one open umad device, in the terms of Linux's
// ib_user_mad.h.
#pragma once

#include "hosts/agent.hpp"
#include "umad/protocol.hpp"

namespace weft::native {

class MadAgents {
  public:
    static constexpr uint32_t most = umad::most_agents;
    /// Like Linux, the owner drops MADs for a program that is not reading: here, after this much.
    static constexpr size_t longest_backlog = 64 << 20;

    using Deliver = std::function<void(const ib_user_mad_hdr&, std::span<const std::byte> message)>;

    MadAgents(hosts::MadLayer& layer, Deliver deliver)
        : layer_(layer), deliver_(std::move(deliver)) {}

    [[nodiscard]] bool has(uint32_t id) const { return id < most && agents_.at(id); }
    // Each returns false where Linux fails with EINVAL.
    bool add(uint32_t id, const ib_user_mad_reg_req2& request);
    bool remove(uint32_t id) { return id < most && std::exchange(agents_.at(id), nullptr); }
    bool send(const ib_user_mad_hdr& header, std::span<const std::byte> message);

  private:
    hosts::MadLayer& layer_;
    Deliver deliver_;
    std::array<std::unique_ptr<hosts::Agent>, most> agents_;
};

} // namespace weft::native
