// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "daemon/rank_socket.hpp"

#include "daemon/rank_message.hpp"

namespace weft::daemon {

RankSocket::RankSocket(posix::Reactor& reactor, posix::Fd socket, fabric::Fabric& fabric)
    : fabric_(fabric),
      connection_(
          reactor, std::move(socket),
          [this] {
              while (const auto rank_message = RankMessage::first_of(connection_.input())) {
                  fabric_.hear(rank_message->bytes);
                  connection_.consume(rank_message->whole_size());
              }
          },
          posix::Connection::full) {
    connection_.read_more_at_once();
    fabric.outbox().connect([this](uint32_t rank, std::span<const std::byte> bytes) {
        const RankMessage::Heading heading = RankMessage{rank, bytes}.heading();
        connection_.write(as_bytes(std::span{&heading, 1}));
        connection_.write(bytes);
        connection_.flush();
    });
}

RankSocket::~RankSocket() {
    fabric_.outbox().connect([](uint32_t, std::span<const std::byte>) {});
}

} // namespace weft::daemon
