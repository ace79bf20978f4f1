// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Parses CSV as spreadsheets save it, with numbers in the format of their locale.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft::lab {

/// Takes the first row off the text. That is a line, unless a cell in quotes has line breaks.
std::string_view take_row(std::string_view& text, char separator);

/// The row's cells, trimmed, and without trailing empty cells.
std::vector<std::string> cells_of(std::string_view row, char separator);

/// Normalizes a number and its unit to use a decimal point and no thousands separators. An
/// ambiguous mark separates thousands if the number `is_whole` and has no unit. Otherwise a point
/// is decimal, and a comma is decimal if `separator` is ";" and else throws std::invalid_argument.
/// Other text is returned unchanged.
std::string plain_number(const std::string& cell, char separator, bool is_whole);

} // namespace weft::lab
