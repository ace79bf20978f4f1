// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// An open /dev/infiniband/umadN or issmN of a native host's.
#pragma once

#include "native/file.hpp"
#include "native/mad_agents.hpp"

namespace weft::native {

class MadDevice final : public File {
  public:
    /// A virtual function has no QP0.
    MadDevice(hosts::MadLayer& layer, bool has_smi);

    int64_t read(Call& call) override;
    int64_t write(Call& call) override;
    int64_t ioctl(Call& call) override;

  private:
    uint32_t add_agent(const ib_user_mad_reg_req2& request);

    bool has_smi_;
    std::deque<std::vector<std::byte>> unread_; ///< each is a header and its message
    size_t unread_bytes_ = 0;
    MadAgents agents_;
};

/// The port has IsSM set while this is open.
class ManagerDevice final : public File {
  public:
    explicit ManagerDevice(hosts::MadLayer& layer) : layer_(layer) { layer.set_manager(true); }
    ~ManagerDevice() override { layer_.set_manager(false); }

  private:
    hosts::MadLayer& layer_;
};

} // namespace weft::native
