// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "native/host_files.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "native/node_files.hpp"
#include "telemetry/counter_names.hpp"

#include <boost/container_hash/hash.hpp>
#include <rdma/ib_user_verbs.h>
#include <rdma/weft-abi.h>

namespace weft::native {
namespace {

/// A PCI domain that no real machine is likely to have.
constexpr unsigned pci_domain = 0xfe;

/// Linux's names for the first of telemetry::port_counters.
constexpr std::array sysfs_counter_names{"symbol_error",
                                         "link_error_recovery",
                                         "link_downed",
                                         "port_rcv_errors",
                                         "port_rcv_remote_physical_errors",
                                         "port_rcv_switch_relay_errors",
                                         "port_xmit_discards",
                                         "port_xmit_constraint_errors",
                                         "port_rcv_constraint_errors",
                                         "local_link_integrity_errors",
                                         "excessive_buffer_overrun_errors",
                                         "VL15_dropped",
                                         "port_xmit_data",
                                         "port_rcv_data",
                                         "port_xmit_packets",
                                         "port_rcv_packets",
                                         "port_xmit_wait",
                                         "unicast_xmit_packets",
                                         "unicast_rcv_packets",
                                         "multicast_xmit_packets",
                                         "multicast_rcv_packets"};

unsigned place_among_its_kind(const kernel::Host& host, const kernel::Port& port) {
    unsigned place = 0;
    for (const kernel::Host::Hca& hca : host.hcas) {
        for (const kernel::Port& each : hca.ports) {
            if (&each == &port) {
                return place;
            }
            place += !each.ipoib == !port.ipoib ? 1 : 0;
        }
    }
    return place;
}

class Writer {
  public:
    explicit Writer(kernel::Host& host) : host_(host) {
        add("sys/class",
            {{"infiniband_verbs/abi_version", std::to_string(IB_USER_VERBS_ABI_VERSION)},
             {"infiniband_mad/abi_version", "5"},
             {"misc/rdma_cm/abi_version", std::to_string(RDMA_USER_CM_ABI_VERSION)}});
        add_device_node("rdma_cm", "sys/class/misc/rdma_cm", rdma_cm_minor);
        add("sys/bus/pci/drivers/weft", {{"uevent", ""}});
        add_interface("sys/devices/virtual/net", "lo", {{"type", "772"}});
        add_interface("sys/devices/virtual/net", "eth0", {{"type", "1"}});
        for (unsigned index = 0; index < host.hcas.size(); ++index) {
            add_hca(index);
        }
    }

    Tree tree;

  private:
    void add(const Path& folder, const Texts& texts, TreeEntry::Kind kind = TreeEntry::file) {
        for (const auto& [name, text] : texts) {
            tree[folder / name] = {kind, text + '\n'};
        }
    }

    void add_link(const Path& place, const Path& target) {
        tree[place] = {TreeEntry::link, target.lexically_relative(place.parent_path())};
    }

    /// Only the preloaded library opens it, but programs first look for a character device.
    void add_device_node(const std::string& name, const Path& folder, unsigned minor) {
        tree["dev/infiniband/" + name] = {TreeEntry::link, "/dev/null"};
        add(folder, {{"dev", weft::format("{}:{}", WEFT_DEVICE_MAJOR, minor)}});
    }

    /// Returns the new member's folder.
    Path add_to_class(const Path& function, const char* kind, const std::string& name) {
        const Path folder = function / kind / name;
        add_link(Path{"sys/class"} / kind / name, folder);
        add_link(folder / "device", function);
        return folder;
    }

    /// What Linux knows of the interface is in the network namespace's own sysfs.
    void add_interface(const Path& parent, const std::string& name, const Texts& own) {
        add_link("sys/class/net/" + name, parent / name);
        for (const char* real : {"address", "carrier", "flags", "ifindex", "iflink", "mtu",
                                 "operstate", "statistics", "tx_queue_len"}) {
            tree[parent / name / real] = {
                TreeEntry::link, weft::format("{}/class/net/{}/{}", real_sysfs, name, real)};
        }
        add(parent / name, own);
    }

