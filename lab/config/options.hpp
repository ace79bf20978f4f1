// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The table of a lab's options. Each member of LabOptions is a flag of "weft up" and a key of a lab
// file, under its own name with "-" for "_". plan.cpp gives them their meanings.
#pragma once

#include "base/process.hpp"
#include "base/text.hpp"
#include "topology/topology.hpp"

namespace weft::lab {

enum class Purpose : uint8_t { simulation, serving, guests };

struct Option {
    enum Form : uint8_t { one, list, flag };

    Form form = one;
    const char* type = "";
    const char* help = "";
    /// Commands with this Purpose, or with one later in the enum, accept the option.
    Purpose purpose = Purpose::guests;
    /// Adapts a value from a lab file, such as by resolving a path against the file's folder. It
    /// may also reject the value, so that the error message has the line number.
    std::string (*in_lab_file)(const std::string& value, const Path& folder,
                               const fabric::Topology& topology) = nullptr;
    const char* variable = ""; ///< an environment variable that can replace the flag

    Arguments values; ///< as the user gave them

    [[nodiscard]] std::string text(const std::string& otherwise = {}) const {
        return values.empty() ? otherwise : values.back();
    }
};

// Functions for Option::in_lab_file.
std::string local_path(const std::string& value, const Path& folder,
                       const fabric::Topology& topology);
std::string local_kernel(const std::string& value, const Path& folder,
                         const fabric::Topology& topology);
std::string local_disk(const std::string& value, const Path& folder,
                       const fabric::Topology& topology);
std::string checked_sls(const std::string& value, const Path& folder,
                        const fabric::Topology& topology);
std::string checked_host(const std::string& value, const Path& folder,
                         const fabric::Topology& topology);
std::string checked_shards(const std::string& value, const Path& folder,
                           const fabric::Topology& topology);
std::string checked_cpus(const std::string& value, const Path& folder,
                         const fabric::Topology& topology);

struct LabOptions {
    using enum Option::Form;
    using enum Purpose;

    Option sm_config{
        one, "DIR",
        "A folder with OpenSM's options, partitions, QoS policy, guid2lid or forwarding dump",
        simulation, local_path};
    Option node_name_map{one, "FILE",
                         "Names for a real fabric's nodes, by GUID, as ibnetdiscover takes them",
                         simulation, local_path};
    Option opensm{one, "PATH", "An OpenSM of your own, to run in place of Debian's", simulation,
                  local_path};
    Option adaptive_routing{
        list, "LEVELS|all|none",
        "The service levels whose RC packets switches route by load, such as 0,1", simulation,
        checked_sls};
    Option vfs{list, "NODE=COUNT",
               "Give that host's HCAs up to 7 virtual functions each, from NODE-vf0 on",
               simulation};
    Option shards{
        one, "N",
        "Divide the fabric among that many threads (default: 1; for a simulation, one for "
        "each 1,000 nodes, up to the cores)",
        simulation, checked_shards};
    Option vm{list, "NODE|none",
              "A host that gets a VM (default: all if there are at most four, else the first two)",
              serving};
    Option native{
        list, "NODE|all",
        "A host whose programs run on this machine, with no VM; --vm is then none by default",
        serving};
    Option memory{one, "SIZE", "Each guest's memory (default: 1G)", serving};
    Option cpus{one, "N", "Each guest's CPUs (default: 1)", serving, checked_cpus};
    Option sm{one, "NODE|native|none",
              "Where OpenSM runs (default: the first VM that weft runs; native with none, or over "
              "64 nodes)",
              serving};
    Option gateway{one, "NODE", "A host that routes IP between InfiniBand and Ethernet", serving,
                   checked_host};
    Option kernel{
        list, "[NODE=]stable|latest|oldstable|16k|debug|DIR",
        "Debian 13's kernel, the default; its newest backport; Debian 12's; arm64's with 16 KiB "
        "pages; the newest with checkers; or a build tree",
        guests, local_kernel};
    Option native_root{one, "host|guest",
                       "Whose programs native hosts have (default: this machine's, but the guests' "
                       "with --package or --setup and no VM)"};
    Option arch{list, "[NODE=]amd64|arm64", "Guests' architecture (default: the host's)"};
    Option cold_boot{flag, "", "Boot each guest from the start, and not from a saved template"};
    Option append{list, "WORDS", "More for each kernel's command line"};
    Option gdb{list, "NODE", "Let gdb attach to this guest's kernel"};
    Option fail_on_warning{flag, "",
                           "End a guest as for a panic if its kernel reports a warning or a bug"};
    Option cores{flag, "",
                 "Have each program that crashes leave a core dump in its guest's /var/crash"};
    Option rdma_core{one, "DIR",
                     "rdma-core's source, once built, for guests to use in place of Debian's",
                     guests, local_path};
    Option share{list, "DIR[:ro]", "A folder that appears under the same path in each guest",
                 guests, local_path};
    Option package{list, "NAME",
                   "A Debian package to add to the guests' disk, which is then cached"};
    Option setup{
        list, "SCRIPT",
        "A script to run as root in the guests' disk, after the packages, before it is cached",
        guests, local_path};
    Option disk{list, "NODE=FILE",
                "A raw disk that outlasts the lab, as /dev/vdb and on; made if it is missing",
                guests, local_disk};
    Option qemu_arg{list, "ARG", "One more argument for each guest's QEMU"};
    Option accelerator{flag, "",
                       "Give each guest a PCIe device with 256M of memory for peer-to-peer RDMA, "
                       "or with =SIZE that much"};
    Option iommu{flag, "", "Put each guest's HCAs behind an IOMMU"};
    Option accel{one,    "tcg|kvm", "How guests' CPUs run (default: tcg)",
                 guests, nullptr,   "WEFT_ACCEL"};

    /// Every option, with its flag's name without the "--".
    std::vector<std::pair<std::string, Option*>> all();
    /// Copies from a lab file the options that apply to `purpose` and are not already set here.
    void fill_from(LabOptions file, Purpose purpose);
};

constexpr unsigned most_cpus = 64;
constexpr unsigned most_shards = 64;

/// Whether Debian has built it, and the image has a layer of that name.
inline bool is_debian_kernel(std::string_view choice) {
    return choice == "stable" || choice == "latest" || choice == "oldstable" || choice == "16k";
}

/// Any other --kernel value is a build tree's folder.
inline bool is_named_kernel(std::string_view choice) {
    return is_debian_kernel(choice) || choice == "debug";
}

} // namespace weft::lab
