// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "config/host_checks.hpp"

#include "base/failure.hpp"
#include "base/parse.hpp"
#include "machine/template.hpp"

#include <algorithm>
#include <cmath>
#include <fcntl.h>
#include <map>
#include <set>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <thread>
#include <unistd.h>

namespace weft::lab {
namespace {

namespace fs = std::filesystem;

Finding judge(std::string name, bool ok, std::string detail, std::string fix) {
    return {std::move(name), ok, std::move(detail),
            ok ? std::nullopt : std::optional{std::move(fix)}};
}

/// The checks that "make" also needs, before there is a compiler, are in a script.
std::vector<Finding> scripted_checks(bool will_make_layers) {
    Arguments command{qemu::image_script("check-host"), "--list"};
    if (will_make_layers) {
        command.emplace_back(name_of(qemu::native_architecture));
    }
    const Captured result = capture(command);
    if (result.status != 0) {
        throw Failure(Status::lab, "the host could not be checked: {}", result.output);
    }
    std::vector<Finding> findings;
    for (const std::string& line : split(result.output, "\n")) {
        Arguments fields = split(line, "\t");
        const bool ok = fields.size() == 2;
        fields.resize(3);
        findings.push_back(judge(fields[0], ok, fields[1], fields[2]));
    }
    return findings;
}

/// Only asks about /dev/kvm's permissions, and never opens it.
Finding kvm(const Plan& plan) {
    const bool is_usable = access("/dev/kvm", R_OK | W_OK) == 0;
    const bool exists = fs::exists("/dev/kvm");
    const std::string finding =
        exists ? weft::format("you may{} use /dev/kvm", is_usable ? "" : " not")
               : "there is no /dev/kvm";
    if (plan.hardware.acceleration == "kvm") {
        return judge("kvm", is_usable, finding,
                     exists ? "join the group kvm, or use --accel tcg" : "use --accel tcg");
    }
    return {"kvm", true,
            finding +
                (is_usable ? ", so --accel kvm could run guests faster" : ", and TCG needs none")};
}

Finding memory(const Plan& plan) {
    constexpr uint64_t emulator_mib = 200;
    const std::string text = read_file("/proc/meminfo");
    constexpr std::string_view label = "MemAvailable:";
    const size_t found = text.find(label);
    uint64_t available =
        found != std::string::npos ? std::stoull(text.substr(found + label.size())) >> 10 : 0;
    if (const std::string limit = read_file("/sys/fs/cgroup/memory.max");
        !limit.empty() && std::isdigit(limit[0]) != 0) {
        available = std::min<uint64_t>(available, std::stoull(limit) >> 20);
    }
    const uint64_t needed = plan.guests.size() * (plan.hardware.memory_mib +
                                                  plan.hardware.accelerator_mib + emulator_mib);
    return judge("memory", needed <= available,
                 weft::format("{} guests of {} MiB need {} MiB, and {} MiB is available",
                              plan.guests.size(), plan.hardware.memory_mib, needed, available),
                 "free some memory, lower --memory, or choose fewer guests with --vm");
}

Finding namespaces() {
    const std::string program = qemu::installation() / "lib/weft/weft-host";
    const Captured tried = capture({program, "try"});
    std::string fix = "in a container, run it with --privileged; elsewhere, run: sudo sysctl "
                      "user.max_user_namespaces=10000";
    if (read_file("/proc/sys/kernel/apparmor_restrict_unprivileged_userns").starts_with('1')) {
        const std::string profile = weft::format(
            R"(abi <abi/4.0>, profile weft-host "{}" flags=(unconfined) {{ userns, }})", program);
        fix = weft::format("let AppArmor allow that to this one program: echo {} | sudo tee "
                           "/etc/apparmor.d/weft-host "
                           "&& sudo apparmor_parser -r /etc/apparmor.d/weft-host",
                           shell_words({profile}));
    }
    return judge("namespaces", tried.status == 0,
                 tried.status == 0
                     ? "a native host can have its own"
                     : "a native host " + tried.output.substr(tried.output.find(' ') + 1),
                 fix);
}

Finding tunnels() {
    const bool is_usable = access("/dev/net/tun", R_OK | W_OK) == 0;
    return judge("tun", is_usable,
                 is_usable ? "a native host can have interfaces"
                           : "you may not use /dev/net/tun, which a native host's interfaces need",
                 fs::exists("/dev/net/tun")
                     ? "run: sudo chmod 666 /dev/net/tun"
                     : "run: sudo modprobe tun; or give this container --device /dev/net/tun");
}

/// Yama's scopes 1 and 2 do not hinder the owner of a user namespace, or root.
Finding reading_processes() {
    char byte = 0;
    const iovec part{&byte, 1};
    const posix::Fd self{static_cast<int>(syscall(SYS_pidfd_open, getpid(), 0))};
    const posix::Fd copy{static_cast<int>(syscall(SYS_pidfd_getfd, self.get(), self.get(), 0))};
    if (madvise(nullptr, 0, MADV_POPULATE_WRITE) != 0) {
        return judge("processes", false, "native hosts need Linux 5.14 or later",
                     "use guests, or a newer kernel");
    }
    if (!copy || process_vm_readv(getpid(), &part, 1, &part, 1, 0) != 1) {
        return judge("processes", false,
                     "a filter forbids the fabric to reach a native host's memory",
                     "allow process_vm_readv, process_vm_writev and pidfd_getfd, as a container's "
                     "--cap-add SYS_PTRACE does");
    }
    const bool is_forbidden = read_file("/proc/sys/kernel/yama/ptrace_scope").starts_with('3');
    return judge(
        "processes", !is_forbidden,
        weft::format("the fabric may{} reach a native host's memory", is_forbidden ? " not" : ""),
        "set kernel.yama.ptrace_scope to 2 in /etc/sysctl.d, and reboot");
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
#ifdef __x86_64__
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
#else
    return 0;
#endif
}

void require(const std::vector<Finding>& findings) {
    if (const auto bad = std::ranges::find(findings, false, &Finding::ok); bad != findings.end()) {
        throw Failure(Status::lab, "{}\nTo fix it: {}", bad->detail, bad->fix.value_or(""));
    }
}

std::vector<Finding> examine(const Plan& plan, const qemu::Layer& layer) {
    std::vector<Finding> findings = scripted_checks(!layer.exists());
    findings.insert(findings.end(),
                    {memory(plan),
                     kvm(plan),
                     {"image", true,
                      layer.exists() ? layer.image().string()
                                     : "not built yet; the first \"weft up\" builds it"}});
    if (plan.has_natives()) {
        findings.insert(findings.end(), {tunnels(), reading_processes()});
    }
    if (plan.has_natives() && plan.purpose == Purpose::guests) {
        findings.push_back(namespaces());
    }
    return findings;
}

void prepare_boot_files(Plan& plan) {
    const bool adds = !plan.packages.empty() || !plan.setup_scripts.empty();
    std::map<qemu::Architecture, qemu::Layer> emulators;
    std::map<qemu::Architecture, Path> added;
    std::map<std::pair<qemu::Architecture, std::string>, qemu::BootFiles> built;
    for (qemu::Guest& guest : plan.guests) {
        const qemu::Architecture architecture = guest.architecture;
        if (!emulators.contains(architecture)) {
            if (adds) { // first, so that a package's unknown name is refused soon
                added[architecture] = added_disk(architecture, plan.packages, plan.setup_scripts);
            }
            emulators[architecture] = architecture == qemu::native_architecture
                                          ? plan.hardware.layer
                                          : qemu::Layer::obtain("foreign");
        }
        const auto [entry, is_new] = built.try_emplace({architecture, guest.kernel});
        if (is_new) {
            entry->second = qemu::BootFiles::obtain(guest.kernel, architecture, plan.rdma_core);
            if (adds) {
                entry->second.layer_disks.push_back(added[architecture]);
            }
        }
        guest.boot_files = entry->second;
        guest.emulator = emulators[architecture];
    }
}

void prepare_natives(Plan& plan) {
    if (plan.natives.have_guests_root && (!plan.packages.empty() || !plan.setup_scripts.empty())) {
        plan.natives.added_tree = qemu::unpacked_disk(
            added_disk(qemu::native_architecture, plan.packages, plan.setup_scripts));
    }
    plan.natives.initramfs =
        qemu::BootFiles::obtain("stable", qemu::native_architecture, {}).initramfs;
}

/// If a template cannot be made, as on a full disk, the guests boot by themselves. If booting is
/// what fails, the lab then reports that in the usual way.
void prepare_templates(Plan& plan, void (*say)(const std::string&)) try {
    std::set<Path> checked;
    for (const qemu::Guest& guest : plan.guests) {
        if (qemu::Template::suits(plan.hardware, guest)) {
            const qemu::Template saved{plan.hardware, guest};
            if (checked.insert(saved.folder()).second) {
                saved.obtain(plan.hardware, guest, say);
            }
        }
    }
} catch (const std::exception& error) {
    say(weft::format("booting the guests with no template, which failed: {}", error.what()));
    plan.hardware.boots_cold = true;
}

} // namespace

std::vector<Finding> examine_host(const Plan& plan) { return examine(plan, qemu::Layer::locate()); }

void prepare_host(Plan& plan, void (*say)(const std::string&)) {
    plan.hardware.layer = qemu::Layer::locate();
    require(examine(plan, plan.hardware.layer));
    if (!plan.hardware.layer.exists()) {
        plan.hardware.layer = qemu::Layer::obtain();
    }
    plan.hardware.tsc_khz = plan.guests.empty() ? 0 : measure_tsc_khz();
    prepare_boot_files(plan);
    if (plan.has_natives()) {
        prepare_natives(plan);
    }
    for (const qemu::Guest& guest : plan.guests) {
        std::ranges::for_each(guest.disks, make_if_missing);
    }
    prepare_templates(plan, say);
}

} // namespace weft::lab
