// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "topology/formats/cursor.hpp"

namespace weft::fabric {
namespace {

bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

} // namespace

std::string_view Cursor::rest() {
    while (!rest_.empty() && is_space(rest_.front())) {
        rest_.remove_prefix(1);
    }
    return rest_;
}

bool Cursor::at_digit() { return !at_end() && rest_.front() >= '0' && rest_.front() <= '9'; }

bool Cursor::skip(std::string_view text) {
    const bool found = rest().starts_with(text);
    rest_.remove_prefix(found ? text.size() : 0);
    return found;
}

void Cursor::expect(std::string_view text) {
    if (!skip(text)) {
        fail(quote(text));
    }
}

std::string_view Cursor::word() {
    size_t size = 0;
    for (rest(); size < rest_.size() && !is_space(rest_[size]);) {
        ++size;
    }
    return take(size);
}

uint64_t Cursor::number(std::string_view what, uint64_t most, int base) {
    base = skip("0x") || skip("0X") ? 16 : base;
    uint64_t value = 0;
    const auto result = std::from_chars(rest_.begin(), rest_.end(), value, base);
    if (result.ec != std::errc{}) {
        fail(what);
    }
    if (value > most) {
        refuse("{} is too large for {}, which is at most {}", value, what, most);
    }
    take(result.ptr - rest_.begin());
    return value;
}

std::string_view Cursor::quoted(std::string_view what, char mark, bool greedy) {
    const size_t end = greedy ? rest().rfind(mark) : rest().find(mark, 1);
    if (!rest_.starts_with(mark) || end == 0 || end == std::string_view::npos) {
        fail(weft::format("{} between {} marks", what, mark));
    }
    return take(end + 1).substr(1, end - 1);
}

std::string_view Cursor::take(size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
}

void Cursor::fail(std::string_view expected) {
    refuse("expected {} at {}", expected, at_end() ? "the end of the line" : quote(rest_));
}

Cursor take_line(std::string_view& text) {
    const size_t end = std::min(text.find('\n'), text.size());
    const Cursor line{text.substr(0, end)};
    text.remove_prefix(std::min(end + 1, text.size()));
    return line;
}

} // namespace weft::fabric
