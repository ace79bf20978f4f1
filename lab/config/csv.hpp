// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A table as spreadsheets save it: in rows of cells, and with numbers as their locale writes them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft::lab {

/// Takes the first row off the text. That is a line, unless a cell in quotes has line breaks.
std::string_view take_row(std::string_view& text, char separator);

/// Trimmed, and without the empty ones at the end.
std::vector<std::string> cells_of(std::string_view row, char separator);

/// A number, and any unit after it, with a decimal point and no marks between its thousands. A mark
/// that can be either is between thousands if the number `is_whole` and has no unit. Otherwise the
/// file's separator tells, or else it throws std::invalid_argument. Any other text stays as it is.
std::string plain_number(const std::string& cell, char separator, bool is_whole);

} // namespace weft::lab
