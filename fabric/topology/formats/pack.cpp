// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Both ends are the same build, so values are packed as they lie in memory.
#include "topology/formats/pack.hpp"

#include <istream>
#include <ostream>

namespace weft::fabric {
namespace {

template <class T> void move_bytes(std::ostream& out, std::span<T> values) {
    out.write(reinterpret_cast<const char*>(values.data()), values.size_bytes());
}
template <class T> void move_bytes(std::istream& in, std::span<T> values) {
    in.read(reinterpret_cast<char*>(values.data()), values.size_bytes());
}

/// Reads or writes, as the stream does.
template <class Stream, class T> void transfer(Stream& stream, T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
        move_bytes(stream, std::span{&value, 1});
    } else {
        size_t size = value.size();
        transfer(stream, size);
        if constexpr (!std::is_const_v<T>) {
            value.resize(size);
        }
        move_bytes(stream, std::span{value.data(), size});
    }
}

template <class Stream, class Node> void transfer_node(Stream& stream, Node& node) {
    auto& [type, name, anonymous, identity, ports, rates, link, far_rank] = node;
    auto& [guid, system_guid, description, vendor, device, enhanced, addresses] = identity;
    [&stream](auto&... fields) {
        (transfer(stream, fields), ...);
    }(type, name, anonymous, ports, rates, link, far_rank, guid, system_guid, description, vendor,
      device, enhanced, addresses);
}

} // namespace

void pack(std::ostream& out, const Topology& topology) {
    const size_t count = topology.nodes().size();
    transfer(out, count);
    for (const Topology::Node& node : topology.nodes()) {
        transfer_node(out, node);
    }
    transfer(out, topology.cables());
}

Topology unpack(std::istream& in) {
    in.exceptions(std::ios::failbit);
    Topology topology;
    size_t count = 0;
    for (transfer(in, count); count != 0; --count) {
        Topology::Node node;
        transfer_node(in, node);
        topology.add_node(std::move(node));
    }
    std::vector<Topology::Cable> cables;
    transfer(in, cables);
    for (const Topology::Cable& cable : cables) {
        topology.add_cable(cable.a, cable.b, cable);
    }
    return topology;
}

} // namespace weft::fabric
