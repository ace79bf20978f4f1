// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "machine/arguments.hpp"

#include "config/guest_settings.hpp"
#include "daemon/files.hpp"
#include "topology/parse.hpp"

#include <boost/algorithm/string/join.hpp>
#include <nlohmann/json.hpp>

namespace weft::lab {
namespace {

constexpr const char* emulator = "qemu-system-x86_64";
constexpr const char* ethernet_socket = ".ethernet.sock";

Arguments bare_emulator(const std::string& name) {
    return {emulator, "-name", name, "-nodefaults", "-no-user-config", "-display", "none"};
}

bool needs_hub(const Plan& plan) { return plan.guests.size() > 2; }

std::string cable(const std::string& id, const Guest& named_after, bool listens) {
    return std::format("stream,id={},addr.type=unix,addr.path={},{}", id,
                       Lab::inside(named_after.name, ethernet_socket),
                       listens ? "server=on" : "server=off,reconnect-ms=200");
}

Arguments machine(const Plan& plan) {
    const bool emulated = plan.acceleration == "tcg";
    return {"-machine", "smm=off,sata=off,smbus=off,i8042=off,vmport=off", "-accel",
            emulated ? "tcg,thread=multi,tb-size=256" : "kvm",
            // Five-level paging only lengthens every emulated page walk. And a guest that believes
            // in fast string instructions copies with them, which TCG does a byte at a time.
            "-cpu",
            emulated ? "max,la57=off,erms=off,fsrm=off,fzrm=off,fsrs=off,fsrc=off" : "host"};
}

/// In caching mode, the guest tells QEMU of each mapping that it makes, and QEMU tells the fabric.
Arguments iommu(const Plan& plan) {
    return plan.has_iommu ? Arguments{"-device", "intel-iommu,caching-mode=on,intremap=off"}
                          : Arguments{};
}

Arguments accelerator(const Plan& plan) {
    if (plan.accelerator_mib == 0) {
        return {};
    }
    return {
        "-object",
        std::format("memory-backend-memfd,id=accelerator,size={}M,share=on", plan.accelerator_mib),
        "-device", "ivshmem-plain,memdev=accelerator"};
}

/// Only what changes no program's result may be set here for speed.
std::string kernel_command_line(const Plan& plan, const Guest& guest) {
    // A guest has no secrets from its programs, and these defences and self-tests cost an emulated
    // CPU dearly. The check of the timer's interrupt fails on a busy host.
    std::string line =
        std::format("console=ttyS0 loglevel=5 printk.time=1 hostname={} mitigations=off "
                    "nokaslr cryptomgr.notests no_timer_check",
                    guest.name);
    if (plan.acceleration == "tcg") {
        // TCG drops its translation of a page's code only when a CPU writes there. The HCA and the
        // file server write behind its back, so a CPU must have cleared the page first.
        line += " init_on_alloc=1";
        // The guest's counter is the host's. It would measure the rate in a few milliseconds, and
        // be far out for good if the host stalled it then.
        line += std::format(" tsc=reliable tsc_early_khz={}", plan.tsc_khz);
    }
    line += plan.has_iommu ? " intel_iommu=on iommu.strict=1" : "";
    line += plan.fails_on_warning ? " ignore_loglevel" : "";
    return line + ' ' + boost::join(plan.kernel_arguments, " ");
}

Arguments boot(const Plan& plan, const Guest& guest) {
    return {"-kernel", "/kernel",
            "-initrd", "/initramfs",
            "-append", kernel_command_line(plan, guest),
            "-drive",  "file=/disk,format=raw,if=none,id=disk,readonly=on",
            "-device", "virtio-blk-pci,drive=disk"};
}

std::string listener(const std::string& id, const Guest& guest, const char* suffix) {
    return std::format("socket,id={},server=on,wait=off,path={}", id,
                       Lab::inside(guest.name, suffix));
}

Arguments serial_ports(const Guest& guest) {
    return {"-chardev",
            listener("console", guest, Lab::console_socket) +
                ",logappend=on,logfile=" + Lab::inside(guest.name, Lab::console_log),
            "-serial",
            "chardev:console", //
            "-device",
            "virtio-serial-pci,max_ports=3",
            "-chardev",
            listener("in", guest, Lab::input_socket),
            "-device",
            "virtserialport,chardev=in,nr=1",
            "-chardev",
            listener("out", guest, Lab::output_socket),
            "-device",
            "virtserialport,chardev=out,nr=2"};
}

Arguments ethernet(const Plan& plan, const Guest& guest) {
    const Guest& first = plan.guests.front();
    return {"-netdev",
            needs_hub(plan) ? cable("lan", guest, false) : cable("lan", first, &guest == &first),
            "-device",
            std::format("virtio-net-pci,netdev=lan,romfile=,mac=02:77:00:00:{:02x}:{:02x}",
                        guest.number / 256, guest.number % 256)};
}

Arguments debugger(const Guest& guest) {
    return guest.has_debugger ? Arguments{"-chardev", listener("gdb", guest, Lab::debugger_socket),
                                          "-gdb", "chardev:gdb"}
                              : Arguments{};
}

/// It is small and does not change under an open file, so QEMU's own server will do.
Arguments settings() {
    return {"-virtfs", std::format("local,mount_tag=lab,path={},security_model=none,readonly=on",
                                   Lab::inside(settings_folder, ""))};
}

} // namespace

/// With one, TCG drops the locks from atomic instructions, which the HCA races with.
unsigned possible_cpus(const Plan& plan) { return std::max(plan.cpus, 2U); }

/// The memory is shared, so that the fabric can map it.
Arguments processors_and_memory(const Plan& plan) {
    return {"-smp",
            std::format("{},maxcpus={}", plan.cpus, possible_cpus(plan)),
            "-object",
            std::format("memory-backend-memfd,id=weft-ram,size={}M,share=on", plan.memory_mib),
            "-machine",
            "q35,memory-backend=weft-ram"};
}

/// JSON lets a path have commas. QEMU also makes such devices last and in order, so these take no
/// slot that libvirt wants. The chassis is one that its own root ports leave alone.
Arguments fabric_devices(const Guest& guest, const Path& sockets) {
    using Json = nlohmann::ordered_json;
    const auto socket = [&](uint32_t node) {
        return Json{{"type", "unix"},
                    {"path", (sockets / device::adapter_socket_name(node)).string()}};
    };
    Arguments line;
    for (unsigned slot = 1; const uint32_t adapter : guest.adapters) {
        const std::string bus = std::format("weft-slot{}", slot);
        // QEMU gives an HCA up for good if a reply takes 5 s, as when the host has slept.
        const Json hca{{"driver", "vfio-user-pci"},
                       {"bus", bus},
                       {"rombar", 0},
                       {"x-msg-timeout", INT32_MAX},
                       {"socket", socket(adapter)}};
        const Json port{{"driver", "pcie-root-port"},
                        {"id", bus},
                        {"bus", "pcie.0"},
                        {"chassis", 255},
                        {"slot", slot++},
                        {"x-speed", "32"},
                        {"x-width", "16"}};
        append(line, {"-device", port.dump(), "-device", hca.dump()});
    }
    for (const uint32_t nic : guest.nics) {
        const Json stream{
            {"type", "stream"}, {"id", "weft-nic"}, {"server", false}, {"addr", socket(nic)}};
        const Json card{{"driver", "virtio-net-pci"},
                        {"netdev", "weft-nic"},
                        {"bus", "pcie.0"},
                        {"romfile", ""},
                        {"rx_queue_size", 1024},
                        {"mac", fabric::to_string(guest.ethernet_mac)}};
        append(line, {"-netdev", stream.dump(), "-device", card.dump()});
    }
    return line;
}

Arguments guest_command(const Lab& lab, const Plan& plan, const Guest& guest) {
    // The host's paths are bound to fixed ones, so none has to survive QEMU's option syntax.
    Arguments binds = lab.bind_inside();
    append(binds, {"--ro-bind", plan.system_disk, "/disk", "--ro-bind", guest.outfit.initramfs,
                   "/initramfs", "--ro-bind", guest.outfit.kernel, "/kernel"});
    if (plan.acceleration == "kvm") {
        append(binds, {"--dev-bind", "/dev/kvm", "/dev/kvm"});
    }
    // The private Ethernet comes before an ordinary NIC, and so stays eth0.
    Arguments line = bare_emulator(guest.name);
    for (const Arguments& part :
         {processors_and_memory(plan), machine(plan), iommu(plan), boot(plan, guest),
          serial_ports(guest), ethernet(plan, guest), fabric_devices(guest, Lab::inside("", "")),
          accelerator(plan), debugger(guest), settings()}) {
        append(line, part);
    }
    for (size_t index = 0; const Share& share : plan.shares) {
        // For the files that --qemu-arg names.
        append(binds, {share.read_only ? "--ro-bind" : "--bind", share.folder,
                       "/host" + share.folder.string()});
        append(line,
               {"-chardev",
                std::format("socket,id=share{},path={}", index,
                            Lab::inside(guest.name, Lab::share_socket(index))),
                "-device", std::format("vhost-user-fs-pci,chardev=share{0},tag=share{0}", index)});
        ++index;
    }
    for (size_t index = 0; const Path& disk : guest.disks) {
        const std::string id = std::format("data{}", index++);
        append(binds, {"--bind", disk, "/" + id});
        append(line,
               {"-drive", std::format("file=/{0},format=raw,if=none,id={0},discard=unmap", id),
                "-device", "virtio-blk-pci,drive=" + id});
    }
    append(line, plan.qemu_arguments);
    return plan.image.enter(binds, line);
}

/// With no cache in the guest, each read and write is the host's own, so guests and the host see
/// one file. Whatever a guest makes is ours on the host, and its "user"'s there, who can so write
/// too.
Arguments file_server_command(const Plan& plan, const Share& share) {
    const std::string to_user = "squash-guest:0:1000:4294967295";
    Arguments line{"/usr/libexec/virtiofsd",
                   "--fd=0",
                   "--shared-dir=/share",
                   "--sandbox=none",
                   "--cache=never",
                   "--allow-mmap",
                   "--xattr",
                   "--log-level=error",
                   "--translate-uid=" + to_user,
                   "--translate-gid=" + to_user};
    if (share.read_only) {
        line.emplace_back("--readonly");
    }
    return plan.image.enter({"--unshare-user", "--uid", "1000", "--gid", "1000",
                             share.read_only ? "--ro-bind" : "--bind", share.folder, "/share"},
                            line);
}

std::optional<Arguments> hub_command(const Lab& lab, const Plan& plan) {
    if (!needs_hub(plan)) {
        return std::nullopt;
    }
    Arguments line = bare_emulator("hub");
    append(line, {"-machine", "none", "-accel", "tcg,tb-size=1"});
    for (const Guest& guest : plan.guests) {
        const std::string id = std::format("cable{}", guest.number);
        append(line, {"-netdev", cable(id, guest, true), "-netdev",
                      std::format("hubport,id={0}-port,hubid=0,netdev={0}", id)});
    }
    return plan.image.enter(lab.bind_inside(), line);
}

} // namespace weft::lab
