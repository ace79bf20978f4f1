// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The words in which people describe nodes and cables, such as "speed=NDR length=3m". They are the
// same in a generator, a lab file and a command. A wrong one throws std::invalid_argument.
#pragma once

#include "link/cable.hpp"
#include "topology/link_layer.hpp"

#include <charconv>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace weft::fabric {

/// Nothing unless all of the text is the number.
template <class Number> std::optional<Number> parse_number(std::string_view text, int base = 10) {
    Number value{};
    const auto result = std::from_chars(text.begin(), text.end(), value, base);
    return result.ec == std::errc{} && result.ptr == text.end() ? std::optional{value}
                                                                : std::nullopt;
}

/// For a message: in quotes, shortened, and with nothing in it that could drive a terminal.
std::string quote(std::string_view text);

/// Whatever their case.
bool same_letters(std::string_view a, std::string_view b);

/// Splits at any of the separators, and drops empty words.
std::vector<std::string> split(std::string_view text, std::string_view separators);

/// `what` starts the message, as in "hcas is from 1 to 8".
unsigned parse_count(std::string_view text, std::string_view what, unsigned most,
                     unsigned least = 1);
/// "on" or "true", or "off" or "false".
bool parse_boolean(std::string_view text, std::string_view what);
/// Seconds, or a number and one of ns, us, ms, s, m and h.
std::chrono::nanoseconds parse_time(std::string_view text, std::string_view what,
                                    bool may_be_zero = false);
/// Bytes, or a number and one of K, M and G, which are powers of 1024.
uint64_t parse_size(std::string_view text, std::string_view what, uint64_t most);
/// Such as "500M" or "2Gb/s"; nothing if it is not from 1M to 10,000G.
std::optional<uint64_t> parse_bits_per_second(std::string_view text);
link::Width parse_width(std::string_view text);
link::Speed parse_speed(std::string_view text);
uint32_t parse_centimetres(std::string_view text);
std::optional<link::Medium> parse_medium(std::string_view text);
std::string_view to_string(link::Medium medium);
/// Such as "4xHDR".
std::string to_string(link::Rates rate);

class Options {
  public:
    /// Each word is KEY=VALUE, or a medium by itself.
    explicit Options(std::span<const std::string> words);

    std::optional<std::string> take(std::string_view key);
    unsigned take_count(std::string_view key, unsigned otherwise, unsigned most,
                        unsigned least = 1);

    /// speed= and width=, as the best that a node or cable has.
    link::Rates take_rates(link::Rates otherwise);
    /// link=.
    LinkLayer take_link(LinkLayer otherwise);
    /// The same, and pfc= and ecn=.
    LinkLayer take_switch_link(LinkLayer otherwise);
    /// medium=, length=, mtu= and rate=.
    link::Cable take_cable(link::Cable otherwise);

    /// Refuses the words that nobody has asked for.
    void finish() const;

  private:
    std::vector<std::pair<std::string, std::string>> given_;
    std::vector<std::string> asked_;
};

} // namespace weft::fabric