    void add_pci_function(const Path& folder, uint32_t vendor, uint32_t device, uint32_t kind) {
        add_link("sys/bus/pci/devices" / folder.filename(), folder);
        add_link(folder / "subsystem", "sys/bus/pci");
        add(folder, {{"vendor", weft::format("{:#06x}", vendor)},
                     {"device", weft::format("{:#06x}", device)},
                     {"subsystem_vendor", weft::format("{:#06x}", vendor)},
                     {"subsystem_device", "0x0000"},
                     {"class", weft::format("{:#08x}", kind)},
                     {"revision", "0x00"},
                     {"irq", "0"},
                     {"resource", "0x0 0x0 0x0"},
                     {"numa_node", "-1"},
                     {"max_link_speed", "32.0 GT/s PCIe"},
                     {"max_link_width", "16"},
                     {"current_link_speed", "32.0 GT/s PCIe"},
                     {"current_link_width", "16"},
                     {"modalias", weft::format("pci:v{:08X}d{:08X}sv{:08X}sd00000000bc02sc07i00",
                                               vendor, device, vendor)}});
        const std::array<uint32_t, 64> config{device << 16 | vendor, 0, kind << 8};
        tree[folder / "config"] = {TreeEntry::file,
                                   {reinterpret_cast<const char*>(config.data()), sizeof config}};
    }

    /// Each HCA is on a root bus of its own, since NCCL merges those with addresses that are close.
    void add_hca(unsigned index) {
        kernel::Host::Hca& hca = host_.hcas[index];
        if (!hca.device.is_present()) {
            return;
        }
        const std::string bus = weft::format("{:04x}:{:02x}", pci_domain, 8 * (index + 1));
        const Path function = weft::format("sys/devices/pci{0}/{0}:00.0", bus);
        const std::string name = weft::format("weft{}", index);
        add_pci_function(function, WEFT_PCI_VENDOR, pci_device_id(hca.device.adapter), 0x020700);
        add_link(function / "driver", "sys/bus/pci/drivers/weft");
        const Path root_bus = add_to_class(function.parent_path(), "pci_bus", bus);
        add(root_bus, {{"uevent", ""}});

        const Path device = add_to_class(function, "infiniband", name);
        add(device, device_files(hca.device.adapter), TreeEntry::live_file);
        add(device, {{"hca_type", weft::format("weft-{:x}", pci_device_id(hca.device.adapter))},
                     {"hw_rev", "0"},
                     {"fw_ver", firmware_version()}});
        add_counters(device, hca.device, 0, telemetry::device_counters);
        const Path verbs =
            add_to_class(function, "infiniband_verbs", weft::format("uverbs{}", index));
        add(verbs, {{"ibdev", name}, {"abi_version", std::to_string(WEFT_UVERBS_ABI_VERSION)}});
        add_device_node(verbs.filename(), verbs, first_uverbs + index);
        for (kernel::Port& port : hca.ports) {
            add_port(function, device, port);
        }
    }

    void add_counters(const Path& folder, kernel::Device& device, unsigned object,
                      const auto& names) {
        const auto values = device.command<weft_counters>(WEFT_CMD_QUERY_COUNTERS, object);
        for (const auto& [name, counter] : names) {
            add(folder / "hw_counters",
                {{std::string{name}, std::to_string(values.value[counter])}}, TreeEntry::live_file);
        }
    }

