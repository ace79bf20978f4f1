// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "network/outbox.hpp"

namespace weft::fabric {

std::span<std::byte> Outbox::extend(uint32_t rank, size_t size) {
    std::vector<std::byte>& bytes = waiting_[rank];
    bytes.resize(bytes.size() + size);
    scheduler_.at_end_of_turn(sender_);
    return std::span{bytes}.last(size);
}

void Outbox::connect(std::function<void(uint32_t, std::span<const std::byte>)> carrier) {
    carrier_ = std::move(carrier);
    scheduler_.at_end_of_turn(sender_);
}

void Outbox::send_all() {
    for (auto& [rank, bytes] : waiting_) {
        if (carrier_ && !bytes.empty()) {
            carrier_(rank, bytes);
            bytes.clear();
        }
    }
}

} // namespace weft::fabric
