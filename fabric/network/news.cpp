// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "network/news.hpp"

namespace weft::fabric {

void News::tell(link::List<Listener>& listeners, bool sorts) {
    items_.clear();
    for (size_t at = 0; at != bytes.size(); at += sizeof(Heading) + items_.back().first.size) {
        Heading heading{};
        std::memcpy(&heading, &bytes[at], sizeof heading);
        items_.emplace_back(heading, bytes.data() + at + sizeof heading);
    }
    if (sorts) {
        std::ranges::sort(items_, {},
                          [](const auto& item) { return std::pair{item.first.node, item.second}; });
    }
    for (const auto& [heading, item] : items_) {
        for (const Listener& listener : listeners) {
            if (listener.topic_ == heading.topic) {
                listener.hear_({item, heading.size});
            }
        }
    }
    bytes.clear();
}

} // namespace weft::fabric
