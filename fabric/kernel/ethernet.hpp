// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The interface of a RoCE port. It passes frames between the host's IP stack and the HCA, and keeps
// the port's GID table equal to its IP addresses.
//
// The IP stack answers ARP itself. The table of neighbours here is for RDMA's own address vectors.
#pragma once

#include "kernel/interface.hpp"

namespace weft::kernel {

class Ethernet final : public Interface {
  public:
    using Interface::Interface;

    /// Zero for an empty entry. The first is the link-local address that the MAC address gives.
    [[nodiscard]] Gid gid(unsigned index) const { return gids_.at(index); }
    /// The next hop's MAC address. Nothing while it is being sought, or if there is no route.
    std::optional<Mac> mac_for(Gid destination);

    [[nodiscard]] LinkAddress link_address() const override;
    void send(std::span<const std::byte> frame) override;
    void device_removed() override;
    void port_changed(unsigned /*number*/, weft_event_type /*event*/) override { update(); }

  private:
    void update() override;
    void update_gids();
    void solicit(const Discovery& request) override;
    void receive(const DatagramQp::Arrival& arrival);
    [[nodiscard]] Mac mac() const;

    std::array<Gid, hca::limits::ethernet_gids> gids_{};
};

} // namespace weft::kernel
