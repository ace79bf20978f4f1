// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "machine/qmp.hpp"

#include "base/format.hpp"

#include <nlohmann/json.hpp>
#include <sys/socket.h>

namespace weft::qemu {

void send_qmp(const posix::Fd& socket, std::string_view command, std::string_view arguments) {
    const std::string line =
        weft::format(R"({{"execute": "{}", "arguments": {}}})", command, arguments) + '\n';
    posix::send_with_fd(socket.get(), as_bytes(std::span{line}), -1, MSG_DONTWAIT);
}

/// QEMU can raise no error for a vfio-user device itself. Either end of a link can find these two.
void inject_pcie_error(const posix::Fd& socket, std::string_view root_port, bool is_fatal) {
    send_qmp(socket, "human-monitor-command",
             weft::format(R"({{"command-line": "pcie_aer_inject_error {} {}"}})", root_port,
                          is_fatal ? "DLP" : "BAD_TLP"));
}

QmpEvent qmp_event_in(const std::string& line) {
    nlohmann::json message = nlohmann::json::parse(line, nullptr, false);
    if (!message.is_object()) {
        return QmpEvent::other;
    }
    const nlohmann::json& event = message["event"];
    nlohmann::json& data = message["data"];
    if (event == "RESET") {
        return QmpEvent::reset;
    }
    if (event == "SHUTDOWN" && data["guest"] == true) {
        return QmpEvent::powered_off;
    }
    if (event == "VSERPORT_CHANGE" && data["id"] == "port1") {
        return data["open"] == true ? QmpEvent::agent_opened : QmpEvent::agent_closed;
    }
    if (event == "MIGRATION" && data["status"] == "completed") {
        return QmpEvent::migrated;
    }
    if (message.contains("error") || (event == "MIGRATION" && data["status"] == "failed")) {
        return QmpEvent::failed;
    }
    return event == "RESUME" ? QmpEvent::resumed : QmpEvent::other;
}

} // namespace weft::qemu
