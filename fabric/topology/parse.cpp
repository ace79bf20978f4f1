// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "topology/parse.hpp"

#include "base/refusal.hpp"

#include <algorithm>
#include <boost/algorithm/string/join.hpp>
#include <functional>
#include <magic_enum/magic_enum.hpp>

namespace weft::fabric {
namespace {

uint64_t parse_pace(const std::string& text) {
    if (text == "unlimited" || text == "line") {
        return text == "line" ? link::Cable::line_rate : link::Cable::unpaced;
    }
    const std::optional<uint64_t> bits = parse_bits_per_second(text);
    if (!bits) {
        refuse(
            R"(a rate is "line", "unlimited", or bits a second from 1M, such as 500M or 2G; not {})",
            quote(text));
    }
    return *bits;
}

Mtu parse_mtu(std::string_view text) {
    for (const Mtu mtu : {Mtu::b256, Mtu::b512, Mtu::b1024, Mtu::b2048, Mtu::b4096}) {
        if (parse_number<uint32_t>(text) == bytes(mtu)) {
            return mtu;
        }
    }
    refuse("an MTU is 256, 512, 1024, 2048 or 4096, not {}", quote(text));
}

/// Of names with "+" between them.
unsigned mask_of(const std::string& text, const auto& parse) {
    const std::vector<std::string> names = split(text, "+");
    unsigned mask = parse(names.empty() ? text : names.front());
    for (const std::string& name : names) {
        mask |= parse(name);
    }
    return mask;
}

} // namespace

link::Width parse_width(std::string_view text) {
    for (const link::LaneCount& each : link::lane_counts) {
        if (same_letters(each.name, text) || parse_number<unsigned>(text) == each.lanes) {
            return each.width;
        }
    }
    refuse("a width is 1x, 2x, 4x, 8x or 12x, not {}", quote(text));
}

link::Speed parse_speed(std::string_view text) {
    for (const link::Generation& each : link::generations) {
        if (same_letters(each.name, text)) {
            return each.speed;
        }
    }
    refuse("a speed is SDR, DDR, QDR, FDR10, FDR, EDR, HDR, NDR or XDR, not {}", quote(text));
}

std::optional<link::Medium> parse_medium(std::string_view text) {
    return magic_enum::enum_cast<link::Medium>(text, magic_enum::case_insensitive);
}

std::string_view to_string(link::Medium medium) { return magic_enum::enum_name(medium); }

std::string to_string(link::Rates rate) {
    return weft::format("{}{}", rate.widest().name, rate.fastest().name);
}

Options::Options(std::span<const std::string> words) {
    if (constexpr size_t most = 32; words.size() > most) {
        refuse("there are more than {} options", most);
    }
    for (const std::string& word : words) {
        const size_t equals = word.find('=');
        if (equals == std::string::npos && !parse_medium(word)) {
            refuse("{} is not KEY=VALUE", quote(word));
        }
        const std::string key = equals == std::string::npos ? "medium" : word.substr(0, equals);
        if (std::ranges::count(given_, key, &decltype(given_)::value_type::first) != 0) {
            refuse("{} is given twice", quote(key));
        }
        given_.emplace_back(key, word.substr(equals + 1));
    }
}

std::optional<std::string> Options::take(std::string_view key) {
    if (std::ranges::count(asked_, key) == 0) {
        asked_.emplace_back(key);
    }
    const auto found = std::ranges::find(given_, key, &decltype(given_)::value_type::first);
    return found == given_.end() ? std::nullopt : std::optional{found->second};
}

unsigned Options::take_count(std::string_view key, unsigned otherwise, unsigned most,
                             unsigned least) {
    const auto text = take(key);
    return text ? parse_count(*text, key, most, least) : otherwise;
}

link::Rates Options::take_rates(link::Rates otherwise) {
    const auto speed = take("speed");
    const auto width = take("width");
    link::Rates listed = otherwise;
    listed.widths = width ? mask_of(*width, parse_width) : listed.widths;
    listed.speeds = speed ? mask_of(*speed, parse_speed) : listed.speeds;
    const auto lower = link::Rates::up_to(listed.widest().width, listed.fastest().speed);
    const auto is_highest = [](const auto& text) {
        return text && text->find('+') == std::string::npos;
    };
    return {.widths = is_highest(width) ? lower.widths : listed.widths,
            .speeds = is_highest(speed) ? lower.speeds : listed.speeds};
}

LinkLayer Options::take_link(LinkLayer otherwise) {
    constexpr std::array<std::string_view, 3> names{"infiniband", "ethernet",
                                                    "infiniband+ethernet"};
    if (const auto text = take("link")) {
        const auto* found = std::ranges::find_if(names, std::bind_front(same_letters, *text));
        if (found == names.end()) {
            refuse("link is infiniband, ethernet or infiniband+ethernet, not {}", quote(*text));
        }
        otherwise.kind = static_cast<LinkLayer::Kind>(found - names.begin());
    }
    return otherwise;
}

LinkLayer Options::take_switch_link(LinkLayer otherwise) {
    LinkLayer link = take_link(otherwise);
    for (const auto& [key, setting] : {std::pair{"pfc", &link.pfc}, {"ecn", &link.ecn}}) {
        if (const auto text = take(key)) {
            if (link.kind != LinkLayer::ethernet) {
                refuse("{} is for switches with link=ethernet", key);
            }
            *setting = parse_boolean(*text, key);
        }
    }
    return link;
}

link::Cable Options::take_cable(link::Cable otherwise) {
    if (const auto text = take("medium")) {
        const auto medium = parse_medium(*text);
        if (!medium) {
            refuse("a cable is copper or optical, not {}", quote(*text));
        }
        otherwise.medium = *medium;
    }
    if (const auto text = take("length")) {
        otherwise.centimetres = parse_centimetres(*text);
    }
    if (const auto text = take("mtu")) {
        otherwise.mtu = parse_mtu(*text);
    }
    if (const auto text = take("rate")) {
        otherwise.pace = parse_pace(*text);
    }
    return otherwise;
}

void Options::finish() const {
    for (const auto& [key, value] : given_) {
        if (std::ranges::count(asked_, key) == 0) {
            refuse("there is no option {} here, only {}", quote(key), boost::join(asked_, ", "));
        }
    }
}

} // namespace weft::fabric
