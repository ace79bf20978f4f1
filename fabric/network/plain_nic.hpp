// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The port of an ordinary NIC. The NIC itself is QEMU's, which takes and gives whole frames.
#pragma once

#include "management/node.hpp"

namespace weft::fabric {

class PlainNic final : public management::Node {
  public:
    /// Gets a frame with no FCS, and returns false if it has no room for it.
    using Host = std::function<bool(std::span<const std::byte>)>;

    PlainNic(link::Scheduler& scheduler, management::Identity identity, link::Rates rates);

    /// The link is down while it has none.
    void plug_into(Host host);
    /// Between turns. A frame that is bad, or that finds the queue full, is dropped and counted.
    void send(std::span<const std::byte> frame);

    void receive(link::Port& input, link::PacketPtr& packet) override;

  private:
    void power_changed(bool on) override;
    void port_changed(link::Port& /*port*/, link::PortState /*previous*/) override {}

    Host host_;
};

} // namespace weft::fabric
