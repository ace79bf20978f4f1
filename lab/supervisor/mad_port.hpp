// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Sends MADs from a port of a running lab, as a program with a umad device does. Its calls block,
// so use it only through EventLoop::offload().
#pragma once

#include "api/folder.hpp"
#include "umad/client.hpp"
#include "wire/mad.hpp"

namespace weft::lab {

class MadPort {
  public:
    /// Registers an agent for one management class. `port` is 0 on a switch.
    MadPort(const LabFolder& lab, uint32_t node, unsigned port, wire::MadClass mad_class);

    /// Reads one of the port's sysfs files: `name` is "lid" or "sm_lid".
    [[nodiscard]] Lid read_lid(std::string_view name);
    /// Sends a request, filling in its common header except the method and the attribute. The reply
    /// is valid until the next call, and is empty on timeout.
    std::span<const std::byte> exchange(wire::Mad request, Lid to,
                                        std::chrono::milliseconds timeout);

  private:
    [[nodiscard]] bool is_administration() const {
        return class_ == wire::MadClass::administration;
    }
    [[nodiscard]] uint8_t version() const { return is_administration() ? 2 : 1; }

    umad::Client device_;
    uint32_t node_;
    unsigned port_;
    wire::MadClass class_;
    uint32_t last_transaction_ = 0;
    std::vector<std::byte> buffer_{umad::shortest_frame};
};

} // namespace weft::lab
