// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "native/netlink.hpp"

#include "hca/addresses.hpp"

#include <cstring>
#include <linux/if_tun.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sstream>
#include <sys/ioctl.h>
#include <unistd.h>

namespace weft::native {
namespace {

/// What follows a message's header: a struct, and then attributes.
template <class Body> std::pair<Body, NetlinkAttributes> parse(const nlmsghdr& message) {
    std::pair<Body, NetlinkAttributes> result{};
    if (message.nlmsg_len >= NLMSG_SPACE(sizeof(Body))) {
        std::memcpy(&result.first, NLMSG_DATA(&message), sizeof(Body));
        const std::span all{reinterpret_cast<const std::byte*>(&message), message.nlmsg_len};
        result.second = attributes_in(all.subspan(NLMSG_SPACE(sizeof(Body))));
    }
    return result;
}

std::optional<Gid> ip_address_in(std::span<const uint8_t> bytes) {
    if (bytes.size() == 4) {
        return gid_of_ipv4(boost::endian::load_big_u32(bytes.data()));
    }
    return bytes.size() == 16 ? std::optional{hca::load_gid(bytes.first<16>())} : std::nullopt;
}

std::istringstream read_afresh(const posix::Fd& file) {
    std::string text(256 << 10, 0);
    size_t size = 0;
    for (ssize_t more = 0; (more = pread(file.get(), &text[size], text.size() - size, size)) > 0;) {
        size += more;
    }
    text.resize(size);
    return std::istringstream{text};
}

} // namespace

NetlinkAttributes attributes_in(std::span<const std::byte> bytes) {
    NetlinkAttributes all;
    int left = static_cast<int>(bytes.size());
    for (const auto* each = reinterpret_cast<const rtattr*>(bytes.data()); RTA_OK(each, left);
         each = RTA_NEXT(each, left)) {
        all[each->rta_type] = {static_cast<const uint8_t*>(RTA_DATA(each)), RTA_PAYLOAD(each)};
    }
    return all;
}

void Netlink::ask(const nlmsghdr& request, const std::function<void(const nlmsghdr&)>& take) const {
    constexpr unsigned most_reads = 64;
    alignas(nlmsghdr) std::array<std::byte, 32768> buffer; // NOLINT(*-member-init)
    send(socket_.get(), &request, request.nlmsg_len, MSG_DONTWAIT | MSG_NOSIGNAL);
    for (unsigned reads = 0; reads < most_reads; ++reads) {
        ssize_t left = recv(socket_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
        if (left <= 0) {
            return;
        }
        for (const auto* each = reinterpret_cast<const nlmsghdr*>(buffer.data());
             NLMSG_OK(each, left); each = NLMSG_NEXT(each, left)) {
            if (each->nlmsg_type >= RTM_BASE) {
                take(*each);
            }
        }
    }
}

std::optional<Netlink::Route> Netlink::route(Gid destination, unsigned interface) {
    constexpr size_t most_cached = 4096;
    if (routes_.size() == most_cached) {
        routes_.clear();
    }
    const auto [entry, is_new] = routes_.try_emplace({destination, interface});
    if (is_new) {
        entry->second = look_up(destination, interface);
    }
    return entry->second;
}

std::optional<Netlink::Route> Netlink::look_up(Gid destination, unsigned interface) const {
    struct {
        nlmsghdr header{.nlmsg_type = RTM_GETROUTE, .nlmsg_flags = NLM_F_REQUEST};
        rtmsg body{};
        rtattr by_interface{RTA_LENGTH(sizeof(uint32_t)), RTA_OIF};
        uint32_t interface = 0;
        rtattr by_destination{.rta_type = RTA_DST};
        std::array<uint8_t, 16> destination{};
    } request;
    const size_t size = is_ipv4(destination) ? 4 : 16;
    hca::store_gid(request.destination,
                   is_ipv4(destination) ? Gid{destination.id << 32} : destination);
    request.header.nlmsg_len = sizeof request - request.destination.size() + size;
    request.body = {.rtm_family = static_cast<uint8_t>(is_ipv4(destination) ? AF_INET : AF_INET6),
                    .rtm_dst_len = static_cast<uint8_t>(8 * size)};
    request.interface = interface;
    request.by_destination.rta_len = RTA_LENGTH(size);

    std::optional<Route> result;
    ask(request.header, [&](const nlmsghdr& message) {
        auto [body, attributes] = parse<rtmsg>(message);
        Route found{.kind = body.rtm_type == RTN_LOCAL ? Route::local : Route::unicast,
                    .source = ip_address_in(attributes[RTA_PREFSRC]).value_or(Gid{}),
                    .next_hop = ip_address_in(attributes[RTA_GATEWAY]).value_or(destination)};
        found.kind = body.rtm_type == RTN_BROADCAST ? Route::broadcast : found.kind;
        if (attributes[RTA_OIF].size() == sizeof found.interface) {
            std::memcpy(&found.interface, attributes[RTA_OIF].data(), sizeof found.interface);
            result = found;
        }
    });
    return result;
}

unsigned Netlink::index_of(const posix::Fd& device) const {
    ifreq request{};
    posix::check(ioctl(device.get(), TUNGETIFF, &request), "TUNGETIFF");
    posix::check(ioctl(socket_.get(), SIOCGIFINDEX, &request), "SIOCGIFINDEX");
    return request.ifr_ifindex;
}

ifreq Netlink::request_for(unsigned index) const {
    ifreq request{};
    request.ifr_ifindex = static_cast<int>(index);
    ioctl(socket_.get(), SIOCGIFNAME, &request);
    return request;
}

kernel::NetDevice::Settings Netlink::settings_of(unsigned index) const {
    ifreq flags = request_for(index);
    ifreq mtu = flags;
    ioctl(socket_.get(), SIOCGIFFLAGS, &flags);
    ioctl(socket_.get(), SIOCGIFMTU, &mtu);
    return {index, (flags.ifr_flags & IFF_UP) != 0, static_cast<unsigned>(mtu.ifr_mtu),
            addresses_of(index), groups_of(index)};
}

void Netlink::set_mtu(unsigned index, unsigned mtu) const {
    ifreq request = request_for(index);
    request.ifr_mtu = static_cast<int>(mtu);
    ioctl(socket_.get(), SIOCSIFMTU, &request);
}

std::vector<Gid> Netlink::addresses_of(unsigned index) const {
    struct {
        nlmsghdr header{NLMSG_LENGTH(sizeof(ifaddrmsg)), RTM_GETADDR, NLM_F_REQUEST | NLM_F_DUMP};
        ifaddrmsg body{};
    } const request;
    std::vector<Gid> addresses;
    ask(request.header, [&](const nlmsghdr& message) {
        auto [body, attributes] = parse<ifaddrmsg>(message);
        const auto own =
            ip_address_in(attributes[attributes.contains(IFA_LOCAL) ? IFA_LOCAL : IFA_ADDRESS]);
        if (own && body.ifa_index == index) {
            addresses.push_back(*own);
        }
    });
    return addresses;
}

/// In igmp, a line for each interface is followed by an indented one for each of its groups, with
/// the address's bytes reversed. In igmp6, a line has an interface's index and name, and a group.
std::vector<Gid> Netlink::groups_of(unsigned index) const {
    std::vector<Gid> groups;
    std::istringstream lines = read_afresh(groups_[0]);
    unsigned current = 0;
    for (std::string line; std::getline(lines, line);) {
        if (!line.starts_with('\t')) {
            current = std::strtoul(line.c_str(), nullptr, 10);
        } else if (current == index) {
            groups.push_back(gid_of_ipv4(
                boost::endian::endian_reverse<uint32_t>(std::strtoul(line.c_str(), nullptr, 16))));
        }
    }
    lines = read_afresh(groups_[1]);
    for (std::string name, digits, rest;
         lines >> current >> name >> digits && getline(lines, rest);) {
        const bool stays_in_host = digits.starts_with("ff01");
        if (current == index && digits.size() == 32 && !stays_in_host) {
            groups.push_back({std::strtoull(digits.substr(0, 16).c_str(), nullptr, 16),
                              std::strtoull(&digits[16], nullptr, 16)});
        }
    }
    return groups;
}

} // namespace weft::native
