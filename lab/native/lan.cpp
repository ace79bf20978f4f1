// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "native/lan.hpp"

#include <algorithm>

namespace weft::native {

Lan::Port::Port(Lan& lan, std::function<void(std::span<const std::byte>)> deliver)
    : lan_(lan), deliver_(std::move(deliver)) {
    lan.ports_.push_back(this);
}

Lan::Port::~Port() {
    std::erase(lan_.ports_, this);
    std::erase_if(lan_.table_, [this](const auto& each) { return each.second == this; });
}

void Lan::Port::send(std::span<const std::byte> frame) {
    constexpr size_t largest_table = 1 << 16;
    if (frame.size() < wire::Ethernet::size) {
        return;
    }
    const auto header = wire::Ethernet::read(frame);
    if (lan_.table_.size() == largest_table) {
        lan_.table_.clear();
    }
    if (!is_multicast(header.source())) {
        lan_.table_[header.source()] = this;
    }
    const auto known = lan_.table_.find(header.destination());
    for (const Port* each :
         known != lan_.table_.end() ? std::span{&known->second, 1} : lan_.ports_) {
        if (each != this) {
            each->deliver_(frame);
        }
    }
}

void Lan::flush() {
    for (Guest& guest : guests_) {
        guest.socket.flush();
    }
}

} // namespace weft::native
