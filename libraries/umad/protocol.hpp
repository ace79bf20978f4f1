// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The protocol between the fabric and the library that emulates /dev/infiniband on the host. Each
// open device is one connection, which carries the frames that a program reads and writes: the
// kernel's header, then a MAD. A program's writes do not use the header's status field, so in
// frames to the fabric it holds a Request.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <rdma/ib_user_mad.h>

namespace weft::umad {

constexpr const char* socket_name = "umad.sock";
// The environment variables that configure the library.
constexpr const char* socket_variable = "WEFT_UMAD_SOCKET";
constexpr const char* node_variable = "WEFT_UMAD_NODE"; ///< the node's index in the topology

constexpr const char* device_name = "weft0";
constexpr unsigned most_agents = 32;
constexpr size_t longest_message = 256 << 20;

/// A request that needs a reply passes a file descriptor, to which the fabric writes an errno value
/// as an int. For `describe`, each file's path and text follow, each NUL-terminated.
enum class Request : uint32_t {
    send,
    open,           ///< a Device follows
    open_issm,      ///< a Device follows. The port has IsSM set until the connection closes
    describe,       ///< a Device follows. Returns the node's files in /sys/class
    register_agent, ///< an ib_user_mad_reg_req2 follows. The library chooses the header's id
    unregister_agent,
};

struct Device {
    uint32_t node;
    uint32_t number; ///< as in "umad0"
};

/// The older form of a registration, as the newer one.
inline ib_user_mad_reg_req2 modernize(const ib_user_mad_reg_req& old) {
    ib_user_mad_reg_req2 request{
        .qpn = old.qpn,
        .mgmt_class = old.mgmt_class,
        .mgmt_class_version = old.mgmt_class_version,
        .oui = static_cast<uint32_t>(old.oui[0] << 16 | old.oui[1] << 8 | old.oui[2]),
        .rmpp_version = old.rmpp_version};
    std::memcpy(request.method_mask, old.method_mask, sizeof request.method_mask);
    return request;
}

using Header = ib_user_mad_hdr;

/// Shorter frames are padded to this size, so one read gets a header and a whole 256-byte MAD.
constexpr size_t shortest_frame = sizeof(Header) + 256;

/// `length` includes the header, as the kernel's does.
constexpr size_t frame_size(const Header& header) {
    return std::max<size_t>(header.length, shortest_frame);
}

} // namespace weft::umad
