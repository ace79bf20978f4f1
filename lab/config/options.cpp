// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "config/options.hpp"

#include "base/parse.hpp"
#include "topology/tiers.hpp"

#include <boost/pfr.hpp>

namespace weft::lab {

std::string local_path(const std::string& value, const Path& folder,
                       const fabric::Topology& /*topology*/) {
    return folder / value;
}

std::string local_kernel(const std::string& value, const Path& folder,
                         const fabric::Topology& /*topology*/) {
    const size_t start = value.rfind('=') + 1;
    return is_named_kernel(value.substr(start))
               ? value
               : value.substr(0, start) + (folder / value.substr(start)).string();
}

std::string local_disk(const std::string& value, const Path& folder,
                       const fabric::Topology& /*topology*/) {
    const size_t start = value.find('=') + 1;
    return start == 0 ? value : value.substr(0, start) + (folder / value.substr(start)).string();
}

std::string checked_sls(const std::string& value, const Path& /*folder*/,
                        const fabric::Topology& topology) {
    fabric::parse_adaptive_sls(value, topology);
    return value;
}

std::string checked_host(const std::string& value, const Path& /*folder*/,
                         const fabric::Topology& topology) {
    (void)topology.find_host(value);
    return value;
}

std::string checked_shards(const std::string& value, const Path& /*folder*/,
                           const fabric::Topology& /*topology*/) {
    parse_count(value, "shards", most_shards);
    return value;
}

std::string checked_cpus(const std::string& value, const Path& /*folder*/,
                         const fabric::Topology& /*topology*/) {
    parse_count(value, "cpus", most_cpus);
    return value;
}

std::vector<std::pair<std::string, Option*>> LabOptions::all() {
    std::vector<std::pair<std::string, Option*>> table;
    constexpr auto names = boost::pfr::names_as_array<LabOptions>();
    boost::pfr::for_each_field(*this, [&](Option& option, size_t index) {
        std::ranges::replace(table.emplace_back(names.at(index), &option).first, '_', '-');
    });
    return table;
}

void LabOptions::fill_from(LabOptions file, Purpose purpose) {
    const auto theirs = file.all();
    for (size_t index = 0; const auto& [name, option] : all()) {
        if (option->values.empty() && option->purpose <= purpose) {
            option->values = theirs[index].second->values;
        }
        ++index;
    }
}

} // namespace weft::lab
