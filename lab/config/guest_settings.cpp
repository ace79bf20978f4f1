// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "config/guest_settings.hpp"

#include "base/text.hpp"

namespace weft::lab {
namespace {

/// The second number of an address tells the networks apart.
enum Network : uint8_t { private_ethernet = 77, ipoib = 78, fabric_ethernet = 79 };

std::string address_in(Network network, const Guest& guest) {
    return std::format("10.{}.{}.{}", +network, guest.number / 256, guest.number % 256);
}
std::string address6_in(Network network, const Guest& guest) {
    return std::format("fd{}::{:x}", +network, guest.number);
}
bool is_in(Network network, const Guest& guest) {
    return network == ipoib ? guest.ipoib_guid != 0 : guest.ethernet_mac != Mac{};
}

/// The private Ethernet does not reach other ranks, so in a split lab plain names are IPoIB's.
std::string hosts_file(const Plan& plan) {
    std::string text = "127.0.0.1 localhost\n::1 localhost ip6-localhost\n";
    for (const auto* guests : {&plan.guests, &plan.far_guests}) {
        for (const Guest& guest : *guests) {
            text +=
                std::format("{} {}\n", address_in(plan.ranks > 1 ? ipoib : private_ethernet, guest),
                            guest.name);
            for (const auto& [network, suffix] :
                 {std::pair{ipoib, "ib"}, {fabric_ethernet, "eth"}}) {
                if (is_in(network, guest)) {
                    text += std::format("{2} {0}-{1}\n{3} {0}-{1}6\n", guest.name, suffix,
                                        address_in(network, guest), address6_in(network, guest));
                }
            }
        }
    }
    return text;
}

/// For qemu/guest/overlay/usr/lib/weft/interfaces.
std::string interface_line(const Plan& plan, const Guest& guest, Network network) {
    if (!is_in(network, guest)) {
        return {};
    }
    const Network other = network == ipoib ? fabric_ethernet : ipoib;
    std::string line = std::format(
        "interface {} {:0{}x} {}/16 {}/64", network == ipoib ? "ipoib" : "ethernet",
        network == ipoib ? guest.ipoib_guid : raw(guest.ethernet_mac), network == ipoib ? 16 : 12,
        address_in(network, guest), address6_in(network, guest));
    if (!plan.gateway.empty() && !is_in(other, guest)) {
        const Guest& gateway = plan.guest(plan.gateway);
        line += std::format(" 10.{0}.0.0/16 {1} fd{0}::/64 {2}", +other,
                            address_in(network, gateway), address6_in(network, gateway));
    }
    return line + '\n';
}

std::string script(const Plan& plan, const Guest& guest) {
    const auto yes_if = [](bool condition) { return condition ? "yes" : ""; };
    std::string text =
        std::format("ethernet_address={}/16\nruns_subnet_manager={}\nhas_hca={}\nis_gateway={}\n",
                    address_in(private_ethernet, guest), yes_if(guest.name == plan.manager.guest),
                    yes_if(!guest.adapters.empty()), yes_if(guest.name == plan.gateway));
    text += "rdma_core=" + shell_words({plan.rdma_core}) + '\n';
    for (size_t index = 0; const Share& share : plan.shares) {
        text += shell_words({"share", std::format("share{}", index++),
                             share.read_only ? "ro" : "rw", share.folder}) +
                '\n';
    }
    return text;
}

} // namespace

void write_guest_settings(const Lab& lab, const Plan& plan) {
    if (plan.guests.empty() && plan.far_guests.empty()) {
        return;
    }
    const Path folder = lab.folder() / settings_folder;
    std::filesystem::create_directory(folder);
    write_file(folder / "opensm.guid", std::format("{:#x}\n", plan.manager.port_guid));
    write_file(folder / "hosts", hosts_file(plan));
    for (const Guest& guest : plan.guests) {
        write_file(folder / (guest.name + ".sh"), script(plan, guest));
        write_file(folder / (guest.name + ".interfaces"),
                   interface_line(plan, guest, ipoib) +
                       interface_line(plan, guest, fabric_ethernet));
    }
    const Captured made = capture(
        plan.image.enter(lab.bind_inside(), {"ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C",
                                             "weft", "-f", Lab::inside(key_file, "")}));
    if (made.status != 0) {
        throw Failure(Status::lab,
                      "cannot run programs in the image: {}\n\"weft doctor\" may know why",
                      made.output);
    }
}

} // namespace weft::lab