    void add_port(const Path& function, const Path& device, kernel::Port& port) {
        const Path folder = device / "ports" / std::to_string(port.number);
        const link::Counters& counters = port.device.adapter.port(port.number).current_counters();
        const std::string interface = interface_name(host_, port);
        Texts texts = port_files(port.device.adapter, port.number);
        for (size_t index = 0; const char* name : sysfs_counter_names) {
            texts[weft::format("counters/{}", name)] =
                std::to_string(counters.*telemetry::port_counters.at(index++).counter);
        }
        for (unsigned index = 0; index < port.gid_count(); ++index) {
            texts[weft::format("gids/{}", index)] = gid_text(port.gid(index));
            if (port.gid(index) != Gid{}) {
                texts[weft::format("gid_attrs/types/{}", index)] =
                    port.ethernet ? "RoCE v2" : "IB/RoCE v1";
            }
            if (port.gid(index) != Gid{} && port.ethernet) {
                texts[weft::format("gid_attrs/ndevs/{}", index)] = interface;
            }
        }
        add(folder, texts, TreeEntry::live_file);
        add_counters(folder, port.device, port.number, telemetry::transport_counters);

        add_interface(function / "net", interface,
                      {{"dev_port", std::to_string(port.number - 1)},
                       {"dev_id", weft::format("{:#x}", port.number - 1)},
                       {"type", port.ethernet ? "1" : "32"}});
        add_link(function / "net" / interface / "device", function);
        if (port.ipoib) {
            add_infiniband_port(function, device, port, function / "net" / interface);
        }
    }

    void add_infiniband_port(const Path& function, const Path& device, const kernel::Port& port,
                             const Path& interface) {
        std::string address;
        for (const uint8_t each : port.ipoib->link_address()) {
            address += weft::format("{}{:02x}", address.empty() ? "" : ":", each);
        }
        add(interface,
            {{"address", address},
             {"addr_len", "20"},
             {"mode", "datagram"},
             {"pkey", weft::format("{:#06x}", raw(port.ip_partition()))}},
            TreeEntry::live_file);
        const unsigned number = place_among_its_kind(host_, port);
        for (const auto& [kind, minor] : {std::pair{"umad", first_umad}, {"issm", first_issm}}) {
            if (minor == first_umad || port.device.adapter.has_smi(port.number)) {
                const Path folder =
                    add_to_class(function, "infiniband_mad", weft::format("{}{}", kind, number));
                add(folder, {{"ibdev", device.filename()}, {"port", std::to_string(port.number)}});
                add_device_node(folder.filename(), folder, minor + number);
            }
        }
    }

    kernel::Host& host_;
};

} // namespace

std::vector<kernel::Port*> infiniband_ports(kernel::Host& host) {
    std::vector<kernel::Port*> ports;
    for (kernel::Host::Hca& hca : host.hcas) {
        for (kernel::Port& port : hca.ports) {
            if (port.ipoib) {
                ports.push_back(&port);
            }
        }
    }
    return ports;
}

std::string firmware_version() {
    return weft::format("{}.{}.0", WEFT_VERSION_MAJOR, WEFT_VERSION_MINOR);
}

/// eth0 is the lab's private Ethernet.
std::string interface_name(const kernel::Host& host, const kernel::Port& port) {
    const unsigned place = place_among_its_kind(host, port);
    return port.ipoib ? weft::format("ib{}", place) : weft::format("eth{}", place + 1);
}

Tree host_files(kernel::Host& host) { return Writer{host}.tree; }

/// Whatever the subnet manager changes, it changes by a packet that is counted.
size_t files_signature(kernel::Host& host) {
    size_t signature = 0;
    for (const kernel::Host::Hca& hca : host.hcas) {
        boost::hash_combine(signature, hca.device.is_present());
        for (const kernel::Port& port : hca.ports) {
            const link::Port& cabled = hca.device.adapter.port(port.number);
            const auto* counters = reinterpret_cast<const char*>(&cabled.counters);
            boost::hash_range(signature, counters, counters + sizeof cabled.counters);
            boost::hash_combine(signature, raw(cabled.state()));
            boost::hash_combine(signature, port.interface().link_address());
            boost::hash_combine(signature, port.interface().settings().addresses.size());
        }
    }
    return signature;
}

} // namespace weft::native
