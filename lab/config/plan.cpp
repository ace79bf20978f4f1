// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "config/plan.hpp"

#include "base/refusal.hpp"
#include "config/manager_placement.hpp"
#include "config/placement.hpp"
#include "config/stack.hpp"
#include "topology/parse.hpp"
#include "topology/split.hpp"
#include "topology/tiers.hpp"

#include <boost/algorithm/string/join.hpp>
#include <fstream>

namespace weft::lab {
namespace {

using fabric::Topology;

/// Returns the accelerator's memory in MiB. It is a BAR, so its size must be a power of two.
uint64_t parse_accelerator(const std::string& text) {
    if (text.empty() || text == "true" || text == "false") {
        return text == "true" ? 256 : 0;
    }
    const uint64_t bytes = parse_size(text, "the accelerator's memory", uint64_t{16} << 30);
    if (bytes < 1 << 20 || !std::has_single_bit(bytes)) {
        refuse("the accelerator's memory is a power of two from 1M, not {}", quote(text));
    }
    return bytes >> 20;
}

uint64_t parse_memory(const std::string& text) {
    constexpr uint64_t least_mib = 256;
    const uint64_t mib = parse_size(text, "--memory", uint64_t{1} << 50) >> 20;
    if (mib < least_mib) {
        refuse("--memory: {} is too little for a guest to boot; give it at least {}M", quote(text),
               least_mib);
    }
    return mib;
}

qemu::Share parse_share(std::string text) {
    const bool read_only = text.ends_with(":ro");
    if (read_only || text.ends_with(":rw")) {
        text.resize(text.size() - 3);
    }
    std::error_code error;
    const Path folder = std::filesystem::canonical(text, error);
    if (error || !std::filesystem::is_directory(folder)) {
        refuse("--share: \"{}\" is not a folder{}", text, error ? ": " + error.message() : "");
    }
    for (const char* system : {"/", "/dev", "/etc", "/proc", "/run", "/sys", "/usr", "/usr/bin",
                               "/usr/lib", "/usr/sbin", "/var"}) {
        if (folder == system) {
            refuse("--share: {} would hide the guest's own; share a folder inside it", system);
        }
    }
    return {folder, read_only};
}

Path existing_file(std::string_view option, const std::string& text) {
    if (!std::filesystem::is_regular_file(text) || !std::ifstream{text}) {
        refuse("{}: \"{}\" is not a file that you can read", option, text);
    }
    return std::filesystem::absolute(text);
}

void choose_disks(Plan& plan, const Topology& topology, const Arguments& choices) {
    for (const std::string& choice : choices) {
        const size_t equals = choice.find('=');
        if (equals == std::string::npos || equals + 1 == choice.size()) {
            refuse("--disk: \"{}\" is not NODE=FILE", choice);
        }
        const Path file = std::filesystem::absolute(choice.substr(equals + 1));
        if (std::filesystem::exists(file)) {
            existing_file("--disk", file);
        } else if (!std::filesystem::is_directory(file.parent_path())) {
            refuse("--disk: there is no folder {} to make the disk in",
                   file.parent_path().string());
        }
        plan.guest_of(topology, choice.substr(0, equals)).disks.push_back(file);
    }
}

qemu::Hardware choose_hardware(const LabOptions& options) {
    qemu::Hardware hardware{
        .memory_mib = parse_memory(options.memory.text("1G")),
        .cpus = parse_count(options.cpus.text("1"), "--cpus", most_cpus),
        .acceleration = options.accel.text("tcg"),
        .accelerator_mib = parse_accelerator(options.accelerator.text()),
        .has_iommu = parse_boolean(options.iommu.text("off"), "iommu"),
        .qemu_arguments = options.qemu_arg.values,
        .kernel_arguments = options.append.values,
        .fails_on_warning = parse_boolean(options.fail_on_warning.text("off"), "fail-on-warning"),
        .boots_cold = parse_boolean(options.cold_boot.text("off"), "cold-boot")};
    if (hardware.acceleration != "tcg" && hardware.acceleration != "kvm") {
        refuse(R"(--accel or WEFT_ACCEL: "{}" is neither "tcg" nor "kvm")", hardware.acceleration);
    }
    std::ranges::transform(options.share.values, std::back_inserter(hardware.shares), parse_share);
    return hardware;
}

/// Sorted, so that one set of packages is one cached disk.
Arguments check_packages(Arguments names) {
    for (const std::string& name : names) {
        if (name.size() < 2 || name.size() > 100 || name.find_first_of("+.-") == 0 ||
            name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789+.-") !=
                std::string::npos) {
            refuse("--package: \"{}\" is not the name of one Debian package", name);
        }
    }
    std::ranges::sort(names);
    return names;
}

/// Only root can be several users. Anyone else is the guests' "user", if the root is theirs.
Plan::User native_user(bool has_guests_root) {
    if (has_guests_root) {
        return getuid() == 0 ? Plan::User{"root", "/root"} : Plan::User{"user", "/home/user"};
    }
    const Captured name = capture({"id", "-un"});
    const char* home = std::getenv("HOME");
    return {name.status == 0 ? name.output : "user", home != nullptr ? home : "/"};
}

void choose_native_root(Plan& plan, const LabOptions& options) {
    const bool adds = !plan.packages.empty() || !plan.setup_scripts.empty();
    const std::string root =
        options.native_root.text(adds && plan.guests.empty() ? "guest" : "host");
    if (root != "host" && root != "guest") {
        refuse(R"(--native-root: {} is neither "host" nor "guest")", quote(root));
    }
    if (!plan.has_natives()) {
        return;
    }
    if (adds && plan.guests.empty() && root == "host") {
        refuse("--package and --setup change the guests' root, which no host has with "
               "--native-root host");
    }
    plan.natives = {root == "guest", native_user(root == "guest")};
}

/// Two guests alone are cabled to each other. Otherwise the fabric's process is their switch.
bool has_lan_switch(const Plan& plan) { return plan.guests.size() > 2 || plan.has_natives(); }

void cable_guests(Plan& plan) {
    for (qemu::Guest& guest : plan.guests) {
        guest.cable = (has_lan_switch(plan) ? guest : plan.guests.front()).host.name;
        guest.listens_on_cable = !has_lan_switch(plan) && &guest == &plan.guests.front();
    }
}

/// Threads meet in every simulated nanosecond, which pays only where much happens in each. A slowed
/// cable's timeouts depend on the division; see link/slow_motion.hpp.
uint32_t shards_for_simulating(const Topology& topology) {
    constexpr size_t nodes_for_a_shard = 1000;
    const bool is_slowed =
        std::ranges::any_of(topology.cables(), [&](const Topology::Cable& cable) {
            return cable.slowdown(topology.rate_of(cable)) > 1;
        });
    return is_slowed ? 1
                     : std::clamp<size_t>(topology.nodes().size() / nodes_for_a_shard, 1,
                                          std::min(posix::count_cores(), most_shards));
}

} // namespace

Plan Plan::from(const std::string& argument, const Source& source, LabOptions options,
                Purpose purpose) {
    using enum fabric::Host::Runtime;
    const bool has_other_config = !options.sm_config.values.empty();
    options.fill_from(source.options, purpose);
    Plan plan{.topology = argument, .purpose = purpose, .nodes = source.topology.nodes().size()};
    plan.state = source.state;
    if (has_other_config) { // which is there to change them
        plan.state.routes.clear();
    }
    if (purpose != Purpose::simulation) {
        plan.hosts = place_hosts(source, options, purpose);
    }
    for (const fabric::Host& host : plan.hosts) {
        if (host.runtime == vm) {
            plan.guests.push_back({host});
        }
    }
    cable_guests(plan);
    plan.hardware = choose_hardware(options);
    place_managers(plan, source, options);
    if (!options.shards.values.empty()) {
        plan.shards = parse_count(options.shards.text(), "--shards", most_shards);
    }
    plan.gateway = place_gateway(source.topology, plan.hosts, options.gateway.text());
    plan.adaptive_sls = fabric::parse_adaptive_sls(
        boost::join(options.adaptive_routing.values, ","), source.topology);
    choose_disks(plan, source.topology, options.disk.values);
    plan.packages = check_packages(options.package.values);
    for (const std::string& script : options.setup.values) {
        plan.setup_scripts.push_back(existing_file("--setup", script));
    }
    choose_native_root(plan, options);
    plan.keeps_cores = parse_boolean(options.cores.text("off"), "cores");
    choose_stack(plan, source.topology, options);
    for (const auto& [name, option] : options.all()) {
        for (const std::string& value : option->values) {
            plan.options[name].push_back(
                option->in_lab_file != nullptr
                    ? option->in_lab_file(value, std::filesystem::current_path(), source.topology)
                    : value);
        }
    }
    std::ranges::stable_sort(plan.hardware.shares, {}, &qemu::Share::folder);
    return plan;
}

void Plan::split(Topology& whole, uint32_t own_rank, uint32_t all_ranks) {
    if (all_ranks > 1 && std::ranges::any_of(whole.nodes(), [](const Topology::Node& node) {
            return node.physical_function.has_value();
        })) {
        refuse("a lab that is split over ranks cannot have --vfs");
    }
    rank = own_rank;
    ranks = all_ranks;
    if (!shards) {
        shards = purpose == Purpose::simulation && ranks == 1 ? shards_for_simulating(whole) : 1;
    }
    if (ranks * *shards == 1) {
        return;
    }
    fabric::SplitTerms terms{ranks, *shards};
    for (const fabric::Host& host : hosts) {
        terms.heavy.insert(host.name);
        if (host.is_native()) { // they share their buffers
            terms.in_first_shard.insert(host.name);
        }
    }
    for (const fabric::PortId port : manager_ports) {
        if (purpose == Purpose::simulation) { // rank 0 must stop them
            terms.on_first_rank.insert(port.node);
        }
    }
    fabric::split(whole, terms, rank);
    for (const Topology::Node& node : whole.nodes()) {
        rank_of.push_back(node.far_rank.value_or(rank));
    }
    for (fabric::Host& host : hosts) {
        host.rank = rank_of[host.adapters.front()];
    }
    std::erase_if(guests, [&](const qemu::Guest& each) {
        return rank_of[each.host.adapters.front()] != rank;
    });
    cable_guests(*this);
    std::erase_if(other_managers,
                  [&](const ManagerPlan& each) { return rank_of[each.node] != rank; });
    if (rank_of[manager.node] != rank) {
        manager.kind = ManagerPlan::none;
        manager.guest.clear();
    }
}

std::vector<fabric::Host> Plan::native_hosts() const {
    std::vector<fabric::Host> own = hosts;
    std::erase_if(
        own, [this](const fabric::Host& each) { return !each.is_native() || each.rank != rank; });
    return own;
}

qemu::Guest& Plan::guest_of(const Topology& whole, const std::string& node) {
    const std::string& name = find_host(whole, hosts, node).name;
    const auto found = std::ranges::find_if(
        guests, [&](const qemu::Guest& each) { return each.host.name == name; });
    if (found == guests.end()) {
        refuse("{} is a native host, and that option is for a VM", name);
    }
    return *found;
}

std::vector<const ManagerPlan*> Plan::managers() const {
    std::vector<const ManagerPlan*> all;
    if (manager.kind != ManagerPlan::none) {
        all.push_back(&manager);
    }
    for (const ManagerPlan& other : other_managers) {
        all.push_back(&other);
    }
    return all;
}

daemon::FabricPlan Plan::for_fabric(const Topology& whole) const {
    daemon::FabricPlan part{.nodes = whole.nodes(),
                            .cables = whole.cables(),
                            .shards = shards.value_or(1),
                            .rank = rank,
                            .ranks = ranks,
                            .adaptive_sls = adaptive_sls,
                            .manager_ports = manager_ports,
                            .managers_stop_at_hdr = manager.program.empty(),
                            .runs_hosts = purpose == Purpose::guests};
    for (const fabric::Host& host : native_hosts()) {
        part.natives.push_back({host.name, host.adapters});
    }
    for (const qemu::Guest& guest : has_lan_switch(*this) ? guests : std::vector<qemu::Guest>{}) {
        part.guests_on_lan.push_back(guest.host.name);
    }
    for (const fabric::Host& host : hosts) {
        part.driven.insert(part.driven.end(), host.adapters.begin(), host.adapters.end());
        for (const fabric::Host::Vf& vf : host.vfs) {
            (vf.is_lent ? part.lent_vfs : part.vfs_beside_pfs).push_back(vf.node);
            if (!vf.is_lent) {
                part.driven.push_back(vf.node);
            }
        }
    }
    if (is_managed) {
        part.manager_node = manager.node;
    }
    return part;
}

} // namespace weft::lab
