// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Questions to a native host's real IP stack, through descriptors that were opened in its network
// namespace. Linux answers each before the request's system call returns, so none waits.
#pragma once

#include "base/posix.hpp"
#include "kernel/ip_stack.hpp"

#include <functional>
#include <map>

struct ifreq;
struct nlmsghdr;

namespace weft::native {

/// The values of a message's attributes, by their types.
using NetlinkAttributes = std::map<unsigned, std::span<const uint8_t>>;
NetlinkAttributes attributes_in(std::span<const std::byte> bytes);

class Netlink final : public kernel::IpStack {
  public:
    /// `groups` are /proc/net/igmp and igmp6.
    Netlink(posix::Fd socket, std::array<posix::Fd, 2> groups)
        : socket_(std::move(socket)), groups_(std::move(groups)) {}

    std::optional<Route> route(Gid destination, unsigned interface) override;
    void forget_routes() { routes_.clear(); }

    /// The index of a TUN or TAP device. Throws if the descriptor is neither.
    [[nodiscard]] unsigned index_of(const posix::Fd& device) const;
    [[nodiscard]] kernel::NetDevice::Settings settings_of(unsigned index) const;
    void set_mtu(unsigned index, unsigned mtu) const;

  private:
    /// It has the interface's name.
    [[nodiscard]] ifreq request_for(unsigned index) const;
    void ask(const nlmsghdr& request, const std::function<void(const nlmsghdr&)>& take) const;
    [[nodiscard]] std::optional<Route> look_up(Gid destination, unsigned interface) const;
    [[nodiscard]] std::vector<Gid> addresses_of(unsigned index) const;
    [[nodiscard]] std::vector<Gid> groups_of(unsigned index) const;

    posix::Fd socket_;
    std::array<posix::Fd, 2> groups_;
    std::map<std::pair<Gid, unsigned>, std::optional<Route>> routes_;
};

} // namespace weft::native
