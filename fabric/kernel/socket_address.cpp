// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "kernel/socket_address.hpp"

#include "kernel/error.hpp"

#include <cstring>

namespace weft::kernel {
namespace {

// Each begins with its family. That and a scope are in the host's byte order.
struct InetAddress : wire::Layout<InetAddress, 16> {
    static constexpr Field<uint16_t, 16, 16> port{};
    static constexpr Field<uint32_t, 32, 32> host{};
};

struct Inet6Address : wire::Layout<Inet6Address, 28> {
    static constexpr Field<uint16_t, 16, 16> port{};
    static constexpr GidField<64> host{};
    static constexpr Field<uint32_t, 192, 32> swapped_scope{};
};

struct IbAddress : wire::Layout<IbAddress, 48> {
    static constexpr Field<PKey, 16, 16> pkey{};
    static constexpr GidField<64> host{};
    static constexpr Field<uint64_t, 192, 64> service_id{};
    static constexpr Field<uint64_t, 256, 64> service_mask{};
};

} // namespace

SocketAddress SocketAddress::read(std::span<const std::byte> bytes) {
    SocketAddress result;
    require(bytes.size() >= sizeof result.family);
    std::memcpy(&result.family, bytes.data(), sizeof result.family);
    if (result.family == AF_INET && bytes.size() == InetAddress::size) {
        const auto given = InetAddress::read(bytes);
        result.host = gid_of_ipv4(given.get(InetAddress::host));
        result.service_id = given.get(InetAddress::port);
    } else if (result.family == AF_INET6 && bytes.size() == Inet6Address::size) {
        const auto given = Inet6Address::read(bytes);
        result.host = given.get(Inet6Address::host);
        result.service_id = given.get(Inet6Address::port);
        result.scope = boost::endian::endian_reverse(given.get(Inet6Address::swapped_scope));
    } else {
        require(result.family == AF_IB && bytes.size() == IbAddress::size);
        const auto given = IbAddress::read(bytes);
        result.host = given.get(IbAddress::host);
        result.service_id = given.get(IbAddress::service_id);
        result.service_mask = given.get(IbAddress::service_mask);
        result.pkey = given.get(IbAddress::pkey);
    }
    return result;
}

uint16_t SocketAddress::write(std::span<std::byte> out) const {
    const auto finish = [&](const auto& layout) {
        std::ranges::copy(layout.bytes(), out.begin());
        std::memcpy(out.data(), &family, sizeof family);
        return static_cast<uint16_t>(layout.size);
    };
    if (family == AF_INET) {
        InetAddress result;
        result.set(InetAddress::port, port());
        result.set(InetAddress::host, static_cast<uint32_t>(host.id));
        return finish(result);
    }
    if (family == AF_INET6) {
        Inet6Address result;
        result.set(Inet6Address::port, port());
        result.set(Inet6Address::host, host);
        result.set(Inet6Address::swapped_scope, boost::endian::endian_reverse(scope));
        return finish(result);
    }
    IbAddress result;
    result.set(IbAddress::pkey, pkey);
    result.set(IbAddress::host, host);
    result.set(IbAddress::service_id, service_id);
    result.set(IbAddress::service_mask, service_mask);
    return family == AF_IB ? finish(result) : 0;
}

} // namespace weft::kernel
