// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "config/manager_config.hpp"

#include "base/text.hpp"
#include "topology/formats/cursor.hpp"

#include <boost/algorithm/string/trim.hpp>
#include <set>
#include <sstream>

namespace weft::lab {
namespace {

using Keys = std::set<std::string_view>;

constexpr const char* options_file = "opensm.conf";
constexpr const char* prefix_routes_file = "prefix-routes.conf";
constexpr const char* saved_routes_file = "saved-routes";
constexpr size_t longest_config_file = 256 << 20;

/// The lab decides where OpenSM runs and logs, and has no plug-ins.
bool is_the_labs_own(std::string_view key) {
    return Keys{"guid",
                "daemon",
                "log_file",
                "log_max_size",
                "accum_log_file",
                "force_log_flush",
                "dump_files_dir",
                "console",
                "console_port",
                "event_plugin_name",
                "event_plugin_options",
                "event_db_dump_file"}
        .contains(key);
}

bool names_a_file(std::string_view key) {
    return (key.ends_with("_file") && key != "honor_guid2lid_file") || key == "torus_config" ||
           key == "node_name_map_name";
}

/// These options appear once per SL, with the SL as the first word of the value.
bool is_for_a_sl(std::string_view key) {
    return key.starts_with("cc_ca_cong_setting_ccti_") ||
           key == "cc_ca_cong_setting_trigger_threshold";
}

/// An options file that OpenSM generated names these files whether or not they exist.
bool may_be_missing(std::string_view name) {
    return Keys{"partitions.conf", "qos-policy.conf", "prefix-routes.conf", "torus-2QoS.conf",
                "per-module-logging.conf"}
        .contains(name);
}

/// On SIGHUP, OpenSM 3.3 rereads every option but these.
bool is_read_only_at_start(std::string_view key) {
    return names_a_file(key) || key.starts_with("perfmgr") ||
           key.ends_with("transaction_timeout") ||
           Keys{"subnet_prefix",
                "transaction_retries",
                "lmc",
                "lmc_esp0",
                "single_thread",
                "routing_engine",
                "avoid_throttled_links",
                "use_ucast_cache",
                "allow_both_pkeys",
                "max_reverse_hops",
                "guid_routing_order_no_scatter",
                "cc_max_outstanding_mads",
                "nue_include_switches"}
               .contains(key);
}

/// Where the originals of the files that the lab adapts are kept.
Path originals_folder(const LabFolder& lab) { return lab.path() / "opensm-originals"; }

} // namespace

Path staged_manager_config(const LabFolder& lab, const std::string& suffix) {
    return lab.path() / qemu::settings_folder / ("opensm" + suffix);
}

std::map<std::string, std::string> applied_manager_files(const LabFolder& lab) {
    std::map<std::string, std::string> texts;
    for (const Path& folder : {staged_manager_config(lab), originals_folder(lab)}) {
        for (const std::filesystem::directory_entry& entry :
             std::filesystem::directory_iterator{folder}) {
            texts[entry.path().filename()] = read_file(entry);
        }
    }
    if (texts[prefix_routes_file].empty()) {
        texts.erase(prefix_routes_file);
    }
    return texts;
}

std::string partitions_in_use(const LabFolder& lab) {
    const Path folder = staged_manager_config(lab);
    const std::string options = read_file(folder / options_file);
    for (std::string_view rest = options; !rest.empty();) {
        if (fabric::Cursor line = fabric::take_line(rest); line.word() == "partition_config_file") {
            return read_file(folder / Path{line.rest()}.filename());
        }
    }
    return {};
}

ManagerConfig::ManagerConfig(const ManagerPlan& plan)
    : folder_(plan.config), suffix_(plan.suffix), prefix_routes_(plan.prefix_routes),
      has_full_mtu_(plan.has_full_mtu),
      options_{{"lmc", std::to_string(plan.lmc)},
               // The user's own OpenSM may have other default paths for these files.
               {"partition_config_file", "/etc/opensm/partitions.conf"},
               {"qos_policy_file", "/etc/opensm/qos-policy.conf"},
               {"prefix_routes_file", "/etc/opensm/prefix-routes.conf"},
               {"torus_config", "/etc/opensm/torus-2QoS.conf"}} {
    if (!folder_.empty()) {
        read_folder();
    }
    if (plan.prefix != 0) {
        options_["subnet_prefix"] = weft::format("{:#x}", plan.prefix);
        options_["prefix_routes_file"] = weft::format("/etc/opensm/{}", prefix_routes_file);
    }
    read_only_at_start_ = files_.contains("guid2lid") ? read_file(files_.at("guid2lid")) : "";
    for (const auto& [key, value] : options_) {
        read_only_at_start_ +=
            is_read_only_at_start(key) ? weft::format("{} {}\n", key, value) : "";
    }
}

void ManagerConfig::read_folder() {
    std::error_code error;
    for (const std::filesystem::directory_entry& entry :
         std::filesystem::directory_iterator{folder_, error}) {
        if (entry.is_regular_file() && entry.path().extension() != ".log") {
            files_[entry.path().filename()] = entry.path();
        }
    }
    if (error) {
        refuse("--sm-config: cannot read the folder {}: {}", printable(folder_.string()),
               error.message());
    }
    if (files_.contains("qos-policy.conf")) {
        options_["qos"] = "TRUE";
    }
    if (const auto found = files_.extract(options_file)) {
        users_options_ = read_users_file(found.mapped(), longest_config_file);
        read_options(users_options_);
    } else if (std::ranges::none_of(files_, [](const auto& file) {
                   return may_be_missing(file.first) || file.first == "guid2lid" ||
                          file.first.ends_with("lfts.dump");
               })) {
        notes_.push_back(weft::format("{} has none of opensm.conf, partitions.conf, "
                                      "qos-policy.conf, guid2lid and opensm-lfts.dump",
                                      printable(folder_.string())));
    }
    use_forwarding_dump();
}

void ManagerConfig::read_options(const std::string& text) {
    std::istringstream lines{text};
    unsigned number = 0;
    for (std::string line; ++number, std::getline(lines, line);) {
        fabric::Cursor cursor{std::string_view{line}.substr(0, line.find('#'))};
        const std::string key{cursor.word()};
        if (!key.empty() && !is_the_labs_own(key)) {
            take_option(key, boost::trim_copy(std::string{cursor.rest()}), number);
        }
    }
}

void ManagerConfig::take_option(const std::string& key, const std::string& value, unsigned line) {
    const std::string name = Path{boost::trim_copy_if(value, boost::is_any_of("\"'"))}.filename();
    if (key == "log_flags") { // keep ERROR and INFO on, where OpenSM logs its complaints
        options_[key] = std::to_string(std::strtoul(value.c_str(), nullptr, 0) | 3);
    } else if (value == "(null)") {
        options_.erase(key);
    } else if (is_for_a_sl(key)) {
        fabric::Cursor cursor{value};
        const std::string sl{cursor.word()};
        options_[key + " " + sl] = boost::trim_copy(std::string{cursor.rest()});
    } else if (!names_a_file(key)) {
        options_[key] = value;
    } else if (files_.contains(name) || may_be_missing(name)) {
        options_[key] = "/etc/opensm/" + name;
    } else {
        notes_.push_back(weft::format("{}:{}: {} is left out, since the folder has no {}",
                                      printable((folder_ / options_file).string()), line,
                                      printable(key), quote(name)));
    }
}

void ManagerConfig::use_forwarding_dump() {
    const auto dump = std::ranges::find_if(
        files_, [](const auto& file) { return file.first.ends_with("lfts.dump"); });
    if (dump == files_.end() || options_.contains("lfts_file")) {
        return;
    }
    options_["lfts_file"] = "/etc/opensm/" + dump->first;
    options_["routing_engine"] = "file";
    notes_.push_back(
        weft::format("the switches get the tables in {}; remove it to have OpenSM route",
                     printable(dump->second.string())));
}

std::string ManagerConfig::option(const std::string& key) const {
    return options_.contains(key) ? options_.at(key) : "";
}

/// These engines keep each route that is still among the shortest. The others work theirs out
/// afresh from the cabling, and some also choose SLs, which no dump holds.
bool ManagerConfig::start_from_tables(std::string dump) {
    const std::string engine = option("routing_engine");
    if (!Keys{"", "minhop", "updn", "dnup", "dor"}.contains(engine)) {
        return false;
    }
    first_tables_ = std::move(dump);
    options_["routing_engine"] = "file," + (engine.empty() ? "minhop" : engine);
    options_["lfts_file"] = weft::format("/etc/opensm/{}", saved_routes_file);
    return true;
}

void ManagerConfig::stage(const LabFolder& lab) const {
    std::map<std::string, std::string> texts;
    for (const auto& [name, path] : files_) {
        texts[name] = read_users_file(path, longest_config_file);
    }
    if (!folder_.empty()) {
        std::filesystem::create_directories(originals_folder(lab));
        write_file(originals_folder(lab) / options_file, users_options_);
        write_file(originals_folder(lab) / prefix_routes_file,
                   texts.contains(prefix_routes_file) ? texts[prefix_routes_file] : "");
    }
    if (!first_tables_.empty()) {
        texts[saved_routes_file] = first_tables_;
    }
    if (folder_.empty() && has_full_mtu_) { // OpenSM's default, but for IPoIB's MTU of 2 KiB
        texts["partitions.conf"] = "Default=0x7fff, ipoib, mtu=5 : ALL=full;\n";
    }
    if (!prefix_routes_.empty()) { // OpenSM uses the first match, so the user's lines come first
        texts[prefix_routes_file] += '\n' + prefix_routes_;
    }
    std::string& options = texts[options_file];
    for (const auto& [key, value] : options_) {
        options += weft::format("{} {}\n", key, value);
    }
    const Path staged = staged_manager_config(lab, suffix_);
    std::filesystem::create_directories(staged);
    for (const std::filesystem::directory_entry& old :
         std::filesystem::directory_iterator{staged}) {
        if (!texts.contains(old.path().filename())) {
            std::filesystem::remove(old);
        }
    }
    for (const auto& [name, text] : texts) {
        write_file(staged / name, text);
    }
}

} // namespace weft::lab
