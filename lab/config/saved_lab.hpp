// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The lab file that "weft save" writes: a lab as it stands, with nothing left to another file.
#pragma once

#include "config/source.hpp"

namespace weft::lab {

/// Such a file starts with this, by which "weft save" knows one that it may replace.
constexpr std::string_view saved_lab_heading = "# A lab as it stood. \"weft up\" brings it back.\n";

/// Only `source`'s topology, options, OpenSM's files and state are used. Throws
/// std::invalid_argument if the file would be too long to read.
std::string write_saved_lab(Source source);

/// Each of the state's lists, with its key.
std::vector<std::pair<std::string, Arguments*>> lists_of(daemon::SavedState& state);

/// Deflates up to 64 KiB, and writes that in hexadecimal.
std::string squeeze(std::string_view bytes);
/// Throws std::invalid_argument if the text has been damaged.
std::string unsqueeze(const std::string& text);

} // namespace weft::lab
