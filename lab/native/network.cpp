// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "native/network.hpp"

#include <fcntl.h>
#include <linux/if_tun.h>
#include <sys/ioctl.h>
#include <unistd.h>

namespace weft::native {
namespace {

/// So that one busy host does not keep the fabric from the others.
constexpr unsigned packets_at_once = 64;

using PacketBuffer = std::array<std::byte, 1 << 16>;

posix::Fd take_descriptor(const Process& process, int number) {
    posix::Fd fd = number >= 0 ? process.descriptor(number) : posix::Fd{};
    fcntl(fd.get(), F_SETFL, O_NONBLOCK);
    return fd;
}

/// Whether it is IGMP or MLD, by which the host announces that its groups have changed.
bool is_group_report(std::span<const std::byte> packet) {
    constexpr unsigned igmp = 2;
    constexpr unsigned hop_by_hop_options = 0;
    if (packet.size() < wire::Ipv4::size) {
        return false;
    }
    const auto header = wire::Ipv4::read(packet);
    return header.get(wire::Ipv4::version) == 4
               ? header.get(wire::Ipv4::protocol) == igmp
               : packet.size() >= wire::Grh::size &&
                     wire::Grh::read(packet).get(wire::Grh::next_header) == hop_by_hop_options;
}

} // namespace

Network::Network(posix::Reactor& reactor, Lan& lan, kernel::Host& host, const Process& process,
                 const weft_join& given)
    : host_(host), netlink_(take_descriptor(process, given.queries),
                            {take_descriptor(process, given.groups[0]),
                             take_descriptor(process, given.groups[1])}),
      notices_(reactor, take_descriptor(process, given.notices), [this] { take_notices(); }),
      lan_device_(reactor, take_descriptor(process, given.lan), [this] { take_lan_frames(); }),
      lan_port_(lan, [this](std::span<const std::byte> frame) {
          std::ignore = write(lan_device_.fd(), frame.data(), frame.size());
      }) {
    for (kernel::Host::Hca& hca : host.hcas) {
        for (kernel::Port& port : hca.ports) {
            tunnels_.emplace_back(*this, reactor,
                                  take_descriptor(process, given.ports[tunnels_.size()]), port);
        }
    }
    host.ip_stack = &netlink_;
    take_notices();
}

/// What a notice says does not matter, since everything is read again.
void Network::take_notices() {
    for (unsigned count = 0; count < packets_at_once; ++count) {
        if (recv(notices_.fd(), nullptr, 0, MSG_DONTWAIT | MSG_TRUNC) < 0 && errno != ENOBUFS) {
            break;
        }
    }
    netlink_.forget_routes();
    std::ranges::for_each(tunnels_, &Tunnel::update);
}

void Network::take_lan_frames() {
    PacketBuffer frame; // NOLINT(*-member-init)
    for (unsigned count = 0; count < packets_at_once; ++count) {
        const ssize_t size = read(lan_device_.fd(), frame.data(), frame.size());
        if (size <= 0) {
            lan_device_.wait_for(size < 0 && errno == EAGAIN ? EPOLLIN : EPOLLET);
            return;
        }
        lan_port_.send(std::span{frame}.first(size));
    }
}

Network::Tunnel::Tunnel(Network& network, posix::Reactor& reactor, posix::Fd device,
                        kernel::Port& port)
    : network_(network), interface_(port.interface()), index_(network.netlink_.index_of(device)),
      watch_(reactor, std::move(device), [this] { take_packets(); }) {
    interface_.plug_into(&network.netlink_, this);
    Tunnel::set_carrier(false);
}

void Network::Tunnel::receive(std::span<const std::byte> packet) {
    std::ignore = write(watch_.fd(), packet.data(), packet.size());
}

void Network::Tunnel::set_carrier(bool is_on) {
    const int value = is_on ? 1 : 0;
    ioctl(watch_.fd(), TUNSETCARRIER, &value);
}

/// While the QP is full, packets wait in the host's own queue, which slows their senders.
void Network::Tunnel::take_packets() {
    PacketBuffer buffer; // NOLINT(*-member-init)
    bool have_groups_changed = false;
    for (unsigned count = 0; count < packets_at_once && interface_.has_room(); ++count) {
        const ssize_t size = read(watch_.fd(), buffer.data(), buffer.size());
        if (size <= 0) {
            is_gone_ = size == 0 || errno != EAGAIN;
            break;
        }
        const std::span packet = std::span{buffer}.first(size);
        interface_.send(packet);
        have_groups_changed |= interface_.port.ipoib && is_group_report(packet);
    }
    watch_.wait_for(interface_.has_room() && !is_gone_ ? EPOLLIN : EPOLLET);
    if (have_groups_changed) {
        update();
    }
}

} // namespace weft::native
