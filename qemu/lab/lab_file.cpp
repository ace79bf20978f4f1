// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "lab/lab_file.hpp"

#include "fabric/additions.hpp"
#include "fabric/formats/cursor.hpp"
#include "lab/text.hpp"

#include <boost/algorithm/string/join.hpp>
#include <toml++/toml.hpp>

namespace weft::lab {
namespace {

constexpr int64_t lab_file_version = 1;
constexpr size_t longest_lab_file = 8 << 20;

class LabFile {
  public:
    LabFile(toml::table table, std::filesystem::path folder)
        : table_(std::move(table)), folder_(std::move(folder)) {}

    Source read(const std::function<Source(const std::string&)>& load) {
        check_version();
        Source source;
        with_one("topology", [&](const std::string& argument) { source = load(argument); });
        read_nodes(source.topology);
        read_guests(source.wishes);
        read_paths(source.wishes);
        for (const auto& [key, value] : table_) {
            if (line = key.source().begin.line; std::ranges::count(known_, key.str()) == 0) {
                refuse("there is no setting {}, only {}", fabric::quote(key.str()),
                       boost::join(known_, ", "));
            }
        }
        if (line = 1; source.topology.nodes().empty()) {
            refuse(R"(it has no nodes; give a "topology", or "hosts" and "cables")");
        }
        return source;
    }

    unsigned line = 1; ///< of what is being read

  private:
    using Use = std::function<void(const std::string&)>;

    void check_version() {
        if (!table_.contains("version")) {
            refuse("a lab file starts with \"version = {}\"", lab_file_version);
        }
        with_one("version", [](const std::string& version) {
            if (version != std::to_string(lab_file_version)) {
                refuse("this weft reads lab files of version {}, not {}", lab_file_version,
                       fabric::quote(version));
            }
        });
    }

    void with_value(const std::string& key, const toml::node& value, const Use& use) {
        line = value.source().begin.line;
        if (!value.is_string() && !value.is_integer()) {
            refuse("{} takes text in quotes, or a whole number", key);
        }
        use(value.is_string() ? value.value_or(std::string{})
                              : std::to_string(value.value_or(int64_t{})));
    }

    void with_one(const std::string& key, const Use& use) {
        known_.push_back(key);
        if (const toml::node* value = table_.get(key)) {
            with_value(key, *value, use);
        }
    }

    /// A list, or one value by itself.
    void with_each(const std::string& key, const Use& use) {
        const toml::array* values = table_[key].as_array();
        if (values == nullptr) {
            with_one(key, use);
            return;
        }
        known_.push_back(key);
        for (const toml::node& value : *values) {
            with_value(key, value, use);
        }
    }

    void read_nodes(fabric::Topology& topology) {
        Arguments usual_words;
        link::Rates usual;
        for (const std::string key : {"speed", "width"}) {
            with_one(key, [&](const std::string& value) {
                usual_words.push_back(key + '=' + value);
                usual = fabric::Options{usual_words}.take_rates({});
            });
        }
        const auto words = [](const std::string& text) { return fabric::split(text, " \t\n,"); };
        with_each("switches", [&](const std::string& text) {
            fabric::add_switch(topology, words(text), usual);
        });
        with_each("hosts",
                  [&](const std::string& text) { fabric::add_host(topology, words(text), usual); });
        with_each("cables",
                  [&](const std::string& text) { fabric::add_cable(topology, words(text)); });
    }

    void read_guests(Wishes& wishes) {
        for (const auto& [key, list] : {std::pair{"vm", &wishes.vms},
                                        {"kernel", &wishes.kernels},
                                        {"package", &wishes.packages},
                                        {"qemu-arg", &wishes.qemu_arguments}}) {
            with_each(key, [list](const std::string& value) { list->push_back(value); });
        }
        if (table_["vm"].is_array() && wishes.vms.empty()) {
            wishes.vms = {"none"};
        }
        for (const auto& [key, text] : {std::pair{"sm", &wishes.subnet_manager},
                                        {"memory", &wishes.memory},
                                        {"accel", &wishes.accelerator}}) {
            with_one(key, [text](const std::string& value) { *text = value; });
        }
        with_one("cpus", [&](const std::string& value) {
            wishes.cpus = fabric::parse_count(value, "cpus", Wishes::most_cpus);
        });
    }

    void read_paths(Wishes& wishes) {
        with_one("sm-config",
                 [&](const std::string& path) { wishes.manager_config = folder_ / path; });
        with_each("share",
                  [&](const std::string& path) { wishes.shares.push_back(folder_ / path); });
        with_each("setup",
                  [&](const std::string& path) { wishes.setup_scripts.push_back(folder_ / path); });
        with_each("disk", [&](const std::string& choice) {
            const size_t path = choice.find('=') + 1;
            wishes.disks.push_back(path == 0 ? choice
                                             : choice.substr(0, path) +
                                                   (folder_ / choice.substr(path)).string());
        });
    }

    toml::table table_;
    std::filesystem::path folder_;
    Arguments known_;
};

/// The TOML library recurses once for each, with no limit of its own.
constexpr size_t most_dots = 1000;

size_t count_dots_in_keys(std::string_view text) {
    size_t dots = 0;
    char end = 0; // of the string or comment that this is in
    for (size_t at = 0; at < text.size(); ++at) {
        if (end == '"' && text[at] == '\\') {
            ++at;
        } else if (end != 0) {
            end = text[at] == end ? '\0' : end;
        } else if (text[at] == '"' || text[at] == '\'' || text[at] == '#') {
            end = text[at] == '#' ? '\n' : text[at];
        } else if (text[at] == '.') {
            ++dots;
        }
    }
    return dots;
}

} // namespace

/// One that is not named as TOML gives itself away by its first setting.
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
                     const std::function<Source(const std::string&)>& load) {
    if (text.size() > longest_lab_file) {
        refuse("{} is more than {} MiB, the limit for a lab file", name, longest_lab_file >> 20);
    }
    if (count_dots_in_keys(text) > most_dots) {
        refuse("{} has keys with more than {} dots, and a lab file's keys have none", name,
               most_dots);
    }
    try {
        LabFile file{toml::parse(text), folder};
        try {
            return file.read(load);
        } catch (const std::invalid_argument& error) {
            refuse("{}:{}: {}", name, file.line, error.what());
        }
    } catch (const toml::parse_error& error) {
        refuse("{}:{}: this is not TOML: {}", name, error.source().begin.line,
               printable(error.description()));
    }
}

} // namespace weft::lab
