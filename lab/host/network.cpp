// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "host/network.hpp"

#include "base/failure.hpp"

#include <algorithm>
#include <arpa/inet.h>
#include <boost/endian/conversion.hpp>
#include <cstring>
#include <fcntl.h>
#include <fstream>
#include <net/if.h>
#include <net/if_arp.h>
#include <net/route.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <verbs/protocol.h>

// These must follow the C library's own.
#include <linux/if_tun.h>
#include <linux/ipv6.h>
#include <linux/rtnetlink.h>

namespace weft::host {
namespace {

ifreq request_for(const std::string& name) {
    ifreq request{};
    name.copy(request.ifr_name, IFNAMSIZ - 1);
    return request;
}

/// What is set already is no error.
template <class Request> void control(int family, unsigned long number, Request& request) {
    const posix::Fd any{posix::check(socket(family, SOCK_DGRAM | SOCK_CLOEXEC, 0), "socket")};
    if (ioctl(any.get(), number, &request) != 0 && errno != EEXIST) {
        posix::check(-1, "cannot set an interface up");
    }
}

sockaddr ipv4_address(uint32_t bits) {
    return std::bit_cast<sockaddr>(sockaddr_in{.sin_family = AF_INET, .sin_addr = {bits}});
}

sockaddr ipv4_mask(unsigned length) { return ipv4_address(htonl(~0U << (32 - length))); }

void add_address(const std::string& name, const Address& address) {
    if (in6_ifreq six{}; inet_pton(AF_INET6, address.ip.c_str(), &six.ifr6_addr) == 1) {
        six.ifr6_prefixlen = address.prefix_length;
        six.ifr6_ifindex = static_cast<int>(if_nametoindex(name.c_str()));
        if (has_ipv6()) {
            control(AF_INET6, SIOCSIFADDR, six);
        }
        return;
    }
    ifreq request = request_for(name);
    request.ifr_addr = ipv4_address(inet_addr(address.ip.c_str()));
    control(AF_INET, SIOCSIFADDR, request);
    request.ifr_netmask = ipv4_mask(address.prefix_length);
    control(AF_INET, SIOCSIFNETMASK, request);
}

void add_route(const std::string& name, const Route& route) {
    if (in6_rtmsg six{}; inet_pton(AF_INET6, route.network.ip.c_str(), &six.rtmsg_dst) == 1) {
        inet_pton(AF_INET6, route.gateway.c_str(), &six.rtmsg_gateway);
        six.rtmsg_dst_len = route.network.prefix_length;
        six.rtmsg_flags = RTF_UP | RTF_GATEWAY;
        six.rtmsg_ifindex = static_cast<int>(if_nametoindex(name.c_str()));
        if (has_ipv6()) {
            control(AF_INET6, SIOCADDRT, six);
        }
        return;
    }
    rtentry entry{.rt_dst = ipv4_address(inet_addr(route.network.ip.c_str())),
                  .rt_gateway = ipv4_address(inet_addr(route.gateway.c_str())),
                  .rt_genmask = ipv4_mask(route.network.prefix_length),
                  .rt_flags = RTF_UP | RTF_GATEWAY};
    control(AF_INET, SIOCADDRT, entry);
}

void bring_up(const std::string& name) {
    ifreq request = request_for(name);
    control(AF_INET, SIOCGIFFLAGS, request);
    request.ifr_flags |= IFF_UP;
    control(AF_INET, SIOCSIFFLAGS, request);
}

void configure(const Interface& interface) {
    if (interface.addresses.empty()) {
        return;
    }
    bring_up(interface.name);
    for (const Address& address : interface.addresses) {
        add_address(interface.name, address);
    }
    for (const Route& route : interface.routes) {
        add_route(interface.name, route);
    }
}

/// A container's /proc/sys is read-only, and it does without.
void set_option(const std::string& name, const std::string& value) {
    std::ofstream{"/proc/sys/net/" + name} << value;
}

posix::Fd make_interface(const Interface& interface) {
    posix::Fd device = posix::open("/dev/net/tun", O_RDWR);
    ifreq request = request_for(interface.name);
    request.ifr_flags = IFF_NO_PI | (interface.mac != 0 ? IFF_TAP : IFF_TUN);
    if (ioctl(device.get(), TUNSETIFF, &request) != 0) {
        throw Failure(Status::lab,
                      "cannot make the interface {}: {}. A container must start as root, with "
                      "CAP_NET_ADMIN and no network of its own",
                      interface.name, std::generic_category().message(errno));
    }
    if (interface.mac != 0) {
        request.ifr_hwaddr.sa_family = ARPHRD_ETHER;
        boost::endian::store_big_u48(reinterpret_cast<uint8_t*>(request.ifr_hwaddr.sa_data),
                                     interface.mac);
        control(AF_INET, SIOCSIFHWADDR, request);
    } else {
        posix::check(ioctl(device.get(), TUNSETLINK, ARPHRD_INFINIBAND), "TUNSETLINK");
    }
    request.ifr_mtu = static_cast<int>(interface.mtu);
    control(AF_INET, SIOCSIFMTU, request);
    // The addresses are unique, and looking for duplicates would delay them by a second.
    set_option("ipv6/conf/" + interface.name + "/accept_dad", "0");
    return device;
}

posix::Fd open_netlink(uint32_t groups) {
    posix::Fd result{
        posix::check(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE), "netlink")};
    const sockaddr_nl address{.nl_family = AF_NETLINK, .nl_groups = groups};
    posix::check(bind(result.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
                 "netlink");
    return result;
}

} // namespace

bool has_ipv6() { return std::filesystem::exists("/proc/net/if_inet6"); }

void configure_interfaces(const Plan& plan) {
    bring_up("lo");
    configure(plan.lan);
    std::ranges::for_each(plan.ports, configure);
}

Network::Network(const Plan& plan)
    : queries_(open_netlink(0)),
      notices_(open_netlink(RTMGRP_LINK | RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR |
                            RTMGRP_IPV4_ROUTE | RTMGRP_IPV6_ROUTE)),
      groups_{posix::Fd{open("/proc/net/igmp", O_RDONLY | O_CLOEXEC)},
              posix::Fd{open("/proc/net/igmp6", O_RDONLY | O_CLOEXEC)}},
      lan_(make_interface(plan.lan)) {
    std::ranges::transform(plan.ports, std::back_inserter(ports_), make_interface);
    set_option("ipv4/ping_group_range", weft::format("{0} {0}", getgid()));
    for (const char* forwarding : {"ipv4/ip_forward", "ipv6/conf/all/forwarding"}) {
        set_option(forwarding, plan.is_gateway ? "1" : "0");
    }
    configure_interfaces(plan);
}

void Network::join() const {
    static char guard = 0;
    weft_join given{
        queries_.get(), notices_.get(), {groups_[0].get(), groups_[1].get()}, lan_.get()};
    std::ranges::transform(ports_, given.ports, &posix::Fd::get);
    const weft_call call{.kind = WEFT_CALL_JOIN,
                         .guard = reinterpret_cast<uintptr_t>(&guard),
                         .address = reinterpret_cast<uintptr_t>(&given)};
    auto [ours, theirs] = posix::socket_pair();
    const posix::Fd socket = posix::connect_to(Path{own_folder} / WEFT_SOCKET_NAME, SOCK_DGRAM);
    posix::check(posix::send_with_fd(socket.get(), as_bytes(std::span{&call, 1}), theirs.get()),
                 "cannot reach the fabric");
    theirs = {};
    weft_answer answer{.result = -ECONNRESET};
    recv(ours.get(), &answer, sizeof answer, MSG_WAITALL);
    if (answer.result == -WEFT_UNREADABLE) {
        throw Failure(Status::lab, "the fabric may not read this process's memory; \"weft doctor "
                                   "--native all\" may know why");
    }
    if (answer.result == -EBUSY) {
        throw Failure(Status::lab, "another container is that host already");
    }
    errno = static_cast<int>(-answer.result);
    posix::check(answer.result, "cannot join the fabric");
}

} // namespace weft::host
