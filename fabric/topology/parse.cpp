// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "topology/parse.hpp"

#include "base/refusal.hpp"

#include <algorithm>
#include <boost/algorithm/string/join.hpp>
#include <boost/algorithm/string/split.hpp>
#include <cmath>
#include <functional>

namespace weft::fabric {
namespace {

using Unit = std::pair<std::string_view, double>;

/// A decimal number, perhaps with an exponent, then one of the units.
std::optional<double> parse_quantity(std::string_view text, std::initializer_list<Unit> units) {
    double value = 0;
    const auto result = std::from_chars(text.begin(), text.end(), value);
    const auto* unit = std::ranges::find_if(units, [&](const Unit& each) {
        return same_letters(each.first, std::string_view{result.ptr, text.end()});
    });
    return result.ec == std::errc{} && unit != units.end() && std::isfinite(value)
               ? std::optional{value * unit->second}
               : std::nullopt;
}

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

} // namespace

/// Boost's iequals copies a locale for each call, which doubles the time to read a file.
bool same_letters(std::string_view a, std::string_view b) {
    return std::ranges::equal(
        a, b, [](unsigned char x, unsigned char y) { return std::toupper(x) == std::toupper(y); });
}

std::string quote(std::string_view text) {
    constexpr size_t longest = 80;
    std::string shown{text.substr(0, longest)};
    std::ranges::replace_if(shown, [](unsigned char c) { return std::isprint(c) == 0; }, '?');
    return '"' + shown + (text.size() > longest ? "...\"" : "\"");
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
    std::vector<std::string> words;
    boost::split(words, text, [=](char c) { return separators.find(c) != std::string_view::npos; });
    std::erase(words, "");
    return words;
}

unsigned parse_count(std::string_view text, std::string_view what, unsigned most, unsigned least) {
    const auto count = parse_number<unsigned>(text);
    if (!count || *count < least || *count > most) {
        refuse("{} is from {} to {}, not {}", what, least, most, quote(text));
    }
    return *count;
}

bool parse_boolean(std::string_view text, std::string_view what) {
    const bool is_on = same_letters(text, "on") || same_letters(text, "true");
    if (!is_on && !same_letters(text, "off") && !same_letters(text, "false")) {
        refuse("{} is true or false, or on or off; not {}", what, quote(text));
    }
    return is_on;
}

uint64_t parse_size(std::string_view text, std::string_view what, uint64_t most) {
    std::string compact{text};
    std::erase(compact, ' ');
    constexpr double k = 1024;
    const double size = parse_quantity(compact, {{"", 1},
                                                 {"B", 1},
                                                 {"K", k},
                                                 {"KB", k},
                                                 {"KiB", k},
                                                 {"M", k * k},
                                                 {"MB", k * k},
                                                 {"MiB", k * k},
                                                 {"G", k * k * k},
                                                 {"GB", k * k * k},
                                                 {"GiB", k * k * k}})
                            .value_or(0);
    // "65.536" may have a separator of thousands.
    const bool is_clear = size >= k || (size == std::floor(size) && !compact.ends_with(".000"));
    if (!is_clear || size < 1 || size > static_cast<double>(most)) {
        refuse("{}: {} is not a size such as 4096, 64K or 8M, from 1 to {} bytes", what,
               quote(text), most);
    }
    return std::llround(size);
}

std::chrono::nanoseconds parse_time(std::string_view text, std::string_view what,
                                    bool may_be_zero) {
    constexpr double a_year = 365 * 24 * 3600e9;
    std::string compact{text};
    std::erase(compact, ' ');
    const double time = parse_quantity(compact, {{"ns", 1},
                                                 {"us", 1e3},
                                                 {"\u00b5s", 1e3},
                                                 {"ms", 1e6},
                                                 {"", 1e9},
                                                 {"s", 1e9},
                                                 {"m", 60e9},
                                                 {"min", 60e9},
                                                 {"h", 3600e9}})
                            .value_or(-1);
    if (time < (may_be_zero ? 0 : 1) || time > a_year) {
        refuse("{}: {} is not a time such as 500ms, 90s, 10m or 2h", what, quote(text));
    }
    return std::chrono::nanoseconds{std::llround(time)};
}

std::optional<uint64_t> parse_bits_per_second(std::string_view text) {
    for (const std::string_view suffix : {"bit/s", "b/s", "bps", "bit"}) {
        text.remove_suffix(text.ends_with(suffix) ? suffix.size() : 0);
    }
    const double bits = parse_quantity(text, {{"M", 1e6}, {"G", 1e9}}).value_or(0);
    return bits < 1e6 || bits > 1e13 ? std::nullopt : std::optional{static_cast<uint64_t>(bits)};
}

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

uint32_t parse_centimetres(std::string_view text) {
    const double length =
        parse_quantity(text, {{"", 100}, {"m", 100}, {"cm", 1}, {"km", 1e5}}).value_or(0);
    if (length < 1 || length > 1e7) {
        refuse("a length is from 1cm to 100km, such as 3m; not {}", quote(text));
    }
    return std::lround(length);
}

std::optional<link::Medium> parse_medium(std::string_view text) {
    for (const link::Medium medium : {link::Medium::copper, link::Medium::optical}) {
        if (same_letters(to_string(medium), text)) {
            return medium;
        }
    }
    return std::nullopt;
}

std::string_view to_string(link::Medium medium) {
    return medium == link::Medium::copper ? "copper" : "optical";
}

std::string to_string(link::Rates rate) {
    return std::format("{}{}", rate.widest().name, rate.fastest().name);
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
    const auto rates = link::Rates::up_to(width ? parse_width(*width) : otherwise.widest().width,
                                          speed ? parse_speed(*speed) : otherwise.fastest().speed);
    return {.widths = width ? rates.widths : otherwise.widths,
            .speeds = speed ? rates.speeds : otherwise.speeds};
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
