// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "supervisor/fabric_link.hpp"

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/read.hpp>

namespace weft::lab {

void FabricLink::connect(posix::Fd socket) {
    socket_ = make_stream(loop_.executor, std::move(socket));
    loop_.start(read_all());
    loop_.start(write_all());
}

void FabricLink::close() { shutdown(socket_.native_handle(), SHUT_RDWR); }

void FabricLink::send(const daemon::Message& message, posix::Fd attachment) {
    outgoing_.push_back({message.frame(), std::move(attachment)});
    loop_.notify();
}

Task<std::string> FabricLink::exchange(std::string name, std::string body, posix::Fd attachment) {
    check_();
    const auto reply = std::make_shared<std::optional<daemon::Message>>();
    awaited_[++last_id_] = reply;
    send({last_id_, std::move(name), std::move(body)}, std::move(attachment));
    co_await loop_.until([&] { return check_(), reply->has_value(); }, std::chrono::minutes{1});
    if (!*reply) {
        throw Failure(Status::lab, "the lab does not answer; if its processes are stopped, they go "
                                   "on when they get SIGCONT");
    }
    if ((*reply)->failure) {
        throw Failure(*(*reply)->failure, "{}", (*reply)->body);
    }
    co_return std::move((*reply)->body);
}

// Both loops end quietly when the socket closes. Supervisor::watch() reports the fabric's exit.

Task<> FabricLink::write_all() {
    for (;;) {
        co_await loop_.until([this] { return !outgoing_.empty(); });
        Outgoing& next = outgoing_.front();
        for (std::span left = as_bytes(std::span{next.bytes}); !left.empty();) {
            if (const ssize_t size = posix::send_with_fd(socket_.native_handle(), left,
                                                         next.attachment.get(), MSG_DONTWAIT);
                size >= 0) {
                left = left.subspan(size);
                next.attachment = {};
            } else if (errno == EAGAIN) {
                co_await socket_.async_wait(Stream::wait_write);
            } else {
                co_return;
            }
        }
        outgoing_.pop_front();
    }
}

Task<> FabricLink::read_all() {
    for (uint32_t size = 0;; size = 0) {
        co_await async_read(socket_, asio::buffer(&size, sizeof size), asio::as_tuple);
        std::string bytes(size, 0);
        if (const auto [error, count] =
                co_await async_read(socket_, asio::buffer(bytes), asio::as_tuple);
            error || count == 0) {
            co_return;
        }
        auto message = unpack<daemon::Message>(std::move(bytes));
        if (message.id == 0) {
            handlers_.at(message.name)(std::move(message.body));
        } else if (const auto awaited = awaited_.extract(message.id);
                   awaited && !awaited.mapped().expired()) {
            *awaited.mapped().lock() = std::move(message);
        }
        loop_.notify();
    }
}

} // namespace weft::lab
