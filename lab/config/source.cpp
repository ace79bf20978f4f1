// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "config/source.hpp"

#include "base/refusal.hpp"
#include "base/text.hpp"
#include "config/lab_file.hpp"
#include "topology/formats/read.hpp"
#include "topology/generators.hpp"
#include "topology/parse.hpp"
#include "topology/virtual_functions.hpp"

namespace weft::lab {
namespace {

namespace fs = std::filesystem;

fabric::NameMap load_names(const std::string& file) {
    return file.empty() ? fabric::NameMap{}
                        : fabric::read_name_map(printable(file),
                                                read_users_file(file, longest_topology_file));
}

/// `folder` is where a relative path starts.
Source load_from(const std::string& argument, const fs::path& folder, bool may_be_lab_file,
                 const std::string& name_map, Source::Use use) {
    const fs::path path = argument == "-" ? "/dev/stdin" : folder / argument;
    std::error_code unreachable;
    const bool is_file = fs::exists(path, unreachable) && !fs::is_directory(path);
    if (fabric::names_generator(argument) &&
        (!is_file || argument.find(':') != std::string::npos)) {
        return {fabric::generate(argument)};
    }
    if (!is_file && argument.find('/') == std::string::npos) {
        refuse("{} is neither a file nor a generator, such as {}", quote(argument),
               fabric::list_generators());
    }
    size_t room = longest_topology_file;
    const auto read = [&room](const fs::path& file) {
        std::string text = read_users_file(file, room);
        room -= std::min(room, text.size());
        return text;
    };
    const std::string name = printable(argument == "-" ? "standard input" : path.string());
    const fs::path beside = argument == "-" ? fs::path{} : path.parent_path();
    const std::string text = read(path);
    if (!is_lab_file(path, text)) {
        auto [topology, warnings] = fabric::read_topology(
            name, text, [&](const std::string& included) { return read(beside / included); },
            {load_names(name_map), use == Source::to_examine});
        return {.topology = std::move(topology), .warnings = std::move(warnings)};
    }
    if (!may_be_lab_file) {
        refuse("{} is a lab file too, and one cannot build on another", name);
    }
    return read_lab_file(
        name, text, beside, [&](const std::string& inner, const std::string& own_map) {
            return load_from(inner, beside, false, name_map.empty() ? own_map : name_map, use);
        });
}

} // namespace

Source Source::load(const std::string& argument, const LabOptions& given, Use use) {
    Source source = load_from(argument, {}, true, given.node_name_map.text(), use);
    const Arguments& vfs = given.vfs.values;
    for (const std::string& each : vfs.empty() ? source.options.vfs.values : vfs) {
        add_virtual_functions(source.topology, each);
    }
    source.islands = find_islands(source.topology);
    source.subnets = fabric::Subnets::of(source.topology, source.islands).all;
    // Warn of unmanaged islands. Ethernet needs no manager, and each routed subnet gets its own.
    std::vector<fabric::Island> apart;
    for (size_t index = 0; const fabric::Island& island : source.islands) {
        const auto subnet = std::ranges::find(source.subnets, index++, &fabric::Subnet::island);
        if (!is_ethernet(source.topology, island) &&
            (subnet == source.subnets.end() || subnet == source.subnets.begin())) {
            apart.push_back(island);
        }
    }
    if (const auto warning = describe_islands(source.topology, apart)) {
        source.warnings.push_back(*warning);
    }
    return source;
}

} // namespace weft::lab
