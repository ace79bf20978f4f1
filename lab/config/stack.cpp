// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "config/stack.hpp"

#include "base/refusal.hpp"
#include "config/placement.hpp"
#include "topology/parse.hpp"

namespace weft::lab {
namespace {

Path share_tree(Plan& plan, const Path& folder) {
    Path tree = std::filesystem::canonical(folder);
    if (!plan.hardware.is_shared(tree)) {
        plan.hardware.shares.push_back({tree, true});
    }
    return tree;
}

std::string find_kernel(Plan& plan, const std::string& choice) {
    if (is_named_kernel(choice)) {
        return choice;
    }
    if (!std::filesystem::is_directory(choice)) {
        refuse(R"(--kernel: {} is not "stable", "latest", "oldstable", "16k", "debug" or a build )"
               "tree's folder",
               quote(choice));
    }
    return share_tree(plan, choice);
}

qemu::Architecture find_architecture(const std::string& choice) {
    for (const qemu::Architecture each : {qemu::Architecture::amd64, qemu::Architecture::arm64}) {
        if (choice == name_of(each) || choice == machine_of(each)) {
            return each;
        }
    }
    refuse(R"(--arch: {} is neither "amd64" nor "arm64")", quote(choice));
}

/// Each choice is [NODE=]VALUE. One for a node overrides one for all, whatever their order.
template <class Value>
void choose_for_guests(Plan& plan, const fabric::Topology& topology, Arguments choices,
                       Value qemu::Guest::* member, const auto& parse) {
    std::ranges::stable_partition(
        choices, [](const std::string& choice) { return choice.find('=') == std::string::npos; });
    for (const std::string& choice : choices) {
        const size_t equals = choice.rfind('=');
        const Value value = parse(choice.substr(equals + 1));
        if (equals != std::string::npos) {
            plan.guest_of(topology, choice.substr(0, equals)).*member = value;
        } else {
            for (qemu::Guest& guest : plan.guests) {
                guest.*member = value;
            }
        }
    }
}

/// The user's own builds are for the host's architecture.
void check_architecture(const Plan& plan, const qemu::Guest& guest) {
    const char* option = nullptr;
    if (plan.hardware.has_iommu && guest.architecture == qemu::Architecture::arm64) {
        option = "--iommu";
    } else if (guest.architecture == qemu::Architecture::amd64 ? guest.kernel == "16k"
                                                               : !is_debian_kernel(guest.kernel)) {
        option = "that --kernel";
    } else if (guest.architecture == qemu::native_architecture) {
        return;
    } else if (!plan.rdma_core.empty()) {
        option = "--rdma-core";
    } else if (!plan.manager.program.empty() && plan.manager.guest == guest.host.name) {
        option = "--opensm without --sm native";
    }
    if (option != nullptr) {
        refuse("{} is {}, and so cannot have {}", guest.host.name, name_of(guest.architecture),
               option);
    }
}

Path find_rdma_core(Plan& plan, const Path& folder) {
    if (!std::filesystem::exists(folder / "build/lib/libibverbs.so")) {
        refuse("--rdma-core: {} has no build/lib/libibverbs.so; name rdma-core's source, after "
               "running its build.sh",
               quote(folder.string()));
    }
    return share_tree(plan, folder);
}

} // namespace

void choose_stack(Plan& plan, const fabric::Topology& topology, const LabOptions& options) {
    choose_for_guests(plan, topology, options.kernel.values, &qemu::Guest::kernel,
                      std::bind_front(find_kernel, std::ref(plan)));
    choose_for_guests(plan, topology, options.arch.values, &qemu::Guest::architecture,
                      find_architecture);
    for (const std::string& node : options.gdb.values) {
        plan.guest_of(topology, node).has_debugger = true;
    }
    if (!options.rdma_core.text().empty()) {
        plan.rdma_core = find_rdma_core(plan, options.rdma_core.text());
    }
    for (const qemu::Guest& guest : plan.guests) {
        check_architecture(plan, guest);
    }
}

} // namespace weft::lab
