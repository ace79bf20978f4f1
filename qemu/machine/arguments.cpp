// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "machine/arguments.hpp"

#include "topology/parse.hpp"

#include <boost/algorithm/string/join.hpp>
#include <nlohmann/json.hpp>

namespace weft::qemu {
namespace {

constexpr const char* emulator = "qemu-system-x86_64";
constexpr const char* ethernet_socket = ".ethernet.sock";

Arguments bare_emulator(const std::string& name) {
    return {emulator, "-name", name, "-nodefaults", "-no-user-config", "-display", "none"};
}

bool needs_hub(std::span<const Guest> all) { return all.size() > 2; }

std::string cable(const std::string& id, const Guest& named_after, bool listens) {
    return std::format("stream,id={},addr.type=unix,addr.path={},{}", id,
                       inside(named_after.host.name + ethernet_socket),
                       listens ? "server=on" : "server=off,reconnect-ms=200");
}

Arguments machine(const Hardware& hardware) {
    const bool emulated = hardware.acceleration == "tcg";
    return {"-machine", "smm=off,sata=off,smbus=off,i8042=off,vmport=off", "-accel",
            emulated ? "tcg,thread=multi,tb-size=256" : "kvm",
            // Five-level paging (la57) only lengthens every emulated page walk. A guest that sees
            // the fast-string flags copies with REP MOVSB, which TCG runs a byte at a time.
            "-cpu",
            emulated ? "max,la57=off,erms=off,fsrm=off,fzrm=off,fsrs=off,fsrc=off" : "host"};
}

/// In caching mode, the guest tells QEMU of each mapping that it makes, and QEMU tells the fabric.
Arguments iommu(const Hardware& hardware) {
    return hardware.has_iommu ? Arguments{"-device", "intel-iommu,caching-mode=on,intremap=off"}
                              : Arguments{};
}

Arguments accelerator(const Hardware& hardware) {
    if (hardware.accelerator_mib == 0) {
        return {};
    }
    return {"-object",
            std::format("memory-backend-memfd,id=accelerator,size={}M,share=on",
                        hardware.accelerator_mib),
            "-device", "ivshmem-plain,memdev=accelerator"};
}

/// Options that are set here for speed must not change any program's results.
std::string kernel_command_line(const Hardware& hardware, const Guest& guest) {
    // A guest has no secrets from its programs, and mitigations, KASLR and crypto self-tests are
    // slow on an emulated CPU. The timer interrupt check fails on a busy host.
    std::string line =
        std::format("console=ttyS0 loglevel=5 printk.time=1 hostname={} mitigations=off "
                    "nokaslr cryptomgr.notests no_timer_check",
                    guest.host.name);
    if (hardware.acceleration == "tcg") {
        // TCG invalidates a page's translated code only when a guest CPU writes to the page. The
        // HCA and virtiofsd write without TCG's knowledge, so a CPU must clear each page first.
        line += " init_on_alloc=1";
        // The guest's TSC is the host's, so pass its rate. The guest's own calibration takes a few
        // milliseconds, and a host stall during it would leave the rate wrong for good.
        line += std::format(" tsc=reliable tsc_early_khz={}", hardware.tsc_khz);
    }
    line += hardware.has_iommu ? " intel_iommu=on iommu.strict=1" : "";
    line += hardware.fails_on_warning ? " ignore_loglevel" : "";
    return line + ' ' + boost::join(hardware.kernel_arguments, " ");
}

Arguments boot(const Hardware& hardware, const Guest& guest) {
    return {"-kernel", "/kernel",
            "-initrd", "/initramfs",
            "-append", kernel_command_line(hardware, guest),
            "-drive",  "file=/disk,format=raw,if=none,id=disk,readonly=on",
            "-device", "virtio-blk-pci,drive=disk"};
}

std::string listener(const std::string& id, const Guest& guest, const char* suffix) {
    return std::format("socket,id={},server=on,wait=off,path={}", id,
                       inside(guest.host.name + suffix));
}

/// The console, then two ports for SSH and one for the guest's messages to the supervisor.
Arguments serial_ports(const Guest& guest) {
    Arguments line{
        "-chardev",
        listener("console", guest, console_socket) + ",logappend=on,logfile=/proc/self/fd/3",
        "-serial",
        "chardev:console",
        "-device",
        "virtio-serial-pci,max_ports=4"};
    const std::array backends{listener("port1", guest, input_socket),
                              listener("port2", guest, output_socket),
                              std::string{"file,id=port3,append=on,path=/proc/self/fd/4"}};
    for (unsigned number = 1; const std::string& backend : backends) {
        append(line, {"-chardev", backend, "-device",
                      std::format("virtserialport,id=port{0},chardev=port{0},nr={0}", number++)});
    }
    return line;
}

Arguments monitor() { return {"-chardev", "socket,id=qmp,fd=5", "-qmp", "chardev:qmp"}; }

Arguments ethernet(const Guest& guest, std::span<const Guest> all) {
    const Guest& first = all.front();
    return {"-netdev",
            needs_hub(all) ? cable("lan", guest, false) : cable("lan", first, &guest == &first),
            "-device",
            std::format("virtio-net-pci,netdev=lan,romfile=,mac=02:77:00:00:{:02x}:{:02x}",
                        guest.host.number / 256, guest.host.number % 256)};
}

Arguments debugger(const Guest& guest) {
    return guest.has_debugger ? Arguments{"-chardev", listener("gdb", guest, debugger_socket),
                                          "-gdb", "chardev:gdb"}
                              : Arguments{};
}

/// The settings folder is small and no file changes while open, so QEMU's 9p server will do.
Arguments settings() {
    return {"-virtfs", std::format("local,mount_tag=lab,path={},security_model=none,readonly=on",
                                   inside(settings_folder))};
}

} // namespace

bool Hardware::is_shared(const Path& path) const {
    return std::ranges::any_of(shares, [&](const Share& share) {
        return std::ranges::mismatch(share.folder, path).in1 == share.folder.end();
    });
}

/// At least 2: with one possible CPU, TCG runs atomic instructions non-atomically, and they would
/// race with the HCA.
unsigned possible_cpus(const Hardware& hardware) { return std::max(hardware.cpus, 2U); }

/// The memory is shared, so that the fabric can map it.
Arguments processors_and_memory(const Hardware& hardware) {
    return {"-smp",
            std::format("{},maxcpus={}", hardware.cpus, possible_cpus(hardware)),
            "-object",
            std::format("memory-backend-memfd,id=weft-ram,size={}M,share=on", hardware.memory_mib),
            "-machine",
            "q35,memory-backend=weft-ram"};
}

/// JSON syntax allows commas in paths. QEMU also creates JSON devices last and in order, so they
/// take no PCI slot that libvirt wants. Chassis 255 avoids those of libvirt's root ports.
Arguments fabric_devices(const fabric::Host& host, const Path& sockets) {
    using Json = nlohmann::ordered_json;
    const auto socket = [&](uint32_t node) {
        return Json{{"type", "unix"}, {"path", (sockets / adapter_socket(node)).string()}};
    };
    Arguments line;
    for (unsigned slot = 1; const uint32_t adapter : host.hcas()) {
        const std::string bus = std::format("weft-slot{}", slot);
        // By default QEMU abandons the HCA if a reply takes 5 s, as after a host suspend.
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
    if (host.has_plain_nic) {
        const Json stream{{"type", "stream"},
                          {"id", "weft-nic"},
                          {"server", false},
                          {"addr", socket(host.adapters.front())}};
        const Json card{{"driver", "virtio-net-pci"},
                        {"netdev", "weft-nic"},
                        {"bus", "pcie.0"},
                        {"romfile", ""},
                        {"rx_queue_size", 1024},
                        {"mac", fabric::to_string(host.ethernet_mac)}};
        append(line, {"-netdev", stream.dump(), "-device", card.dump()});
    }
    return line;
}

Arguments guest_command(const Path& folder, const Hardware& hardware, const Guest& guest,
                        std::span<const Guest> all) {
    // The host's paths are bound to fixed ones, so none has to survive QEMU's option syntax.
    Arguments binds = bind_inside(folder);
    append(binds,
           {"--ro-bind", hardware.system_disk, "/disk", "--ro-bind", guest.boot_files.initramfs,
            "/initramfs", "--ro-bind", guest.boot_files.kernel, "/kernel"});
    if (hardware.acceleration == "kvm") {
        append(binds, {"--dev-bind", "/dev/kvm", "/dev/kvm"});
    }
    // The private Ethernet comes before an ordinary NIC, and so stays eth0.
    Arguments line = bare_emulator(guest.host.name);
    for (const Arguments& part :
         {processors_and_memory(hardware), machine(hardware), iommu(hardware),
          boot(hardware, guest), serial_ports(guest), monitor(), ethernet(guest, all),
          fabric_devices(guest.host, inside("")), accelerator(hardware), debugger(guest),
          settings()}) {
        append(line, part);
    }
    for (size_t index = 0; const Share& share : hardware.shares) {
        // For the files that --qemu-arg names.
        append(binds, {share.read_only ? "--ro-bind" : "--bind", share.folder,
                       "/host" + share.folder.string()});
        append(line,
               {"-chardev",
                std::format("socket,id=share{},path={}", index,
                            inside(guest.host.name + share_socket(index))),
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
    append(line, hardware.qemu_arguments);
    return hardware.image.enter(binds, line);
}

/// Guests cache nothing, so every read and write reaches the host and all see the same contents.
/// Files that a guest creates belong to our user on the host. In the guest they belong to "user"
/// (UID 1000), who can therefore write too.
Arguments file_server_command(const Image& image, const Share& share) {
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
    return image.enter({"--unshare-user", "--uid", "1000", "--gid", "1000",
                        share.read_only ? "--ro-bind" : "--bind", share.folder, "/share"},
                       line);
}

std::optional<Arguments> hub_command(const Path& folder, const Image& image,
                                     std::span<const Guest> all) {
    if (!needs_hub(all)) {
        return std::nullopt;
    }
    Arguments line = bare_emulator("hub");
    append(line, {"-machine", "none", "-accel", "tcg,tb-size=1"});
    for (const Guest& guest : all) {
        const std::string id = std::format("cable{}", guest.host.number);
        append(line, {"-netdev", cable(id, guest, true), "-netdev",
                      std::format("hubport,id={0}-port,hubid=0,netdev={0}", id)});
    }
    return image.enter(bind_inside(folder), line);
}

} // namespace weft::qemu
