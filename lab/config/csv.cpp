// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "config/csv.hpp"

#include "base/refusal.hpp"
#include "topology/parse.hpp"

#include <boost/algorithm/string.hpp>
#include <boost/tokenizer.hpp>

namespace weft::lab {
namespace {

/// Whether `mark` groups the digits in thousands, as in "8,000,000".
bool is_in_thousands(const std::string& digits, char mark) {
    std::vector<std::string> groups;
    boost::split(groups, digits, [=](char each) { return each == mark; });
    return groups.size() > 1 && !groups.front().empty() && groups.front().size() <= 3 &&
           groups.front().front() != '0' &&
           std::all_of(groups.begin() + 1, groups.end(),
                       [](const std::string& group) { return group.size() == 3; });
}

} // namespace

std::string_view take_row(std::string_view& text, char separator) {
    size_t end = 0;
    for (bool starts_cell = true; end < text.size() && text[end] != '\n'; ++end) {
        // A doubled quotation mark is treated as closing the quotes and opening them again.
        const size_t closing = starts_cell && text[end] == '"' && !text.starts_with('#')
                                   ? text.find('"', end + 1)
                                   : std::string_view::npos;
        starts_cell = closing != std::string_view::npos || text[end] == separator ||
                      (starts_cell && text[end] == ' ');
        end = closing != std::string_view::npos ? closing : end;
    }
    const std::string_view row = text.substr(0, end);
    text.remove_prefix(std::min(end + 1, text.size()));
    return row;
}

std::vector<std::string> cells_of(std::string_view row, char separator) {
    const std::string text{row};
    const boost::escaped_list_separator<char> dialect{"", {separator}, "\""};
    std::vector<std::string> cells;
    for (const std::string& cell : boost::tokenizer{text, dialect}) {
        cells.push_back(boost::trim_copy(cell));
    }
    while (!cells.empty() && cells.back().empty()) {
        cells.pop_back();
    }
    return cells;
}

std::string plain_number(const std::string& cell, char separator, bool is_whole) {
    std::string text = cell;
    for (const char* mark : {" ", "'", "\u2019", "\u2009", "\u202f"}) { // these only group digits
        boost::erase_all(text, mark);
    }
    const size_t end = std::min(text.find_first_not_of("0123456789.,"), text.size());
    std::string digits = text.substr(0, end);
    const size_t last = digits.find_last_of(".,");
    if (last == std::string::npos) {
        return text;
    }
    const char mark = digits[last];
    const char other = mark == '.' ? ',' : '.';
    const bool is_alone = digits.find_first_of(".,") == last;
    const bool is_bare = is_whole && end == text.size();
    if (digits.find(other) != std::string::npos) {
        if (!is_in_thousands(digits.substr(0, last), other)) {
            return cell;
        }
        std::erase(digits, other);
    } else if (is_in_thousands(digits, mark) && (!is_alone || is_bare)) {
        std::erase(digits, mark);
    } else if (is_in_thousands(digits, ',') && separator != ';') {
        refuse("in {} the comma may be decimal or between thousands; write {} or {}", quote(cell),
               boost::replace_all_copy(text, ",", "."), boost::erase_all_copy(text, ","));
    }
    std::ranges::replace(digits, ',', '.');
    return digits + text.substr(end);
}

} // namespace weft::lab
