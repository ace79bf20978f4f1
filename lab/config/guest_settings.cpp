// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "config/guest_settings.hpp"

#include "base/text.hpp"

namespace weft::lab {
namespace {

using fabric::Host;

/// Each value is the second byte of that network's IPv4 addresses.
enum Network : uint8_t { private_ethernet = 77, ipoib = 78, fabric_ethernet = 79 };

std::string address_in(Network network, const Host& guest) {
    return weft::format("10.{}.{}.{}", +network, guest.number / 256, guest.number % 256);
}
std::string address6_in(Network network, const Host& guest) {
    return weft::format("fd{}::{:x}", +network, guest.number);
}
bool is_in(Network network, const Host& guest) {
    return network == ipoib ? guest.ipoib_guid != 0 : guest.ethernet_mac != Mac{};
}

/// The private Ethernet does not span ranks, so in a split lab host names resolve to IPoIB.
std::string hosts_file(const Plan& plan) {
    std::string text = "127.0.0.1 localhost\n::1 localhost ip6-localhost\n";
    for (const Host& host : plan.hosts) {
        text += weft::format("{} {}\n", address_in(plan.ranks > 1 ? ipoib : private_ethernet, host),
                             host.name);
        for (const auto& [network, suffix] : {std::pair{ipoib, "ib"}, {fabric_ethernet, "eth"}}) {
            if (is_in(network, host)) {
                text += weft::format("{2} {0}-{1}\n{3} {0}-{1}6\n", host.name, suffix,
                                     address_in(network, host), address6_in(network, host));
            }
        }
    }
    return text;
}

/// For qemu/guest/overlay/usr/lib/weft/interfaces.
std::string interface_line(const Plan& plan, const Host& guest, Network network) {
    if (!is_in(network, guest)) {
        return {};
    }
    const Network other = network == ipoib ? fabric_ethernet : ipoib;
    std::string line = weft::format(
        "interface {} {:0{}x} {}/16 {}/64", network == ipoib ? "ipoib" : "ethernet",
        network == ipoib ? guest.ipoib_guid : raw(guest.ethernet_mac), network == ipoib ? 16 : 12,
        address_in(network, guest), address6_in(network, guest));
    if (!plan.gateway.empty() && !is_in(other, guest)) {
        const Host& gateway = *std::ranges::find(plan.hosts, plan.gateway, &Host::name);
        line += weft::format(" 10.{0}.0.0/16 {1} fd{0}::/64 {2}", +other,
                             address_in(network, gateway), address6_in(network, gateway));
    }
    return line + '\n';
}

std::string script(const Plan& plan, const Host& guest) {
    const auto yes_if = [](bool condition) { return condition ? "yes" : ""; };
    std::string text = weft::format(
        "ethernet_address={}/16\nhas_hca={}\nis_gateway={}\n", address_in(private_ethernet, guest),
        yes_if(!guest.has_plain_nic), yes_if(guest.name == plan.gateway));
    text += weft::format("keeps_cores={}\n", yes_if(plan.keeps_cores));
    text += "rdma_core=" + shell_words({plan.rdma_core}) + '\n';
    for (size_t index = 0; const qemu::Share& share : plan.hardware.shares) {
        text += shell_words({"share", weft::format("share{}", index++),
                             share.read_only ? "ro" : "rw", share.folder}) +
                '\n';
    }
    return text;
}

} // namespace

void write_guest_settings(const LabFolder& lab, const Plan& plan) {
    if (plan.hosts.empty() || plan.purpose != Purpose::guests) {
        return;
    }
    const Path folder = lab.path() / qemu::settings_folder;
    std::filesystem::create_directory(folder);
    write_file(folder / "opensm.guid", weft::format("{:#x}\n", plan.manager.port_guid));
    write_file(folder / "hosts", hosts_file(plan));
    for (const Host& guest : plan.hosts) {
        write_file(folder / (guest.name + ".sh"), script(plan, guest));
        write_file(folder / (guest.name + ".interfaces"),
                   interface_line(plan, guest, ipoib) +
                       interface_line(plan, guest, fabric_ethernet));
    }
    const Captured made = capture(plan.hardware.layer.enter(
        qemu::work_in(lab.path()),
        {"ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "weft", "-f", key_file}));
    if (made.status != 0) {
        throw Failure(Status::lab,
                      "cannot run programs in the image: {}\n\"weft doctor\" may know why",
                      made.output);
    }
}

} // namespace weft::lab
