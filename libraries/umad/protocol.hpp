// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Between the fabric and the library that stands in for /dev/infiniband on the host. Each open
// device is a connection, and carries what a program reads and writes there: the kernel's header,
// then a MAD. The header's status, which a program's writes do not use, makes a frame a request
// instead.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <rdma/ib_user_mad.h>

namespace weft::umad {

constexpr const char* socket_name = "umad.sock";
// What the library's environment tells it.
constexpr const char* socket_variable = "WEFT_UMAD_SOCKET";
constexpr const char* node_variable = "WEFT_UMAD_NODE"; ///< the node's index in the topology

constexpr const char* device_name = "weft0";
constexpr unsigned most_agents = 32;
constexpr size_t longest_message = 256 << 20;

/// A request that has an answer brings a descriptor, to which the fabric sends it: an errno value
/// as an int, and for `describe` each file's path and text after that, all ending in a zero byte.
enum class Request : uint32_t {
    send,
    open,           ///< a Device follows
    open_issm,      ///< likewise. The port is a subnet manager's until the connection closes
    describe,       ///< likewise: the node's files in /sys/class
    register_agent, ///< an ib_user_mad_reg_req2 follows. The library chooses the header's id
    unregister_agent,
};

struct Device {
    uint32_t node;
    uint32_t number; ///< as in "umad0"
};

using Header = ib_user_mad_hdr;

/// Shorter frames are padded, so that one read of this size gets the header, and all of most.
constexpr size_t shortest_frame = sizeof(Header) + 256;

/// `length` includes the header, as the kernel's does.
constexpr size_t frame_size(const Header& header) {
    return std::max<size_t>(header.length, shortest_frame);
}

} // namespace weft::umad
