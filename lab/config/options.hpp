// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What the user has said about a lab, in flags or in a lab file. What they have not said is empty.
#pragma once

#include "base/process.hpp"

namespace weft::lab {

/// Any other choice of a kernel is a folder.
inline bool is_named_kernel(std::string_view choice) {
    return choice == "stable" || choice == "latest" || choice == "debug";
}

struct LabOptions {
    Arguments vms;
    std::string subnet_manager;
    std::string manager_config;
    std::string manager_program;
    std::string adaptive_routing;
    std::string gateway;
    Arguments shares;
    std::string memory;
    unsigned cpus = 0;
    Arguments kernels;
    Arguments kernel_arguments;
    Arguments debugged;
    std::string fail_on_warning;
    std::string rdma_core;
    Arguments packages;
    Arguments setup_scripts;
    Arguments disks;
    Arguments qemu_arguments;
    std::string acceleration;
    std::string accelerator; ///< the size of its memory, or "true" or "false"
    std::string iommu;

    static constexpr unsigned most_cpus = 64;

    /// Takes from `other` whatever is still empty here.
    void fill_from(const LabOptions& other) {
        const auto fill = [&]<class T>(T LabOptions::* wish) {
            if (this->*wish == T{}) {
                this->*wish = other.*wish;
            }
        };
        std::apply([&](auto... each) { (fill(each), ...); },
                   std::tuple{&LabOptions::vms,
                              &LabOptions::subnet_manager,
                              &LabOptions::manager_config,
                              &LabOptions::manager_program,
                              &LabOptions::adaptive_routing,
                              &LabOptions::gateway,
                              &LabOptions::shares,
                              &LabOptions::memory,
                              &LabOptions::cpus,
                              &LabOptions::kernels,
                              &LabOptions::kernel_arguments,
                              &LabOptions::debugged,
                              &LabOptions::fail_on_warning,
                              &LabOptions::rdma_core,
                              &LabOptions::packages,
                              &LabOptions::setup_scripts,
                              &LabOptions::disks,
                              &LabOptions::qemu_arguments,
                              &LabOptions::acceleration,
                              &LabOptions::accelerator,
                              &LabOptions::iommu});
    }
};

} // namespace weft::lab
