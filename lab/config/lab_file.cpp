// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "config/lab_file.hpp"

#include "config/node_words.hpp"
#include "config/saved_lab.hpp"
#include "config/settings_file.hpp"
#include "topology/alterations.hpp"
#include "topology/formats/cursor.hpp"

namespace weft::lab {
namespace {

constexpr unsigned lab_file_version = 1;

void read_alterations(SettingsFile& file, fabric::Topology& topology) {
    fabric::Alterations alterations{topology};
    file.with_each("remove", [&](const std::string& text) { alterations.remove(text); });
    file.with_each("change",
                   [&](const std::string& text) { alterations.change(split(text, " \t\n")); });
    file.finally([&] { alterations.apply(); });
}

void read_nodes(SettingsFile& file, fabric::Topology& topology) {
    Arguments usual_words;
    link::Rates usual;
    for (const std::string key : {"speed", "width"}) {
        file.with_one(key, [&](const std::string& value) {
            usual_words.push_back(weft::format("{}={}", key, value));
            usual = fabric::Options{usual_words}.take_rates({});
        });
    }
    const auto words = [](const std::string& text) { return split(text, " \t\n,"); };
    file.with_each("nodes",
                   [&](const std::string& text) { add_node_in_full(topology, words(text)); });
    file.with_each("switches", [&](const std::string& text) {
        fabric::add_switch(topology, words(text), usual);
    });
    file.with_each("routers", [&](const std::string& text) {
        fabric::add_router(topology, words(text), usual);
    });
    file.with_each(
        "hosts", [&](const std::string& text) { fabric::add_host(topology, words(text), usual); });
    file.with_each("cables",
                   [&](const std::string& text) { fabric::add_cable(topology, words(text)); });
}

void read_options(SettingsFile& file, const Path& folder, Source& source) {
    for (const auto& [name, option] : source.options.all()) {
        const auto take = [&](const std::string& value) {
            option->values.push_back(option->in_lab_file != nullptr
                                         ? option->in_lab_file(value, folder, source.topology)
                                         : value);
        };
        option->form == Option::list ? file.with_each(name, take) : file.with_one(name, take);
    }
    file.finally([&] {
        if (file.is_list("vm") && source.options.vm.values.empty()) {
            source.options.vm.values = {"none"};
        }
    });
}

void read_state(SettingsFile& file, Source& source) {
    for (const auto& [name, list] : lists_of(source.state)) {
        file.with_each(name, [&](const std::string& text) {
            const std::vector<std::string> words = split(text, " ");
            if (words.empty()) {
                refuse("an entry of {} is empty", name);
            }
            if (list == &source.state.routes || list == &source.state.hidden_faults) {
                (void)unsqueeze(words.back());
            }
            const bool is_of_port =
                list == &source.state.counters || list == &source.state.untrained;
            list->push_back(is_of_port && !source.state.hidden_faults.empty() &&
                                    text.find(':') == std::string::npos
                                ? unsqueeze(text)
                                : text);
        });
    }
    file.with_table("sm-files", [&](const std::string& name, const std::string& text) {
        if (name.empty() || name == "." || name == ".." ||
            name.find_first_of(std::string_view{"/\0", 2}) != std::string::npos) {
            refuse("{} is not the name of a file in OpenSM's folder", quote(name));
        }
        source.sm_files[name] = text;
    });
}

} // namespace

/// A lab file without the .toml extension is recognized by its first key, "version" or "topology".
bool is_lab_file(const std::filesystem::path& path, std::string_view text) {
    if (path.extension() == ".toml") {
        return true;
    }
    fabric::Cursor cursor{text};
    while (cursor.skip("#")) {
        const std::string_view comment = cursor.take(text.size());
        cursor = fabric::Cursor{comment.substr(std::min(comment.find('\n'), comment.size()))};
    }
    return (cursor.skip("version") || cursor.skip("topology")) && cursor.skip("=");
}

Source read_lab_file(const std::string& name, std::string_view text,
                     const std::filesystem::path& folder,
                     const std::function<Source(const std::string&, const std::string&)>& load) {
    Source source;
    SettingsFile::parse(name, text, "lab file", lab_file_version, [&](SettingsFile& file) {
        std::string name_map;
        file.with_one("node-name-map", [&](const std::string& path) { name_map = folder / path; });
        file.with_one("topology",
                      [&](const std::string& argument) { source = load(argument, name_map); });
        read_alterations(file, source.topology);
        read_nodes(file, source.topology);
        read_options(file, folder, source);
        read_state(file, source);
        file.finally([&] {
            if (source.topology.nodes().empty()) {
                refuse(R"(it has no nodes; give a "topology", or "hosts" and "cables")");
            }
        });
    });
    return source;
}

} // namespace weft::lab
