// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Numbers, sizes, times and rates as people type them. A wrong one throws std::invalid_argument,
// with a message that starts with `what`.
#pragma once

#include <charconv>
#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace weft {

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
/// Such as "1.5 Gb/s".
std::string describe_bit_rate(double bits_per_second);
/// Metres, or a number and one of cm, m and km.
uint32_t parse_centimetres(std::string_view text);
/// In decimal, or in hexadecimal after "0x".
std::optional<uint64_t> whole_number(std::string_view text);
uint64_t parse_whole(std::string_view text, std::string_view what, uint64_t least, uint64_t most);

} // namespace weft
