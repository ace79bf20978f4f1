// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "config/saved_lab.hpp"

#include "base/parse.hpp"
#include "base/refusal.hpp"
#include "config/node_words.hpp"
#include "config/settings_file.hpp"
#include "topology/virtual_functions.hpp"

#include <boost/algorithm/hex.hpp>
#include <boost/pfr.hpp>
#include <libdeflate.h>

namespace weft::lab {
namespace {

void write_list(std::string& file, const std::string& key, const Arguments& values) {
    if (values.empty()) {
        return;
    }
    file += weft::format("\n{} = [\n", key);
    for (const std::string& value : values) {
        file += weft::format("  {},\n", as_toml_string(value));
    }
    file += "]\n";
}

/// Cards' switches and VFs are left out, since the option "vfs" makes them again.
void write_topology(std::string& file, const fabric::Topology& topology) {
    Arguments nodes;
    for (const fabric::Topology::Node& node : topology.nodes()) {
        if (!node.physical_function) {
            nodes.push_back(words_of(node));
        }
    }
    Arguments cables;
    for (fabric::Topology::Cable cable : topology.cables()) {
        bool is_inside = false;
        for (fabric::PortId* end : {&cable.a, &cable.b}) {
            const fabric::Topology::Node& node = topology.nodes()[end->node];
            if (node.physical_function) {
                is_inside |= !node.is_switch() || end->port != fabric::uplink_port;
                *end = {*node.physical_function, 1};
            }
        }
        if (!is_inside) {
            cables.push_back(words_of(topology, cable));
        }
    }
    write_list(file, "nodes", nodes);
    write_list(file, "cables", cables);
}

} // namespace

std::vector<std::pair<std::string, Arguments*>> lists_of(daemon::SavedState& state) {
    std::vector<std::pair<std::string, Arguments*>> lists;
    constexpr auto names = boost::pfr::names_as_array<daemon::SavedState>();
    boost::pfr::for_each_field(state, [&](Arguments& list, size_t index) {
        std::ranges::replace(lists.emplace_back(names.at(index), &list).first, '_', '-');
    });
    return lists;
}

std::string write_saved_lab(Source source) {
    std::string file = weft::format("{}version = 1\n", saved_lab_heading);
    for (const auto& [name, option] : source.options.all()) {
        if (option->form == Option::list) {
            write_list(file, name, option->values);
        } else if (!option->values.empty()) {
            file += weft::format("\n{} = {}\n", name, as_toml_string(option->text()));
        }
    }
    write_topology(file, source.topology);
    for (const auto& [name, list] : lists_of(source.state)) {
        write_list(file, name, *list);
    }
    file += source.sm_files.empty() ? "" : "\n[sm-files]\n";
    for (const auto& [name, text] : source.sm_files) {
        file += weft::format("{} = {}\n", as_toml_string(name), as_toml_string(text));
    }
    if (file.size() > longest_settings_file) {
        refuse("the lab would take more than {} MiB, the limit for a lab file",
               longest_settings_file >> 20);
    }
    return file;
}

std::string squeeze(std::string_view bytes) {
    const std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> compressor{
        libdeflate_alloc_compressor(6), libdeflate_free_compressor};
    std::string less(libdeflate_zlib_compress_bound(compressor.get(), bytes.size()), 0);
    less.resize(libdeflate_zlib_compress(compressor.get(), bytes.data(), bytes.size(), less.data(),
                                         less.size()));
    return boost::algorithm::hex_lower(less);
}

std::string unsqueeze(const std::string& text) try {
    const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> decompressor{
        libdeflate_alloc_decompressor(), libdeflate_free_decompressor};
    const std::string less = boost::algorithm::unhex(text);
    std::array<char, 65536> bytes{};
    size_t size = 0;
    if (libdeflate_zlib_decompress(decompressor.get(), less.data(), less.size(), bytes.data(),
                                   bytes.size(), &size) != LIBDEFLATE_SUCCESS) {
        throw boost::algorithm::hex_decode_error{};
    }
    return {bytes.data(), size};
} catch (const boost::algorithm::hex_decode_error&) {
    refuse(R"({} is not as "weft save" wrote it)", quote(text));
}

} // namespace weft::lab
