// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "machine/qmp.hpp"

#include <nlohmann/json.hpp>

namespace weft::qemu {

std::string qmp_command(std::string_view name) {
    return nlohmann::json{{"execute", name}}.dump() + '\n';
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
        return data["open"] == true ? QmpEvent::ssh_opened : QmpEvent::ssh_closed;
    }
    return QmpEvent::other;
}

} // namespace weft::qemu
