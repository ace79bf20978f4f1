// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A lab file: a lab's whole description, in TOML. Documentation/reference/topologies.rst has the
// format.
#pragma once

#include "config/source.hpp"

namespace weft::lab {

bool is_lab_file(const std::filesystem::path& path, std::string_view text);

/// Relative paths start at `folder`. `load` is called to load the topology that the file builds on.
/// Throws std::invalid_argument, with the line number.
Source read_lab_file(
    const std::string& name, std::string_view text, const std::filesystem::path& folder,
    const std::function<Source(const std::string& topology, const std::string& name_map)>& load);

} // namespace weft::lab
