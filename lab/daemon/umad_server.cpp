// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "daemon/umad_server.hpp"

#include "native/node_files.hpp"

#include <sys/socket.h>

namespace weft::daemon {
namespace {

template <class T> T load_from(std::span<const std::byte> bytes) {
    T value{};
    std::memcpy(&value, bytes.data(), sizeof value);
    return value;
}

std::string errno_answer(int error) {
    return {reinterpret_cast<const char*>(&error), sizeof error};
}

} // namespace

UmadServer::UmadServer(posix::Reactor& reactor, const std::filesystem::path& socket,
                       fabric::Fabric& fabric, hosts::MadLayers& layers)
    : reactor_(reactor), fabric_(fabric), layers_(layers),
      listener_(reactor, posix::listen_at(socket), [this] {
          if (posix::Fd client{accept4(listener_.fd(), nullptr, nullptr, SOCK_CLOEXEC)}) {
              clients_.emplace_back(*this, std::move(client));
          }
      }) {}

bool UmadServer::flush_clients() {
    has_output_ = false;
    return clients_.remove_if([](Client& client) {
        client.connection.flush();
        return client.connection.is_closed();
    }) != 0;
}

/// The connection is full duplex, since a program may write any number of MADs before it reads one.
UmadServer::Client::Client(UmadServer& server, posix::Fd socket)
    : connection(
          server.reactor_, std::move(socket), [this] { read_frames(); }, posix::Connection::full),
      server_(server) {}

UmadServer::Client::~Client() {
    if (is_manager_) {
        layer_->set_manager(false);
    }
}

void UmadServer::Client::read_frames() {
    while (connection.input().size() >= umad::shortest_frame) {
        const auto header = load_from<umad::Header>(connection.input());
        if (header.length < sizeof header || header.length > umad::longest_message ||
            header.id >= umad::most_agents) {
            connection.close();
            return;
        }
        if (connection.input().size() < umad::frame_size(header)) {
            return;
        }
        const std::string answer = serve(
            header, connection.input().first(umad::frame_size(header)).subspan(sizeof header));
        for (const posix::Fd& asker : connection.consume(umad::frame_size(header))) {
            posix::send_with_fd(asker.get(), as_bytes(std::span{answer}), -1, MSG_DONTWAIT);
        }
    }
}

std::string UmadServer::Client::serve(const umad::Header& header, std::span<const std::byte> body) {
    switch (const auto request = static_cast<umad::Request>(header.status)) {
    case umad::Request::send:
        if (agents_) {
            agents_->send(header, body.first(header.length - sizeof header));
        }
        return {};
    case umad::Request::open:
    case umad::Request::open_issm:
        return errno_answer(
            open(load_from<umad::Device>(body), request == umad::Request::open_issm));
    case umad::Request::describe:
        if (const uint32_t node = load_from<umad::Device>(body).node; server_.has_node(node)) {
            std::string answer = errno_answer(0);
            for (const auto& [path, text] : native::sysfs_files(server_.fabric_.node(node))) {
                ((answer += path) += '\0') += text + '\0';
            }
            return answer;
        }
        break;
    case umad::Request::register_agent:
        return errno_answer(
            agents_ && agents_->add(header.id, load_from<ib_user_mad_reg_req2>(body)) ? 0 : EINVAL);
    case umad::Request::unregister_agent:
        if (agents_) {
            agents_->remove(header.id);
        }
        return {};
    }
    return errno_answer(EINVAL);
}

int UmadServer::Client::open(umad::Device device, bool as_manager) {
    if (layer_ != nullptr || !server_.has_node(device.node)) {
        return ENODEV;
    }
    management::Node& node = server_.fabric_.node(device.node);
    const std::vector<unsigned> ports = native::umad_ports(node);
    if (device.number >= ports.size()) {
        return ENOENT;
    }
    const unsigned port = ports[device.number];
    layer_ = &server_.layers_.of(node, port);
    agents_.emplace(*layer_, std::bind_front(&Client::deliver, this));
    if (as_manager && layer_->is_manager()) {
        return EAGAIN;
    }
    if (as_manager) {
        layer_->set_manager(is_manager_ = true);
    }
    return 0;
}

void UmadServer::Client::deliver(const umad::Header& header, std::span<const std::byte> message) {
    static constexpr std::array<std::byte, umad::shortest_frame> padding{};
    if (connection.backlog() < native::MadAgents::longest_backlog) {
        connection.write(as_bytes(std::span{&header, 1}));
        connection.write(message);
        connection.write(std::span{padding}.first(umad::frame_size(header) - header.length));
        server_.has_output_ = true;
    }
}

} // namespace weft::daemon
