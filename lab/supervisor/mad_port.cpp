// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "supervisor/mad_port.hpp"

namespace weft::lab {

MadPort::MadPort(const LabFolder& lab, uint32_t node, unsigned port, wire::MadClass mad_class)
    : device_(lab.path() / umad::socket_name), node_(node), port_(port), class_(mad_class) {
    device_.ask(umad::Request::open, {node, std::max(port, 1U) - 1});
    ib_user_mad_reg_req2 agent{.qpn = raw(is_administration() ? Qpn::gsi : Qpn::smi),
                               .mgmt_class = raw(mad_class),
                               .mgmt_class_version = version(),
                               .rmpp_version = static_cast<uint8_t>(is_administration())};
    device_.register_agent(agent);
}

Lid MadPort::read_lid(std::string_view name) {
    const std::string files = device_.ask(umad::Request::describe, {node_, 0});
    const std::string path = weft::format("/ports/{}/{}", port_, name);
    return Lid(std::stoul(files.substr(files.find(path + '\0') + path.size() + 1), nullptr, 0));
}

std::span<const std::byte> MadPort::exchange(wire::Mad request, Lid to,
                                             std::chrono::milliseconds timeout) {
    using wire::Mad;
    request.set(Mad::base_version, 1);
    request.set(Mad::mad_class, class_);
    request.set(Mad::class_version, version());
    request.set(Mad::transaction, ++last_transaction_);
    struct Frame {
        umad::Header header;
        Mad mad;
    } const frame{{.timeout_ms = static_cast<uint32_t>(timeout.count()),
                   .qpn = htobe32(raw(is_administration() ? Qpn::gsi : Qpn::smi)),
                   .qkey = htobe32(raw(QKey::gsi)),
                   .lid = htobe16(raw(to))},
                  request};
    device_.write(as_bytes(std::span{&frame, 1}));
    size_t size = 0;
    while ((size = device_.read(buffer_, true)) > buffer_.size()) {
        buffer_.resize(size);
    }
    const bool timed_out = reinterpret_cast<const umad::Header*>(buffer_.data())->status != 0;
    return timed_out ? std::span<std::byte>{}
                     : std::span{buffer_}.first(size).subspan(sizeof(umad::Header));
}

} // namespace weft::lab
