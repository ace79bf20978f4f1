// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "daemon/umad_server.hpp"

#include "daemon/sysfs.hpp"

#include <sys/socket.h>

namespace weft::daemon {
namespace {

using boost::endian::big_to_native;
using boost::endian::native_to_big;

template <class T> T load_from(std::span<const std::byte> bytes) {
    T value{};
    std::memcpy(&value, bytes.data(), sizeof value);
    return value;
}

std::string errno_answer(int error) {
    return {reinterpret_cast<const char*>(&error), sizeof error};
}

management::Peer peer_of(const umad::Header& header) {
    return {.lid = Lid{big_to_native(header.lid)},
            .qp = Qpn{big_to_native(header.qpn) & mask24},
            // As in a work request, a Q_Key with the top bit set means the QP's own Q_Key.
            .qkey = big_to_native(header.qkey) >> 31 != 0 ? QKey::gsi
                                                          : QKey{big_to_native(header.qkey)},
            .sl = static_cast<uint8_t>(header.sl % 16),
            .path_bits = header.path_bits,
            .pkey_index = header.pkey_index,
            .gid =
                header.grh_present != 0 ? std::optional{hca::load_gid(header.gid)} : std::nullopt};
}

umad::Header header_of(uint32_t id, const hosts::Delivery& delivery) {
    const management::Peer& peer = delivery.peer;
    umad::Header header{.id = id,
                        .status = delivery.timed_out ? ETIMEDOUT : 0U,
                        .length = static_cast<uint32_t>(sizeof header + delivery.message.size()),
                        .qpn = native_to_big(raw(peer.qp)),
                        .lid = native_to_big(raw(peer.lid)),
                        .sl = peer.sl,
                        .path_bits = peer.path_bits,
                        .pkey_index = peer.pkey_index};
    if (peer.gid) {
        header.grh_present = 1;
        header.hop_limit = 255;
        boost::endian::store_big_u64(&header.gid[0], peer.gid->prefix);
        boost::endian::store_big_u64(&header.gid[8], peer.gid->id);
    }
    return header;
}

/// Validates a registration as Linux does. Class 0 registers for no requests, and only sends.
bool is_valid(const ib_user_mad_reg_req2& request) {
    constexpr unsigned classes = 0x50;
    constexpr unsigned versions = 0x83;
    const wire::MadClass mad_class{request.mgmt_class};
    const bool is_of_smps =
        mad_class == wire::MadClass::subnet || mad_class == wire::MadClass::subnet_directed;
    if (request.qpn > 1 || request.rmpp_version > 1) {
        return false;
    }
    if (request.mgmt_class == 0) {
        return request.flags == 0;
    }
    return (request.mgmt_class < classes || is_of_smps) && request.mgmt_class_version < versions &&
           is_of_smps == (request.qpn == 0) && request.oui <= mask24 &&
           (request.oui != 0 || !has_vendor(mad_class)) &&
           (request.rmpp_version == 0 || hosts::has_rmpp(mad_class));
}

} // namespace

UmadServer::UmadServer(posix::Reactor& reactor, const std::filesystem::path& socket,
                       fabric::Fabric& fabric)
    : reactor_(reactor), fabric_(fabric), listener_(reactor, posix::listen_at(socket), [this] {
          if (posix::Fd client{accept4(listener_.fd(), nullptr, nullptr, SOCK_CLOEXEC)}) {
              clients_.emplace_back(*this, std::move(client));
          }
      }) {}

bool UmadServer::flush_clients() {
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
        send(header, body.first(header.length - sizeof header));
        return {};
    case umad::Request::open:
    case umad::Request::open_issm:
        return errno_answer(
            open(load_from<umad::Device>(body), request == umad::Request::open_issm));
    case umad::Request::describe:
        if (const uint32_t node = load_from<umad::Device>(body).node;
            node < server_.fabric_.topology().nodes().size()) {
            std::string answer = errno_answer(0);
            for (const auto& [path, text] : sysfs_files(server_.fabric_.node(node))) {
                ((answer += path) += '\0') += text + '\0';
            }
            return answer;
        }
        break;
    case umad::Request::register_agent:
        return errno_answer(register_agent(header.id, load_from<ib_user_mad_reg_req2>(body)));
    case umad::Request::unregister_agent:
        agents_[header.id].reset();
        return {};
    }
    return errno_answer(EINVAL);
}

int UmadServer::Client::open(umad::Device device, bool as_manager) {
    if (layer_ != nullptr || device.node >= server_.fabric_.topology().nodes().size()) {
        return ENODEV;
    }
    management::Node& node = server_.fabric_.node(device.node);
    const std::vector<unsigned> ports = umad_ports(node);
    if (device.number >= ports.size()) {
        return ENOENT;
    }
    const unsigned port = ports[device.number];
    layer_ = &server_.layers_.try_emplace({device.node, port}, node, port).first->second;
    if (as_manager && layer_->is_manager()) {
        return EAGAIN;
    }
    if (as_manager) {
        layer_->set_manager(is_manager_ = true);
    }
    return 0;
}

int UmadServer::Client::register_agent(uint32_t id, const ib_user_mad_reg_req2& request) {
    using Methods = decltype(hosts::Registration::methods);
    const hosts::Registration wanted{
        .mad_class = wire::MadClass{request.mgmt_class},
        .class_version = request.mgmt_class_version,
        .vendor = request.oui,
        .methods = request.mgmt_class == 0
                       ? Methods{}
                       : Methods{request.method_mask[1]} << 64 | Methods{request.method_mask[0]},
        .uses_rmpp = request.rmpp_version != 0 && (request.flags & IB_USER_MAD_USER_RMPP) == 0};
    if (layer_ == nullptr || !is_valid(request) || !layer_->is_free(wanted)) {
        return EINVAL;
    }
    agents_[id] = std::make_unique<hosts::Agent>(
        *layer_, wanted, [this, id](const hosts::Delivery& delivery) { deliver(id, delivery); });
    return 0;
}

void UmadServer::Client::send(const umad::Header& header, std::span<const std::byte> message) {
    if (hosts::Agent* agent = agents_[header.id].get()) {
        agent->send(message, peer_of(header),
                    {std::chrono::milliseconds{header.timeout_ms}, header.retries});
    }
}

/// Like the kernel, drops MADs for a program that is not reading: here, once 64 MiB is queued.
void UmadServer::Client::deliver(uint32_t id, const hosts::Delivery& delivery) {
    constexpr size_t longest_backlog = 64 << 20;
    static constexpr std::array<std::byte, umad::shortest_frame> padding{};
    if (connection.backlog() < longest_backlog) {
        const umad::Header header = header_of(id, delivery);
        connection.write(as_bytes(std::span{&header, 1}));
        connection.write(delivery.message);
        connection.write(std::span{padding}.first(umad::frame_size(header) - header.length));
        server_.has_output_ = true;
    }
}

} // namespace weft::daemon
