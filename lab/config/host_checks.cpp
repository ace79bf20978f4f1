// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "config/host_checks.hpp"

#include "base/failure.hpp"
#include "base/text.hpp"

#include <algorithm>
#include <cmath>
#include <fcntl.h>
#include <map>
#include <regex>
#include <thread>
#include <unistd.h>

namespace weft::lab {
namespace {

namespace fs = std::filesystem;

Finding judge(std::string name, bool ok, std::string detail, std::string fix) {
    return {std::move(name), ok, std::move(detail),
            ok ? std::nullopt : std::optional{std::move(fix)}};
}

Finding tool(const std::string& command, const std::string& package) {
    const Captured found = capture({"/bin/sh", "-c", "command -v " + command});
    return judge(command, found.status == 0,
                 found.status == 0 ? found.output : command + " is not installed",
                 "sudo apt-get install " + package);
}

std::string namespace_fix() {
    if (read_file("/proc/sys/kernel/apparmor_restrict_unprivileged_userns").starts_with('1')) {
        return "AppArmor denies user namespaces; give /usr/bin/bwrap and /usr/bin/mmdebstrap a "
               "profile with \"userns,\", or on a "
               "throwaway machine run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0";
    }
    if (read_file("/proc/sys/kernel/unprivileged_userns_clone").starts_with('0')) {
        return "sudo sysctl kernel.unprivileged_userns_clone=1";
    }
    if (read_file("/proc/sys/user/max_user_namespaces").starts_with('0')) {
        return "sudo sysctl user.max_user_namespaces=1024";
    }
    return "allow user, mount and network namespaces; in a container, its seccomp and AppArmor "
           "profiles must";
}

Finding namespaces() {
    const Captured tried = capture({"bwrap", "--unshare-net", "--ro-bind", "/", "/", "true"});
    return judge("namespaces", tried.status == 0,
                 tried.status == 0 ? "bubblewrap can make them" : tried.output, namespace_fix());
}

Finding memory(const Plan& plan) {
    constexpr uint64_t emulator_mib = 200;
    const std::string text = read_file("/proc/meminfo");
    std::smatch match;
    uint64_t available = std::regex_search(text, match, std::regex{R"(MemAvailable:\s*(\d+))"})
                             ? std::stoull(match[1]) >> 10
                             : 0;
    if (const std::string limit = read_file("/sys/fs/cgroup/memory.max");
        !limit.empty() && std::isdigit(limit[0]) != 0) {
        available = std::min<uint64_t>(available, std::stoull(limit) >> 20);
    }
    const uint64_t needed = plan.guests.size() * (plan.hardware.memory_mib +
                                                  plan.hardware.accelerator_mib + emulator_mib);
    return judge("memory", needed <= available,
                 std::format("{} guests of {} MiB need {} MiB, and {} MiB is available",
                             plan.guests.size(), plan.hardware.memory_mib, needed, available),
                 "free some memory, lower --memory, or choose fewer guests with --vm");
}

Finding subordinate_ids() {
    const std::string user = capture({"id", "-un"}).output;
    const auto lists = [&](const char* file) {
        const std::string text = '\n' + read_file(file);
        return text.find('\n' + user + ':') != std::string::npos ||
               text.find(std::format("\n{}:", geteuid())) != std::string::npos;
    };
    const bool ok = lists("/etc/subuid") && lists("/etc/subgid");
    return judge("subordinate ids", ok,
                 std::format("{} {} in /etc/subuid and /etc/subgid", user, ok ? "is" : "is not"),
                 "sudo usermod --add-subuids 1000000-1065535 --add-subgids 1000000-1065535 " +
                     user);
}

Finding archive_keys() {
    const Path stem = "/usr/share/keyrings/debian-archive-trixie-automatic";
    const bool ok = fs::exists(stem.string() + ".gpg") || fs::exists(stem.string() + ".pgp");
    return judge("archive keys", ok,
                 ok ? "Debian 13's are installed" : "the host lacks Debian 13's archive keys",
                 "install debian-archive-keyring 2023.3+deb12u2, 2025.1 or later");
}

Finding disk_space(Path folder) {
    constexpr uint64_t needed_gib = 8;
    while (!fs::exists(folder)) {
        folder = folder.parent_path();
    }
    const uint64_t available = fs::space(folder).available >> 30;
    return judge("disk", available >= needed_gib,
                 std::format("building the image takes {} GiB, and {} has {} GiB", needed_gib,
                             folder.string(), available),
                 "run \"weft image prune\", or set WEFT_CACHE to a folder with more room");
}

void make_if_missing(const Path& disk) {
    constexpr uintmax_t sparse_size = uintmax_t{16} << 30;
    if (!fs::exists(disk)) {
        posix::open(disk, O_WRONLY | O_CREAT | O_EXCL);
        fs::resize_file(disk, sparse_size);
    }
}

/// Each clock reading is the one of 50 that two TSC reads bracket most tightly, so being preempted
/// does not spoil the measurement.
uint64_t measure_tsc_khz() {
    using Clock = std::chrono::steady_clock;
    const auto read_both = [] {
        std::tuple<uint64_t, uint64_t, Clock::time_point> best{UINT64_MAX, 0, {}};
        for (int attempt = 0; attempt < 50; ++attempt) {
            const uint64_t before = __builtin_ia32_rdtsc();
            const Clock::time_point time = Clock::now();
            best = std::min(best, {__builtin_ia32_rdtsc() - before, before, time});
        }
        return std::pair{std::get<1>(best), std::get<2>(best)};
    };
    const auto [first_count, start] = read_both();
    std::this_thread::sleep_for(std::chrono::milliseconds{10});
    const auto [last_count, end] = read_both();
    return std::llround(static_cast<double>(last_count - first_count) /
                        std::chrono::duration<double, std::milli>{end - start}.count());
}

void require(const std::vector<Finding>& findings) {
    if (const auto bad = std::ranges::find(findings, false, &Finding::ok); bad != findings.end()) {
        throw Failure(Status::lab, "{}\nTo fix it: {}", bad->detail, bad->fix.value_or(""));
    }
}

} // namespace

std::vector<Finding> examine_host(const Plan& plan, const qemu::Image& image) {
    std::vector<Finding> findings{tool("bwrap", "bubblewrap")};
    if (findings.back().ok) {
        findings.push_back(namespaces());
    }
    findings.push_back(memory(plan));
    if (plan.hardware.acceleration == "kvm") {
        const bool ok = access("/dev/kvm", R_OK | W_OK) == 0;
        findings.push_back(judge("kvm", ok, ok ? "/dev/kvm is usable" : "you cannot use /dev/kvm",
                                 "join the group kvm, or use --accel tcg"));
    }
    findings.push_back({"image", true,
                        image.exists() ? image.folder.string()
                                       : "not built yet; the first \"weft up\" builds it"});
    if (image.exists()) {
        return findings;
    }
    findings.insert(findings.end(),
                    {tool("mmdebstrap", "mmdebstrap"), archive_keys(), disk_space(image.folder)});
    if (geteuid() != 0) {
        findings.insert(findings.end(), {tool("newuidmap", "uidmap"), subordinate_ids()});
    }
    return findings;
}

void prepare_host(Plan& plan) {
    plan.hardware.image = qemu::Image::locate();
    require(examine_host(plan, plan.hardware.image));
    if (!plan.hardware.image.exists()) {
        plan.hardware.image = qemu::Image::obtain();
    }
    plan.hardware.system_disk =
        plan.hardware.image.extended_disk(plan.packages, plan.setup_scripts);
    plan.hardware.tsc_khz = plan.guests.empty() ? 0 : measure_tsc_khz();
    std::map<std::string, qemu::BootFiles> built;
    for (qemu::Guest& guest : plan.guests) {
        if (!built.contains(guest.kernel)) {
            built[guest.kernel] = plan.hardware.image.boot_files(guest.kernel, plan.rdma_core);
        }
        guest.boot_files = built[guest.kernel];
        std::ranges::for_each(guest.disks, make_if_missing);
    }
}

} // namespace weft::lab
