// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A running native host's network: a TUN device for each InfiniBand port, a TAP device for each
// Ethernet port, and one more TAP device on the lab's private Ethernet.
#pragma once

#include "kernel/host.hpp"
#include "native/lan.hpp"
#include "native/netlink.hpp"
#include "native/process.hpp"

namespace weft::native {

class Network {
  public:
    /// The descriptors are the process's. Throws if one is not what it should be.
    Network(posix::Reactor& reactor, Lan& lan, kernel::Host& host, const Process& process,
            const weft_join& given);
    Network(const Network&) = delete;
    Network& operator=(const Network&) = delete;
    ~Network() { host_.ip_stack = nullptr; }

  private:
    class Tunnel final : public kernel::NetDevice {
      public:
        Tunnel(Network& network, posix::Reactor& reactor, posix::Fd device, kernel::Port& port);
        Tunnel(const Tunnel&) = delete;
        Tunnel& operator=(const Tunnel&) = delete;
        ~Tunnel() override { interface_.plug_into(nullptr, nullptr); }

        void update() { interface_.configure(network_.netlink_.settings_of(index_)); }

        void receive(std::span<const std::byte> packet) override;
        void resume() override { watch_.wait_for(is_gone_ ? EPOLLET : EPOLLIN); }
        void set_carrier(bool is_on) override;
        void set_mtu(unsigned mtu) override { network_.netlink_.set_mtu(index_, mtu); }

      private:
        void take_packets();

        Network& network_;
        kernel::Interface& interface_;
        unsigned index_;
        bool is_gone_ = false; ///< somebody has deleted the device
        posix::Reactor::Watch watch_;
    };

    void take_notices();
    void take_lan_frames();

    kernel::Host& host_;
    Netlink netlink_;
    posix::Reactor::Watch notices_;
    posix::Reactor::Watch lan_device_;
    Lan::Port lan_port_;
    std::list<Tunnel> tunnels_;
};

} // namespace weft::native
