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
        refuse(R"(--kernel: {} is not "stable", "latest", "debug" or a build tree's folder)",
               quote(choice));
    }
    return share_tree(plan, choice);
}

/// A choice for one node overrides a choice for all, whatever their order.
void choose_kernels(Plan& plan, const fabric::Topology& topology, Arguments choices) {
    std::ranges::stable_partition(
        choices, [](const std::string& choice) { return choice.find('=') == std::string::npos; });
    for (const std::string& choice : choices) {
        const size_t equals = choice.rfind('=');
        const std::string kernel = find_kernel(plan, choice.substr(equals + 1));
        if (equals != std::string::npos) {
            plan.guests[find_guest(topology, plan.hosts, choice.substr(0, equals))].kernel = kernel;
        } else {
            for (qemu::Guest& guest : plan.guests) {
                guest.kernel = kernel;
            }
        }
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
    choose_kernels(plan, topology, options.kernel.values);
    for (const std::string& node : options.gdb.values) {
        plan.guests[find_guest(topology, plan.hosts, node)].has_debugger = true;
    }
    if (!options.rdma_core.text().empty()) {
        plan.rdma_core = find_rdma_core(plan, options.rdma_core.text());
    }
}

} // namespace weft::lab
