// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The port of an ordinary NIC. The NIC itself is QEMU's, which takes and gives whole frames.
#pragma once

#include "management/node.hpp"

namespace weft::fabric {

class PlainNic final : public management::Node {
  public:
    /// Delivers a frame, with no FCS, to the host. Returns false if the host has no room for it.
    using Host = std::function<bool(std::span<const std::byte>)>;

    PlainNic(link::Scheduler& scheduler, management::Identity identity, link::Rates rates);

    /// The link is down while there is no host.
    void plug_into(Host host);
    /// Call between scheduler turns. Drops and counts a frame that is bad or finds the queue full.
    void send(std::span<const std::byte> frame);

    void receive(link::Port& input, link::PacketPtr& packet) override;

  private:
    void power_changed(bool on) override;
    void port_changed(link::Port& /*port*/, link::PortState /*previous*/) override {}

    Host host_;
};

} // namespace weft::fabric
