// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "native/verbs/events.hpp"

#include <cstring>

namespace weft::native {

bool EventFile::push(uint64_t element, uint32_t type) {
    constexpr size_t longest_backlog = 1 << 20;
    if (backlog_.size() >= longest_backlog) {
        return false;
    }
    backlog_.push_back({element, type});
    if (backlog_.size() == 1) {
        has_room();
    }
    return true;
}

void EventFile::has_room() {
    while (!backlog_.empty() && send(as_bytes(std::span{backlog_.front()}).first(kind))) {
        backlog_.pop_front();
    }
}

uint32_t EventFile::withdraw(uint64_t element) {
    const std::vector<std::byte> unread = take_back();
    for (size_t end = unread.size(); end >= kind; end -= kind) {
        std::memcpy(backlog_.emplace_front().data(), &unread[end - kind], kind);
    }
    const size_t count =
        std::erase_if(backlog_, [element](const Record& each) { return each[0] == element; });
    has_room();
    return count;
}

} // namespace weft::native
