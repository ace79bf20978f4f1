// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "config/lab_file.hpp"

#include "config/settings_file.hpp"
#include "topology/additions.hpp"
#include "topology/formats/cursor.hpp"
#include "topology/tiers.hpp"

namespace weft::lab {
namespace {

constexpr unsigned lab_file_version = 1;

void read_nodes(SettingsFile& file, fabric::Topology& topology) {
    Arguments usual_words;
    link::Rates usual;
    for (const std::string key : {"speed", "width"}) {
        file.with_one(key, [&](const std::string& value) {
            usual_words.push_back(std::format("{}={}", key, value));
            usual = fabric::Options{usual_words}.take_rates({});
        });
    }
    const auto words = [](const std::string& text) { return fabric::split(text, " \t\n,"); };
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

void read_guests(SettingsFile& file, LabOptions& wishes) {
    for (const auto& [key, list] : {std::pair{"vm", &wishes.vms},
                                    {"append", &wishes.kernel_arguments},
                                    {"gdb", &wishes.debugged},
                                    {"package", &wishes.packages},
                                    {"qemu-arg", &wishes.qemu_arguments}}) {
        file.with_each(key, [list](const std::string& value) { list->push_back(value); });
    }
    file.finally([&] {
        if (file.is_list("vm") && wishes.vms.empty()) {
            wishes.vms = {"none"};
        }
    });
    for (const auto& [key, text] : {std::pair{"sm", &wishes.subnet_manager},
                                    {"memory", &wishes.memory},
                                    {"accel", &wishes.acceleration},
                                    {"accelerator", &wishes.accelerator},
                                    {"fail-on-warning", &wishes.fail_on_warning},
                                    {"iommu", &wishes.iommu}}) {
        file.with_one(key, [text](const std::string& value) { *text = value; });
    }
    file.with_one("cpus", [&](const std::string& value) {
        wishes.cpus = fabric::parse_count(value, "cpus", LabOptions::most_cpus);
    });
}

void read_paths(SettingsFile& file, const std::filesystem::path& folder, LabOptions& wishes) {
    file.with_one("sm-config",
                  [&](const std::string& path) { wishes.manager_config = folder / path; });
    file.with_one("opensm",
                  [&](const std::string& path) { wishes.manager_program = folder / path; });
    file.with_each("share",
                   [&](const std::string& path) { wishes.shares.push_back(folder / path); });
    file.with_each("setup",
                   [&](const std::string& path) { wishes.setup_scripts.push_back(folder / path); });
    file.with_one("rdma-core", [&](const std::string& path) { wishes.rdma_core = folder / path; });
    file.with_each("kernel", [&](const std::string& choice) {
        const size_t start = choice.rfind('=') + 1;
        const std::string kernel = choice.substr(start);
        wishes.kernels.push_back(choice.substr(0, start) +
                                 (is_named_kernel(kernel) ? kernel : (folder / kernel).string()));
    });
    file.with_each("disk", [&](const std::string& choice) {
        const size_t path = choice.find('=') + 1;
        wishes.disks.push_back(
            path == 0 ? choice : choice.substr(0, path) + (folder / choice.substr(path)).string());
    });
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
    Source source;
    SettingsFile::parse(name, text, "lab file", lab_file_version, [&](SettingsFile& file) {
        file.with_one("topology", [&](const std::string& argument) { source = load(argument); });
        read_nodes(file, source.topology);
        file.with_each("adaptive-routing", [&](const std::string& sls) {
            fabric::parse_adaptive_sls(sls, source.topology);
            source.wishes.adaptive_routing += sls + ",";
        });
        file.with_one("gateway", [&](const std::string& host) {
            if (!source.topology.nodes()[source.topology.find(host).front()].is_of_host()) {
                refuse("the gateway must be a host, and {} is not", fabric::quote(host));
            }
            source.wishes.gateway = host;
        });
        read_guests(file, source.wishes);
        read_paths(file, folder, source.wishes);
        file.finally([&] {
            if (source.topology.nodes().empty()) {
                refuse(R"(it has no nodes; give a "topology", or "hosts" and "cables")");
            }
        });
    });
    return source;
}

} // namespace weft::lab
