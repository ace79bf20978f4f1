// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "topology/formats/seen_rates.hpp"

#include "topology/parse.hpp"

namespace weft::fabric {

link::Speed parse_seen_speed(std::string_view text) {
    double gigabits = 0;
    if (std::from_chars(text.begin(), text.end(), gigabits).ptr == text.end()) {
        for (const link::Generation& each : link::generations) {
            const double share = gigabits * 1e6 / static_cast<double>(each.kilobits);
            if (share > 0.9 && share < 1.01) {
                return each.speed;
            }
        }
    }
    return parse_speed(text);
}

Survey::LinkFacts parse_seen_rate(std::string_view width, std::string_view speed) {
    const auto is_known = [](std::string_view text) {
        return !text.starts_with('?') && text != "N/A" && !same_letters(text, "undefined") &&
               !same_letters(text, "unknown");
    };
    if (!is_known(width) && !is_known(speed)) {
        return {};
    }
    const link::Rates usual;
    const link::Width wide = is_known(width) ? parse_width(width) : usual.widest().width;
    const link::Speed fast = is_known(speed) ? parse_seen_speed(speed) : usual.fastest().speed;
    if (!is_known(width) || !is_known(speed)) {
        return {.enabled = link::Rates::up_to(wide, fast)};
    }
    return {.seen = link::Rates{wide, fast}};
}

} // namespace weft::fabric
