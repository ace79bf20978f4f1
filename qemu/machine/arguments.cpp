// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "machine/arguments.hpp"

#include "topology/parse.hpp"

#include <boost/algorithm/string/join.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <nlohmann/json.hpp>
#include <unistd.h>

namespace weft::qemu {
namespace {

using Json = nlohmann::ordered_json;

Arguments bare_emulator(Architecture architecture, const std::string& name) {
    return {weft::format("qemu-system-{}", machine_of(architecture)),
            "-name",
            name,
            "-nodefaults",
            "-no-user-config",
            "-display",
            "none"};
}

Arguments machine(const Hardware& hardware, const Guest& guest) {
    const bool is_emulated = !uses_kvm(hardware, guest);
    // Five-level paging (la57) only lengthens every emulated page walk. A guest that sees the
    // fast-string flags copies with REP MOVSB, which TCG runs a byte at a time.
    const char* cpu = "max,la57=off,erms=off,fsrm=off,fzrm=off,fsrs=off,fsrc=off";
    const char* board = "q35,smm=off,sata=off,smbus=off,i8042=off,vmport=off";
    if (guest.architecture == Architecture::arm64) {
        cpu = "neoverse-n1"; // later ones have SVE and pointer authentication, which are slow
        board = is_emulated ? "virt,gic-version=3" : "virt,gic-version=host";
    }
    Arguments line{"-machine", board,
                   "-accel",   is_emulated ? "tcg,thread=multi,tb-size=256" : "kvm",
                   "-cpu",     is_emulated ? cpu : "host"};
    // Under ACPI's hot-plug, a root port never says that its link is up. Linux waits for that after
    // it has reset the link.
    if (guest.architecture == Architecture::amd64) {
        append(line, {"-global", "ICH9-LPC.acpi-pci-hotplug-with-bridge-support=off"});
    }
    return line;
}

Arguments processors(const Hardware& hardware) {
    return {"-smp", weft::format("{},maxcpus={}", hardware.cpus, possible_cpus(hardware))};
}

/// A guest's memory is shared, so that the fabric can map it. A template's is not, because QEMU
/// reads every page to save it, and that would allocate the shared ones.
Arguments memory(const Hardware& hardware, bool is_shared) {
    return {"-object",
            weft::format("memory-backend-{},id=weft-ram,size={}M{}", is_shared ? "memfd" : "ram",
                         hardware.memory_mib, is_shared ? ",share=on" : "")};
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
            weft::format("memory-backend-memfd,id=accelerator,size={}M,share=on",
                         hardware.accelerator_mib),
            "-device", "ivshmem-plain,memdev=accelerator"};
}

/// Options that are set here for speed must not change any program's results.
std::string kernel_command_line(const Hardware& hardware, const Guest& guest) {
    // A guest has no secrets from its programs, and mitigations, KASLR and crypto self-tests are
    // slow on an emulated CPU. The timer interrupt check fails on a busy host.
    const bool is_x86 = guest.architecture == Architecture::amd64;
    std::string line = weft::format("console={} loglevel=5 printk.time=1 mitigations=off "
                                    "nokaslr cryptomgr.notests no_timer_check",
                                    is_x86 ? "ttyS0" : "ttyAMA0");
    if (!uses_kvm(hardware, guest)) {
        // TCG invalidates a page's translated code only when a guest CPU writes to the page. The
        // HCA and virtiofsd write without TCG's knowledge, so a CPU must clear each page first.
        line += " init_on_alloc=1";
    }
    if (!uses_kvm(hardware, guest) && is_x86 && hardware.tsc_khz != 0) {
        // The guest's TSC is the host's, so pass its rate. The guest's own calibration takes a few
        // milliseconds, and a host stall during it would leave the rate wrong for good.
        line += weft::format(" tsc=reliable tsc_early_khz={}", hardware.tsc_khz);
    }
    line += hardware.has_iommu ? " intel_iommu=on iommu.strict=1" : "";
    line += hardware.fails_on_warning ? " ignore_loglevel" : "";
    return line + ' ' + boost::join(hardware.kernel_arguments, " ");
}

/// `file` is a path as QEMU sees it.
std::string drive(const std::string& id, const std::string& file, const char* options) {
    return weft::format("file={},format=raw,if=none,id={},{}",
                        boost::replace_all_copy(file, ",", ",,"), id, options);
}

/// The user's disks come straight after the system disk, as /dev/vdb and on. A template has
/// placeholders for them, which qemu/guest/init removes.
Arguments disks(const Guest& guest, bool is_template, Arguments& binds) {
    Arguments line{"-drive",
                   drive("disk", expose(binds, guest.boot_files.system_disk), "readonly=on"),
                   "-device", "virtio-blk-pci,drive=disk"};
    for (size_t index = 0; const Path& disk : guest.disks) {
        const std::string id = weft::format("data{}", index++);
        append(line,
               {"-drive",
                is_template ? drive(id, "null-co://", "discard=unmap,file.read-zeroes=on")
                            : drive(id, expose(binds, std::filesystem::canonical(disk), false),
                                    "discard=unmap"),
                "-device",
                "virtio-blk-pci,drive=" + id + (is_template ? ",serial=weft-placeholder" : "")});
    }
    // QEMU gives other devices the lowest free PCI slots, so a disk from --qemu-arg comes before
    // these.
    for (unsigned slot = 0x1d; const Path& disk : guest.boot_files.layer_disks) {
        const std::string id = weft::format("layer{}", slot);
        append(line,
               {"-drive", drive(id, expose(binds, disk), "readonly=on"), "-device",
                weft::format("virtio-blk-pci,drive={},serial=weft-layer,addr={:#x}", id, slot++)});
    }
    return line;
}

std::string listener(const std::string& id, const Guest& guest, const char* suffix) {
    return weft::format("socket,id={},server=on,wait=off,path={}{}", id, guest.host.name, suffix);
}

/// The console, then two ports for the agent and one for the guest's messages to the supervisor.
/// The driver notifies QEMU for each 4 KiB that it reads, and an ioeventfd would wake a thread for
/// each.
Arguments serial_ports(const Guest& guest, bool is_template) {
    const auto backend = [&](const std::string& id, const char* suffix) {
        return is_template ? "null,id=" + id : listener(id, guest, suffix);
    };
    Arguments line{
        "-chardev", backend("console", console_socket) + ",logappend=on,logfile=/proc/self/fd/3",
        "-serial",  "chardev:console",
        "-device",  "virtio-serial-pci,max_ports=4,ioeventfd=off"};
    const std::array backends{backend("port1", input_socket), backend("port2", output_socket),
                              std::string{"socket,id=port3,fd=4"}};
    for (unsigned number = 1; const std::string& each : backends) {
        append(line, {"-chardev", each, "-device",
                      weft::format("virtserialport,id=port{0},chardev=port{0},nr={0}", number++)});
    }
    return line;
}

/// With mapped-ram, a saved state has each page at a fixed place, and holes for those that are
/// zero. QEMU 11.1 crashes if it announces a restored NIC whose socket is not connected yet.
Arguments monitor() {
    Arguments line{"-chardev", "socket,id=qmp,fd=5", "-qmp", "chardev:qmp"};
    for (const char* setting : {"mapped-ram=on", "x-events=on", "announce-rounds=0"}) {
        append(line, {"-global", weft::format("migration.{}", setting)});
    }
    return line;
}

/// All that a guest has in common with its template, which is all that the saved state describes.
Arguments common_machine(const Hardware& hardware, const Guest& guest, bool is_template,
                         Arguments& binds) {
    if (uses_kvm(hardware, guest)) {
        append(binds, {"--dev-bind", "/dev/kvm", "/dev/kvm"});
    }
    Arguments line = bare_emulator(guest.architecture, is_template ? "template" : guest.host.name);
    append(line, {"-machine", "memory-backend=weft-ram", "-kernel",
                  expose(binds, guest.boot_files.kernel), "-initrd",
                  expose(binds, guest.boot_files.initramfs), "-append",
                  kernel_command_line(hardware, guest)});
    for (const Arguments& part :
         {processors(hardware), memory(hardware, !is_template), machine(hardware, guest),
          iommu(hardware), serial_ports(guest, is_template), disks(guest, is_template, binds),
          monitor()}) {
        append(line, part);
    }
    return line;
}

Arguments ethernet(const Guest& guest) {
    return {"-netdev",
            weft::format("stream,id=lan,addr.type=unix,addr.path={}{},{}", guest.cable,
                         ethernet_socket,
                         guest.listens_on_cable ? "server=on" : "server=off,reconnect-ms=200"),
            "-device",
            weft::format("virtio-net-pci,netdev=lan,romfile=,mac=02:77:00:00:{:02x}:{:02x}",
                         guest.host.number / 256, guest.host.number % 256)};
}

Arguments debugger(const Guest& guest) {
    return guest.has_debugger ? Arguments{"-chardev", listener("gdb", guest, debugger_socket),
                                          "-gdb", "chardev:gdb"}
                              : Arguments{};
}

/// The settings folder is small and no file changes while open, so QEMU's 9p server will do.
Arguments settings() {
    return {"-virtfs", weft::format("local,mount_tag=lab,path={},security_model=none,readonly=on",
                                    settings_folder)};
}

Json unix_address(const Path& socket) { return {{"type", "unix"}, {"path", socket.string()}}; }

/// By default QEMU abandons the HCA if a reply takes 5 s, as after a host suspend.
Json pci_function(const std::string& bus, const Path& socket) {
    return {{"driver", "vfio-user-pci"},
            {"bus", bus},
            {"rombar", 0},
            {"x-msg-timeout", INT32_MAX},
            {"socket", unix_address(socket)}};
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

bool uses_kvm(const Hardware& hardware, const Guest& guest) {
    return hardware.acceleration == "kvm" && guest.architecture == native_architecture;
}

Arguments processors_and_memory(const Hardware& hardware) {
    Arguments line = processors(hardware);
    append(line, memory(hardware, true));
    append(line, {"-machine", weft::format("{},memory-backend=weft-ram", native_board)});
    return line;
}

/// JSON syntax allows commas in paths. QEMU also creates JSON devices last and in order, so they
/// take no PCI slot that libvirt wants. Chassis 255 avoids those of libvirt's root ports.
Arguments fabric_devices(const fabric::Host& host, const Path& sockets) {
    Arguments line;
    for (unsigned slot = 1; const uint32_t adapter : host.hcas()) {
        const std::string bus = root_port_id(slot);
        Json port{{"driver", "pcie-root-port"},
                  {"id", bus},
                  {"bus", "pcie.0"},
                  {"chassis", 255},
                  {"slot", slot++},
                  {"hotplug", false},
                  {"x-speed", "32"},
                  {"x-width", "16"}};
        std::vector functions{pci_function(bus, sockets / adapter_socket(adapter))};
        for (const fabric::Host::Vf& vf : host.vfs) {
            if (vf.hca == adapter) {
                functions.push_back(
                    pci_function(bus, sockets / adapter_socket(vf.node, vf.is_lent)));
                functions.back()["addr"] = weft::format("0.{}", functions.size() - 1);
                functions.front().update({{"addr", "0.0"}, {"multifunction", true}});
                port["mem-reserve"] = 128 << 20; // the BIOS leaves no room for VFs' BARs
            }
        }
        append(line, {"-device", port.dump()});
        for (const Json& function : functions) {
            append(line, {"-device", function.dump()});
        }
    }
    if (host.has_plain_nic) {
        const Json stream{{"type", "stream"},
                          {"id", "weft-nic"},
                          {"server", false},
                          {"addr", unix_address(sockets / adapter_socket(host.adapters.front()))}};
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

/// QEMU saves no state for a vfio-user device, and does not say so. It does refuse while a VMDK
/// image is open, and names the image's node. So this opens an empty one, whose name is the
/// explanation.
Arguments save_blocker(const Path& folder) {
    const Path file = folder / "unsaved.vmdk";
    write_file(file, "version=1\nCID=0\nparentCID=ffffffff\ncreateType=\"monolithicFlat\"\n"
                     "RW 1 FLAT \"unsaved.vmdk\" 0\n");
    const Json node{{"driver", "vmdk"},
                    {"node-name", "a-weft-HCA-cannot-be-saved"},
                    {"read-only", true},
                    {"file", {{"driver", "file"}, {"filename", file.string()}}}};
    return {"-blockdev", node.dump()};
}

Arguments guest_command(const Path& folder, const Hardware& hardware, const Guest& guest,
                        bool is_restored) {
    Arguments binds = work_in(folder);
    for (const Share& share : hardware.shares) { // for the files that --qemu-arg names
        expose(binds, share.folder, share.read_only);
    }
    Arguments line = common_machine(hardware, guest, false, binds);
    // The private Ethernet comes before an ordinary NIC, and so stays eth0.
    for (const Arguments& part : {ethernet(guest), fabric_devices(guest.host, {}),
                                  accelerator(hardware), debugger(guest), settings()}) {
        append(line, part);
    }
    for (size_t index = 0; index < hardware.shares.size(); ++index) {
        append(line,
               {"-chardev",
                weft::format("socket,id=share{},path={}", index,
                             guest.host.name + share_socket(index)),
                "-device", weft::format("vhost-user-fs-pci,chardev=share{0},tag=share{0}", index)});
    }
    if (is_restored) {
        append(line, {"-incoming", "file:/proc/self/fd/6"});
    }
    append(line, hardware.qemu_arguments);
    return guest.emulator.enter(binds, line);
}

std::pair<Arguments, Arguments> template_command(const Hardware& hardware, const Guest& guest) {
    Arguments binds;
    const Arguments line = common_machine(hardware, guest, true, binds);
    return {binds, line};
}

/// Guests cache nothing, so every read and write reaches the host and all see the same contents.
/// Files that a guest creates belong to our user on the host. In the guest they belong to "user"
/// (UID 1000), who can therefore write too.
Arguments file_server_command(const Layer& layer, const Share& share) {
    // Outside the container, a user namespace makes our user 1000, even if that user is root.
    const uid_t own = layer.is_container() ? getuid() : 1000;
    const gid_t own_group = layer.is_container() ? getgid() : 1000;
    Arguments binds{"--unshare-user", "--uid", "1000", "--gid", "1000"};
    Arguments line{"/usr/libexec/virtiofsd",
                   "--fd=0",
                   "--shared-dir=" + expose(binds, share.folder, share.read_only),
                   "--sandbox=none",
                   "--cache=never",
                   "--allow-mmap",
                   "--xattr",
                   "--log-level=error",
                   weft::format("--translate-uid=squash-guest:0:{}:4294967295", own),
                   weft::format("--translate-gid=squash-guest:0:{}:4294967295", own_group),
                   weft::format("--translate-uid=host:{}:1000:1", own),
                   weft::format("--translate-gid=host:{}:1000:1", own_group)};
    if (share.read_only) {
        line.emplace_back("--readonly");
    }
    return layer.enter(binds, line);
}

} // namespace weft::qemu
