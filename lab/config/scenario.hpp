// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A scenario: a timeline of faults, in TOML. Documentation/reference/faults.rst has the format.
#pragma once

#include "api/faults.hpp"
#include "faults/fault.hpp"

#include <filesystem>

namespace weft::lab {

struct Scenario {
    std::optional<uint64_t> seed;
    std::vector<api::ScenarioEntry> entries;

    // Both throw std::invalid_argument, with the line number.

    static Scenario load(const std::filesystem::path& path);
    static Scenario parse(const std::string& name, std::string_view text);
    /// Parses each fault against a lab's nodes, and throws std::invalid_argument if one is invalid.
    void check(const faults::Setting& setting) const;
};

} // namespace weft::lab
