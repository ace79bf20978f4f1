// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "lab/guest_settings.hpp"

#include "lab/text.hpp"

namespace weft::lab {
namespace {

std::string ethernet_address(const Guest& guest) {
    return std::format("10.77.{}.{}", guest.number / 256, guest.number % 256);
}
std::string ipoib_address(const Guest& guest) {
    return std::format("10.78.{}.{}", guest.number / 256, guest.number % 256);
}
std::string ipoib_address6(const Guest& guest) { return std::format("fd78::{:x}", guest.number); }

std::string hosts_file(const Plan& plan) {
    std::string text = "127.0.0.1 localhost\n::1 localhost ip6-localhost\n";
    for (const Guest& guest : plan.guests) {
        text += std::format("{1} {0}\n{2} {0}-ib\n{3} {0}-ib6\n", guest.name,
                            ethernet_address(guest), ipoib_address(guest), ipoib_address6(guest));
    }
    return text;
}

std::string ipoib_script(const Guest& guest) {
    return std::format("ipoib_guid={:016x}\nipoib_address={}/16\nipoib_address6={}/64\n",
                       guest.ipoib_guid, ipoib_address(guest), ipoib_address6(guest));
}

std::string script(const Plan& plan, const Guest& guest) {
    std::string text =
        std::format("ethernet_address={}/16\nruns_subnet_manager={}\n", ethernet_address(guest),
                    guest.name == plan.manager.guest ? "yes" : "");
    for (size_t index = 0; const Share& share : plan.shares) {
        text += shell_words({"share", std::format("share{}", index++),
                             share.read_only ? "ro" : "rw", share.folder}) +
                '\n';
    }
    return text;
}

} // namespace

void write_guest_settings(const Lab& lab, const Plan& plan) {
    if (plan.guests.empty()) {
        return;
    }
    const Path folder = lab.folder() / settings_folder;
    std::filesystem::create_directory(folder);
    write_file(folder / "opensm.guid", std::format("{:#x}\n", plan.manager.port_guid));
    write_file(folder / "hosts", hosts_file(plan));
    for (const Guest& guest : plan.guests) {
        write_file(folder / (guest.name + ".sh"), script(plan, guest));
        write_file(folder / (guest.name + ".ipoib"), ipoib_script(guest));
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
