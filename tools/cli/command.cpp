// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/command.hpp"

#include "base/text.hpp"

namespace weft::cli {

const lab::Arguments& Invocation::command(std::string_view example) const {
    if (trailing.empty()) {
        throw lab::Failure(lab::Status::usage, R"(give the command after "--", as in: {})",
                           example);
    }
    return trailing;
}

CLI::App& add_command(CLI::App& app, Invocation& invocation, const std::string& name,
                      const std::string& summary, std::function<int()> action) {
    CLI::App& command = *app.add_subcommand(name, summary);
    const bool is_nested = app.get_parent() != nullptr;
    command.callback([&invocation, &command, name = is_nested ? app.get_name() + ' ' + name : name,
                      action = std::move(action)] {
        if (!invocation.trailing.empty() &&
            command.get_usage().find("-- COMMAND") == std::string::npos) {
            throw lab::Failure(
                lab::Status::usage,
                R"("weft {}" takes no command after "--"; "weft exec", "weft run" and "weft mad" do)",
                name);
        }
        invocation.status = action();
    });
    return command;
}

CLI::App& add_lab_command(CLI::App& app, Invocation& invocation, const std::string& name,
                          const std::string& summary, std::function<int()> action) {
    CLI::App& command = add_command(app, invocation, name, summary, std::move(action));
    add_lab_option(command, invocation);
    return command;
}

CLI::App& add_group(CLI::App& app, Invocation& invocation, const std::string& name,
                    const std::string& summary) {
    CLI::App& group = *app.add_subcommand(name, summary)->require_subcommand(1);
    add_lab_option(group, invocation);
    return group;
}

void add_lab_option(CLI::App& command, Invocation& invocation) {
    command
        .add_option("--lab", invocation.lab_name, "Which lab (default: $WEFT_LAB, or \"default\")")
        ->type_name("NAME");
}

void add_json_flag(CLI::App& command, Invocation& invocation) {
    command.add_flag("--json", invocation.json, "Print JSON");
}

CLI::Option* add_list(CLI::App& command, const std::string& name, lab::Arguments& values,
                      const std::string& type, const std::string& help) {
    return command.add_option(name, values, help)->type_name(type)->allow_extra_args(false);
}

void print_json(const nlohmann::json& value) {
    std::cout << value.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) << '\n';
}

void print_table(const std::vector<std::vector<std::string>>& rows) {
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
            line += std::format("{:{}}", lab::printable(row[column]), widths[column] + 2);
        }
        std::cout << line.substr(0, line.find_last_not_of(' ') + 1) << '\n';
    }
}

std::string text_of(const nlohmann::json& value) {
    if (value.is_null()) {
        return "-";
    }
    return value.is_string() ? value.get<std::string>() : value.dump();
}

void print_ports(const nlohmann::json& ports) {
    std::vector<std::vector<std::string>> rows{
        {"PORT", "STATE", "LID", "LINK", "PEER", "SENT", "RECEIVED", "DESCRIPTION"}};
    for (const nlohmann::json& port : ports) {
        std::string link =
            port["width"].is_null() ? "-" : text_of(port["width"]) + ' ' + text_of(port["speed"]);
        if (const nlohmann::json& rate = port["cable"]["rate"]; !rate.is_null()) {
            link += std::format(" at {:g} Gb/s", rate.get<double>() / 1e9);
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

void say(const std::string& progress) { std::cerr << "weft: " + progress + '\n'; }

void warn(const std::string& warning) { say("warning: " + warning); }

void stop_lab(const lab::Lab& lab) {
    lab.stop();
    std::error_code no_folder;
    for (const auto& entry : std::filesystem::directory_iterator{lab.folder(), no_folder}) {
        if (entry.path().extension() == lab::Lab::unsaved_mark) {
            warn(std::format("{} did not answer when it was ended, so its disks and mapped files "
                             "may lack its last writes",
                             entry.path().stem().string()));
        }
    }
}

} // namespace weft::cli
