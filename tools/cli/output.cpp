// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/output.hpp"

#include "base/text.hpp"

namespace weft::cli {

void print_json(const Json& value) { std::cout << api::dump(value, 2) << '\n'; }

void print_table(const Table& rows) {
    std::vector<size_t> widths;
    for (const auto& row : rows) {
        widths.resize(std::max(widths.size(), row.size()));
        for (size_t column = 0; column < row.size(); ++column) {
            widths[column] = std::max(widths[column], row[column].size());
        }
    }
    for (const auto& row : rows) {
        std::string line;
        for (size_t column = 0; column < row.size(); ++column) {
            line += weft::format("{:{}}", printable(row[column]), widths[column] + 2);
        }
        std::cout << line.substr(0, line.find_last_not_of(' ') + 1) << '\n';
    }
}

std::string text_of(const Json& value) {
    if (value.is_null()) {
        return "-";
    }
    return value.is_string() ? value.get<std::string>() : value.dump();
}

void print_ports(const Json& ports) {
    Table rows{{"PORT", "STATE", "LID", "LINK", "PEER", "SENT", "RECEIVED", "DESCRIPTION"}};
    for (const Json& port : ports) {
        std::string link =
            port["width"].is_null() ? "-" : text_of(port["width"]) + ' ' + text_of(port["speed"]);
        if (const Json& rate = port["cable"]["rate"]; !rate.is_null()) {
            link += weft::format(" at {:g} Gb/s", rate.get<double>() / 1e9);
        }
        rows.push_back({text_of(port["name"]), text_of(port["state"]),
                        port["ethernet"].is_null() ? text_of(port["lid"]) : "Eth", link,
                        text_of(port["peer"]["name"]), text_of(port["counters"]["transmit_bytes"]),
                        text_of(port["counters"]["receive_bytes"]), port.value("description", "")});
    }
    if (!ports.empty() && !ports.front().contains("description")) {
        rows.front().pop_back();
    }
    print_table(rows);
}

void print_findings(const Json& findings) {
    for (const Json& each : findings) {
        std::string line = weft::format("{} at {}: {}", text_of(each["kind"]),
                                        text_of(each["place"]), text_of(each["message"]));
        line += text_of(each["advice"]).empty() ? "" : ". Next, " + text_of(each["advice"]);
        for (const char* separator = ": "; const Json& command : each["commands"]) {
            line += std::exchange(separator, "; ") + text_of(command);
        }
        std::cout << printable(line) << '\n';
    }
}

void say(const std::string& progress) { std::cerr << "weft: " + progress + '\n'; }

void warn(const std::string& warning) { say("warning: " + warning); }

void add_rows(Table& rows, const Json& objects, std::initializer_list<const char*> keys) {
    for (const Json& object : objects) {
        std::ranges::transform(keys, std::back_inserter(rows.emplace_back()),
                               [&](const char* key) { return text_of(object[key]); });
    }
}

void print_logs(std::ostream& out, const Json& logs) {
    for (const Json& log : logs["logs"]) {
        if (const auto& text = log["text"].get_ref<const std::string&>(); !text.empty()) {
            out << "==> " << (log["node"].is_null() ? "" : text_of(log["node"]) + ' ')
                << text_of(log["source"]) << " <==\n"
                << printable(text, true) << (text.ends_with('\n') ? "" : "\n");
        }
    }
}

void print_progress(std::string_view event, const Json& data) {
    if (event == api::Progress::event) {
        data["is_warning"] == true ? warn(data["text"]) : say(data["text"]);
    }
}

} // namespace weft::cli
