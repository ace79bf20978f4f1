// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "umad/client.hpp"

#include <bit>
#include <cstring>
#include <poll.h>
#include <sys/socket.h>

namespace weft::umad {
namespace {

constexpr size_t mad_header_size = 24;

[[noreturn]] void throw_errno(int error) {
    throw std::system_error(error, std::generic_category(), "umad");
}

/// Call after send() or recv() fails within a frame. Polls on EAGAIN or EINTR, else throws EIO.
void wait_to_go_on(int fd, short events) {
    if (errno != EAGAIN && errno != EINTR) {
        throw_errno(EIO);
    }
    pollfd wanted{.fd = fd, .events = events};
    poll(&wanted, 1, -1);
}

} // namespace

Client::FirstPart Client::make_frame(Header header, std::span<const std::byte> body) {
    FirstPart frame{};
    header.length = sizeof header + body.size();
    std::memcpy(frame.data(), &header, sizeof header);
    std::ranges::copy(body.first(std::min(body.size(), frame.size() - sizeof header)),
                      &frame[sizeof header]);
    return frame;
}

void Client::send_all(std::span<const std::byte> bytes, int attachment) const {
    while (!bytes.empty()) {
        if (const ssize_t sent = posix::send_with_fd(fd(), bytes, attachment); sent >= 0) {
            bytes = bytes.subspan(sent);
            attachment = -1;
        } else {
            wait_to_go_on(fd(), POLLOUT);
        }
    }
}

void Client::receive_all(std::span<std::byte> bytes, bool wait) const {
    while (!bytes.empty()) {
        const ssize_t size = recv(fd(), bytes.data(), bytes.size(), MSG_DONTWAIT);
        if (size > 0) {
            bytes = bytes.subspan(size);
            wait = true;
        } else if (size == 0 || (errno == EAGAIN && !wait)) {
            throw_errno(size == 0 ? EIO : EAGAIN);
        } else {
            wait_to_go_on(fd(), POLLIN);
        }
    }
}

std::string Client::call(Request request, uint32_t id, std::span<const std::byte> body) {
    auto [ours, theirs] = posix::socket_pair();
    send_all(make_frame({.id = id, .status = static_cast<uint32_t>(request)}, body), theirs.get());
    theirs = {};
    std::string answer;
    std::array<char, 4096> part{};
    for (ssize_t size = 0; (size = recv(ours.get(), part.data(), part.size(), 0)) > 0 ||
                           (size < 0 && errno == EINTR);) {
        answer.append(part.data(), std::max<ssize_t>(size, 0));
    }
    int error = EIO;
    answer.copy(reinterpret_cast<char*>(&error), sizeof error);
    if (error != 0) {
        throw_errno(error);
    }
    return answer.substr(sizeof error);
}

std::string Client::ask(Request request, Device device) {
    const std::scoped_lock lock{writing_};
    return call(request, 0, as_bytes(std::span{&device, 1}));
}

void Client::register_agent(ib_user_mad_reg_req2& request) {
    const std::scoped_lock lock{writing_};
    if ((request.flags & ~IB_USER_MAD_REG_FLAGS_CAP) != 0) {
        request.flags = IB_USER_MAD_REG_FLAGS_CAP; // tells the caller the supported flags
        throw_errno(EINVAL);
    }
    request.id = std::countr_one(agents_.to_ullong());
    if (request.id == most_agents) {
        throw_errno(ENOMEM);
    }
    call(Request::register_agent, request.id, as_bytes(std::span{&request, 1}));
    agents_.set(request.id);
}

void Client::unregister_agent(uint32_t id) {
    const std::scoped_lock lock{writing_};
    if (id >= most_agents || !agents_[id]) {
        throw_errno(EINVAL);
    }
    agents_.reset(id);
    send_all(
        make_frame({.id = id, .status = static_cast<uint32_t>(Request::unregister_agent)}, {}));
}

void Client::write(std::span<const std::byte> frame) {
    Header header{};
    if (frame.size() < sizeof header + mad_header_size || frame.size() > longest_message) {
        throw_errno(EINVAL);
    }
    std::memcpy(&header, frame.data(), sizeof header);
    header.status = static_cast<uint32_t>(Request::send);
    const std::scoped_lock lock{writing_};
    if (header.id >= most_agents || !agents_[header.id]) {
        throw_errno(EINVAL);
    }
    send_all(make_frame(header, frame.subspan(sizeof header)));
    send_all(frame.subspan(std::min(frame.size(), shortest_frame)));
}

size_t Client::read(std::span<std::byte> out, bool wait) {
    const std::scoped_lock lock{reading_};
    if (out.size() < shortest_frame) {
        throw_errno(EINVAL);
    }
    FirstPart first = too_long_.value_or(FirstPart{});
    if (!std::exchange(too_long_, std::nullopt)) {
        receive_all(first, wait);
    }
    Header header{};
    std::memcpy(&header, first.data(), sizeof header);
    std::ranges::copy(first, out.begin());
    if (header.length > out.size()) {
        too_long_ = first;
    } else {
        receive_all(out.first(frame_size(header)).subspan(first.size()), true);
    }
    return header.length;
}

} // namespace weft::umad
