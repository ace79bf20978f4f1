// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "config/plan.hpp"

#include "base/failure.hpp"
#include "config/manager_placement.hpp"
#include "config/placement.hpp"
#include "config/stack.hpp"
#include "topology/formats/pack.hpp"
#include "topology/parse.hpp"
#include "topology/split.hpp"
#include "topology/tiers.hpp"

#include <fstream>
#include <nlohmann/json.hpp>
#include <regex>

namespace weft::lab {
namespace {

using fabric::Topology;

/// Its memory is a BAR, so a power of two.
uint64_t parse_accelerator(const std::string& text) {
    if (text.empty() || text == "true" || text == "false") {
        return text == "true" ? 256 : 0;
    }
    const uint64_t bytes = fabric::parse_size(text, "the accelerator's memory", uint64_t{16} << 30);
    if (bytes < 1 << 20 || !std::has_single_bit(bytes)) {
        throw Failure(Status::usage, "the accelerator's memory is a power of two from 1M, not {}",
                      fabric::quote(text));
    }
    return bytes >> 20;
}

uint64_t parse_memory(const std::string& text) {
    constexpr uint64_t least_mib = 256;
    const uint64_t mib = fabric::parse_size(text, "--memory", uint64_t{1} << 50) >> 20;
    if (mib < least_mib) {
        throw Failure(Status::usage,
                      "--memory: {} is too little for a guest to boot; give it at least {}M",
                      fabric::quote(text), least_mib);
    }
    return mib;
}

Share parse_share(std::string text) {
    const bool read_only = text.ends_with(":ro");
    if (read_only || text.ends_with(":rw")) {
        text.resize(text.size() - 3);
    }
    std::error_code error;
    const Path folder = std::filesystem::canonical(text, error);
    if (error || !std::filesystem::is_directory(folder)) {
        throw Failure(Status::usage, "--share: \"{}\" is not a folder{}", text,
                      error ? ": " + error.message() : "");
    }
    for (const char* system : {"/", "/dev", "/etc", "/proc", "/run", "/sys", "/usr", "/usr/bin",
                               "/usr/lib", "/usr/sbin", "/var"}) {
        if (folder == system) {
            throw Failure(Status::usage,
                          "--share: {} would hide the guest's own; share a folder inside it",
                          system);
        }
    }
    return {folder, read_only};
}

Path existing_file(std::string_view option, const std::string& text) {
    if (!std::filesystem::is_regular_file(text) || !std::ifstream{text}) {
        throw Failure(Status::usage, "{}: \"{}\" is not a file that you can read", option, text);
    }
    return std::filesystem::absolute(text);
}

void choose_disks(Plan& plan, const Topology& topology, const Arguments& choices) {
    for (const std::string& choice : choices) {
        const size_t equals = choice.find('=');
        if (equals == std::string::npos || equals + 1 == choice.size()) {
            throw Failure(Status::usage, "--disk: \"{}\" is not NODE=FILE", choice);
        }
        const Path file = std::filesystem::absolute(choice.substr(equals + 1));
        if (std::filesystem::exists(file)) {
            existing_file("--disk", file);
        } else if (!std::filesystem::is_directory(file.parent_path())) {
            throw Failure(Status::usage, "--disk: there is no folder {} to make the disk in",
                          file.parent_path().string());
        }
        plan.guests[find_guest(topology, plan.guests, choice.substr(0, equals))].disks.push_back(
            file);
    }
}

/// Sorted, so that one set of packages is one cached disk.
Arguments check_packages(Arguments names) {
    for (const std::string& name : names) {
        if (name.size() > 100 || !std::regex_match(name, std::regex{"[a-z0-9][a-z0-9+.-]+"})) {
            throw Failure(Status::usage, "--package: \"{}\" is not the name of one Debian package",
                          name);
        }
    }
    std::ranges::sort(names);
    return names;
}

} // namespace

Plan Plan::from(const std::string& argument, const Source& source, LabOptions wishes) {
    wishes.fill_from(source.wishes);
    wishes.fill_from({.memory = "1G", .cpus = 1, .acceleration = "tcg"});
    Plan plan{.topology = argument,
              .nodes = source.topology.nodes().size(),
              .guests = place_guests(source, wishes.vms, wishes.gateway),
              .memory_mib = parse_memory(wishes.memory),
              .cpus = wishes.cpus,
              .qemu_arguments = wishes.qemu_arguments,
              .acceleration = wishes.acceleration,
              .accelerator_mib = parse_accelerator(wishes.accelerator),
              .has_iommu = !wishes.iommu.empty() && fabric::parse_boolean(wishes.iommu, "iommu")};
    if (plan.acceleration != "tcg" && plan.acceleration != "kvm") {
        throw Failure(Status::usage, R"(--accel or WEFT_ACCEL: "{}" is neither "tcg" nor "kvm")",
                      plan.acceleration);
    }
    place_managers(plan, source, wishes);
    plan.gateway = place_gateway(source.topology, plan.guests, wishes.gateway);
    plan.adaptive_sls = fabric::parse_adaptive_sls(wishes.adaptive_routing, source.topology);
    choose_disks(plan, source.topology, wishes.disks);
    plan.packages = check_packages(wishes.packages);
    for (const std::string& script : wishes.setup_scripts) {
        plan.setup_scripts.push_back(existing_file("--setup", script));
    }
    std::ranges::transform(wishes.shares, std::back_inserter(plan.shares), parse_share);
    choose_stack(plan, source.topology, wishes);
    std::ranges::stable_sort(plan.shares, {}, &Share::folder);
    return plan;
}

void Plan::split(Topology& whole, uint32_t own_rank, uint32_t all_ranks) {
    std::set<std::string> names;
    for (const Guest& guest : guests) {
        names.insert(guest.name);
    }
    const std::vector<uint32_t> rank_of = fabric::assign_ranks(whole, names, all_ranks);
    rank = own_rank;
    ranks = all_ranks;
    for (uint32_t node = 0; node < rank_of.size(); ++node) {
        if (rank_of[node] != rank) {
            whole.send_away(node, rank_of[node]);
        }
    }
    for (Guest& guest : std::exchange(guests, {})) {
        guest.rank = rank_of[guest.adapters.front()];
        (guest.rank == rank ? guests : far_guests).push_back(std::move(guest));
    }
    std::erase_if(other_managers,
                  [&](const ManagerPlan& each) { return rank_of[each.node] != rank; });
    if (rank_of[manager.node] != rank) {
        manager.kind = ManagerPlan::none;
        manager.guest.clear();
    }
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

const Guest& Plan::guest(const std::string& node) const {
    if (const auto found = std::ranges::find(guests, node, &Guest::name); found != guests.end()) {
        return *found;
    }
    if (const auto found = std::ranges::find(far_guests, node, &Guest::name);
        found != far_guests.end()) {
        throw Failure(Status::usage,
                      "{0} is rank {1}'s; reach it by ssh from another guest, or on that rank's "
                      "machine in the lab that \"weft list\" shows",
                      node, found->rank);
    }
    std::ifstream file{packed_topology, std::ios::binary};
    return guests[find_guest(fabric::unpack(file), guests, node)];
}

bool Plan::is_shared(const Path& path) const {
    return std::ranges::any_of(shares, [&](const Share& share) {
        return std::ranges::mismatch(share.folder, path).in1 == share.folder.end();
    });
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BootFiles, release, kernel, initramfs)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Guest, name, number, kernel, outfit, has_debugger, adapters,
                                   ipoib_guid, ethernet_mac, nics, rank, disks)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ManagerPlan, kind, guest, node, port, node_name, port_guid, lmc,
                                   config, program, prefix, prefix_routes, suffix)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Share, folder, read_only)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Image, folder)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Plan, topology, nodes, guests, served, manager, other_managers,
                                   manager_ports, is_managed, gateway, rank, ranks, far_guests,
                                   adaptive_sls, shares, memory_mib, cpus, qemu_arguments,
                                   kernel_arguments, fails_on_warning, rdma_core, acceleration,
                                   accelerator_mib, has_iommu, packages, setup_scripts, image,
                                   system_disk, tsc_khz, packed_topology)

// Binary, because paths and arguments need not be UTF-8.
std::string Plan::serialize() const {
    std::string bytes;
    nlohmann::json::to_cbor(*this, bytes);
    return bytes;
}

Plan Plan::deserialize(const std::string& bytes) {
    return nlohmann::json::from_cbor(bytes).get<Plan>();
}

} // namespace weft::lab
