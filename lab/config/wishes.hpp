// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What the user has said about a lab, in flags or in a lab file. What they have not said is empty.
#pragma once

#include "base/process.hpp"

namespace weft::lab {

/// Any other choice of a kernel is a folder.
inline bool is_named_kernel(std::string_view choice) {
    return choice == "stable" || choice == "latest" || choice == "debug";
}

struct Wishes {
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
    void fill_from(const Wishes& other) {
        const auto fill = [&]<class T>(T Wishes::* wish) {
            if (this->*wish == T{}) {
                this->*wish = other.*wish;
            }
        };
        std::apply([&](auto... each) { (fill(each), ...); }, std::tuple{&Wishes::vms,
                                                                        &Wishes::subnet_manager,
                                                                        &Wishes::manager_config,
                                                                        &Wishes::manager_program,
                                                                        &Wishes::adaptive_routing,
                                                                        &Wishes::gateway,
                                                                        &Wishes::shares,
                                                                        &Wishes::memory,
                                                                        &Wishes::cpus,
                                                                        &Wishes::kernels,
                                                                        &Wishes::kernel_arguments,
                                                                        &Wishes::debugged,
                                                                        &Wishes::fail_on_warning,
                                                                        &Wishes::rdma_core,
                                                                        &Wishes::packages,
                                                                        &Wishes::setup_scripts,
                                                                        &Wishes::disks,
                                                                        &Wishes::qemu_arguments,
                                                                        &Wishes::acceleration,
                                                                        &Wishes::accelerator,
                                                                        &Wishes::iommu});
    }
};

} // namespace weft::lab
