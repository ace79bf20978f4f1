// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "lab/hotplug.hpp"

#include "lab/qemu.hpp"
#include "lab/readiness.hpp"
#include "lab/ssh.hpp"

#include <ext/stdio_filebuf.h>
#include <istream>
#include <nlohmann/json.hpp>
#include <unistd.h>

namespace weft::lab {
namespace {

using nlohmann::json;

/// QEMU's machine protocol: a line of JSON each way, with events in between.
class Monitor {
  public:
    explicit Monitor(const Path& socket) : socket_(posix::connect_to(socket)) {
        execute("qmp_capabilities");
    }

    json execute(const std::string& command, const json& arguments = json::object()) {
        const std::string request =
            json{{"execute", command}, {"arguments", arguments}}.dump() + '\n';
        posix::check(posix::send_with_fd(socket_.get(), as_bytes(std::span{request}), -1),
                     "asking QEMU");
        for (std::string line; std::getline(replies_, line);) {
            const json reply = json::parse(line);
            if (reply.contains("error")) {
                throw Failure(Status::lab, "QEMU refused {}: {}", command,
                              reply["error"].value("desc", ""));
            }
            if (reply.contains("return")) {
                return reply["return"];
            }
        }
        throw Failure(Status::lab, "QEMU has ended");
    }

    bool has_device(const json& id) {
        return std::ranges::any_of(execute("qom-list", {{"path", "/machine/peripheral"}}),
                                   [&](const json& each) { return each["name"] == id; });
    }

  private:
    posix::Fd socket_;
    __gnu_cxx::stdio_filebuf<char> buffer_{dup(socket_.get()), std::ios::in};
    std::istream replies_{&buffer_};
};

size_t count_adapters(const Lab& lab, const Plan& plan, const Guest& guest) {
    return std::stoul(capture_in_guest(
        lab, plan, guest,
        "ls /sys/bus/pci/drivers/weft/*/infiniband 2>/dev/null | grep -c ^weft || true"));
}

} // namespace

void set_plugged(const Lab& lab, const Plan& plan, const Guest& guest, unsigned slot,
                 bool plugged) {
    const size_t before = count_adapters(lab, plan, guest);
    Monitor monitor{lab.guest_file(guest.name, Lab::monitor_socket)};
    const json device = json::parse(adapter_device(guest, slot));
    if (monitor.has_device(device["id"]) == plugged) {
        return;
    }
    monitor.execute(plugged ? "device_add" : "device_del",
                    plugged ? device : json{{"id", device["id"]}});
    const bool done = eventually(patience_for(plan), [&] {
        return plugged ? count_adapters(lab, plan, guest) > before
                       : !monitor.has_device(device["id"]);
    });
    if (!done) {
        throw Failure(Status::lab, "{} has not {} its HCA; see {}", guest.name,
                      plugged ? "taken up" : "let go of", lab.command("logs " + guest.name));
    }
    if (plugged) { // its network device comes a moment later, and may be another HCA's
        capture_in_guest(lab, plan, guest,
                         "for try in $(seq 20); do /usr/lib/weft/start-ipoib && break; sleep 0.2; "
                         "done 2>/dev/null; true");
    }
}

} // namespace weft::lab
