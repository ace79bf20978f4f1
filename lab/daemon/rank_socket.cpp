// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "daemon/rank_socket.hpp"

#include "daemon/parcel.hpp"

namespace weft::device {

RankSocket::RankSocket(posix::Reactor& reactor, posix::Fd socket, fabric::Fabric& fabric)
    : fabric_(fabric), connection_(
                           reactor, std::move(socket),
                           [this] {
                               while (const auto parcel = Parcel::first_of(connection_.input())) {
                                   fabric_.hear(parcel->bytes);
                                   connection_.consume(parcel->whole_size());
                               }
                           },
                           Connection::full) {
    connection_.read_more_at_once();
    fabric.outbox().connect([this](uint32_t rank, std::span<const std::byte> bytes) {
        const Parcel::Heading heading = Parcel{rank, bytes}.heading();
        connection_.write(as_bytes(std::span{&heading, 1}));
        connection_.write(bytes);
        connection_.flush();
    });
}

RankSocket::~RankSocket() {
    fabric_.outbox().connect([](uint32_t, std::span<const std::byte>) {});
}

} // namespace weft::device
