// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "native/node_files.hpp"

#include "base/format.hpp"
#include "management/port_info.hpp"
#include "umad/protocol.hpp"

#include <numeric>

namespace weft::native {
namespace {

std::string in_groups(uint64_t value) {
    return weft::format("{:04x}:{:04x}:{:04x}:{:04x}", value >> 48, value >> 32 & 0xffff,
                        value >> 16 & 0xffff, value & 0xffff);
}

/// Linux gives the signalling rate up to QDR, and the rounded data rate after it.
std::string nominal_rate(link::Rates rate) {
    constexpr std::array lane_gigabits{2.5, 5.0, 10.0, 10.0, 14.0, 25.0, 50.0, 100.0, 200.0};
    return weft::format("{} Gb/sec ({}X {})",
                        rate.widest().lanes * lane_gigabits.at(std::bit_width(rate.speeds) - 1),
                        rate.widest().lanes, rate.fastest().name);
}

} // namespace

std::string gid_text(Gid gid) { return in_groups(gid.prefix) + ':' + in_groups(gid.id); }

Texts device_files(const management::Node& node) {
    constexpr std::array types{"", "1: CA", "2: switch", "3: router"};
    const management::Identity& identity = node.identity();
    return {{"node_type", types.at(raw(node.type()))},
            {"node_guid", in_groups(raw(identity.guid))},
            {"sys_image_guid", in_groups(raw(identity.system_guid))},
            {"node_desc", identity.description.substr(0, identity.description.find('\0'))},
            {"hca_type", "weft"}};
}

Texts port_files(management::Node& node, unsigned number) {
    using wire::PortInfo;
    constexpr std::array states{"NOP", "DOWN", "INIT", "ARMED", "ACTIVE"};
    const PortInfo info = management::describe_port(node, number);
    const unsigned state = raw(info.get(PortInfo::state));
    const wire::PhysicalState physical = info.get(PortInfo::physical_state);
    const management::EndPort& end = node.end_port(number);
    const link::Port& port = node.port(number);
    Texts files{{"lid", weft::format("{:#x}", raw(end.lid))},
                {"lid_mask_count", std::to_string(end.lmc)},
                {"sm_lid", weft::format("{:#x}", raw(end.sm_lid))},
                {"sm_sl", std::to_string(end.sm_sl)},
                {"state", weft::format("{}: {}", state, states.at(state))},
                {"phys_state", weft::format("{}: {}", raw(physical), wire::name_of(physical))},
                {"rate", nominal_rate(number == 0 ? port.supported().best() : port.active())},
                {"cap_mask", weft::format("{:#010x}", end.capabilities)},
                {"link_layer", port.is_ethernet() ? "Ethernet" : "InfiniBand"},
                {"gids/0", gid_text(end.gid(0))}};
    for (unsigned index = 0; const PKey pkey : end.pkeys) {
        files[weft::format("pkeys/{}", index++)] = weft::format("{:#06x}", raw(pkey));
    }
    return files;
}

std::vector<unsigned> umad_ports(const management::Node& node) {
    constexpr unsigned most = 8; // libibumad supports only a few more ports than this
    std::vector<unsigned> ports(node.is_switch() ? 1 : std::min(node.port_count(), most));
    std::iota(ports.begin(), ports.end(), node.is_switch() ? 0 : 1);
    return ports;
}

Texts sysfs_files(management::Node& node) {
    Texts files;
    const auto add = [&](const std::string& folder, const Texts& more) {
        for (const auto& [name, text] : more) {
            files[weft::format("/sys/class/{}/{}", folder, name)] = text + '\n';
        }
    };
    const std::string device = std::string{"infiniband/"} + umad::device_name;
    add(device, device_files(node));
    add("infiniband_mad", {{"abi_version", std::to_string(IB_USER_MAD_ABI_VERSION)}});
    for (unsigned number = 0; const unsigned port : umad_ports(node)) {
        add(weft::format("{}/ports/{}", device, port), port_files(node, port));
        add(weft::format("infiniband_mad/umad{}", number++),
            {{"ibdev", umad::device_name}, {"port", std::to_string(port)}});
    }
    return files;
}

} // namespace weft::native
