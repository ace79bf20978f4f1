// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "config/scenario.hpp"

#include "base/parse.hpp"
#include "base/refusal.hpp"
#include "base/text.hpp"
#include "config/settings_file.hpp"

namespace weft::lab {

Scenario Scenario::load(const std::filesystem::path& path) {
    constexpr size_t longest = 2 << 20;
    return parse(printable(path.string()), read_users_file(path, longest));
}

Scenario Scenario::parse(const std::string& name, std::string_view text) {
    constexpr unsigned version = 1;
    Scenario scenario{.seed = 0};
    SettingsFile::parse(name, text, "scenario", version, [&](SettingsFile& file) {
        file.with_one("seed", [&](const std::string& seed) {
            scenario.seed = parse_whole(seed, "seed", 0, INT64_MAX);
        });
        file.with_each("faults", [&](const std::string& fault) {
            if (scenario.entries.size() == faults::most_faults) {
                refuse("there are more than {} faults, the limit", faults::most_faults);
            }
            scenario.entries.push_back({fault, file.place()});
        });
        file.finally([&] {
            if (!file.is_list("faults") && scenario.entries.empty()) {
                refuse(R"(it has no faults; list them as in: faults = ["loss switch1:1 rate=1%"])");
            }
        });
    });
    return scenario;
}

void Scenario::check(const faults::Setting& setting) const {
    for (const auto& [fault, place] : entries) {
        try {
            read_fault(split(fault, " \t\n"), setting);
        } catch (const std::invalid_argument& mistake) {
            refuse("{}{}", place.value_or(""), mistake.what());
        }
    }
}

} // namespace weft::lab
