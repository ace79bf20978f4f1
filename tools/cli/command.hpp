// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// How a subcommand joins the weft command, and what the subcommands share.
#pragma once

#include "api/lab.hpp"

#include <CLI/CLI.hpp>
#include <iostream>
#include <nlohmann/json.hpp>

namespace weft::cli {

struct Invocation {
    std::string lab_name = "default";
    bool json = false;
    lab::Arguments trailing; ///< all that follows "--", untouched by option parsing
    int status = 0;

    [[nodiscard]] lab::Lab lab() const { return lab::Lab{lab_name}; }
    /// Throws a usage error that shows `example` if there is nothing after "--".
    [[nodiscard]] const lab::Arguments& command(std::string_view example) const;
};

/// Adds a subcommand that works on one lab, so takes --lab. The action returns the exit status.
/// Words after "--" are refused unless its usage line has "-- COMMAND".
CLI::App& add_lab_command(CLI::App& app, Invocation& invocation, const std::string& name,
                          const std::string& summary, std::function<int()> action);
CLI::App& add_command(CLI::App& app, Invocation& invocation, const std::string& name,
                      const std::string& summary, std::function<int()> action);
/// One that only holds others, as "weft link" does.
CLI::App& add_group(CLI::App& app, Invocation& invocation, const std::string& name,
                    const std::string& summary);
void add_lab_option(CLI::App& command, Invocation& invocation);
void add_json_flag(CLI::App& command, Invocation& invocation);
/// An option that may be repeated, with one value each time.
CLI::Option* add_list(CLI::App& command, const std::string& name, lab::Arguments& values,
                      const std::string& type, const std::string& help);

void print_json(const nlohmann::json& value);
/// Aligned columns on standard output. Cells may be anybody's text.
void print_table(const std::vector<std::vector<std::string>>& rows);
void say(const std::string& progress);
void warn(const std::string& warning);
/// Lab::stop(), with a warning for each guest that could not write out its files first.
void stop_lab(const lab::Lab& lab);
/// A table's cell: a string as it is, and null as a dash.
std::string text_of(const nlohmann::json& value);
/// As "weft status" shows them.
void print_ports(const nlohmann::json& ports);

// One in each of the other files.
void add_up(CLI::App& app, Invocation& invocation);
void add_run(CLI::App& app, Invocation& invocation);
void add_serve(CLI::App& app, Invocation& invocation);
void add_part(CLI::App& app, Invocation& invocation); ///< beside add_run()
void add_exec(CLI::App& app, Invocation& invocation);
void add_shell(CLI::App& app, Invocation& invocation);
void add_console(CLI::App& app, Invocation& invocation);
void add_forward(CLI::App& app, Invocation& invocation);
void add_logs(CLI::App& app, Invocation& invocation);
void add_wait(CLI::App& app, Invocation& invocation);
void add_status(CLI::App& app, Invocation& invocation);
void add_topology(CLI::App& app, Invocation& invocation);
void add_mad(CLI::App& app, Invocation& invocation);
void add_sm(CLI::App& app, Invocation& invocation);
void add_routes(CLI::App& app, Invocation& invocation);
void add_link(CLI::App& app, Invocation& invocation);
void add_node(CLI::App& app, Invocation& invocation);
void add_traffic(CLI::App& app, Invocation& invocation);
void add_fault(CLI::App& app, Invocation& invocation);
void add_capture(CLI::App& app, Invocation& invocation);
void add_web(CLI::App& app, Invocation& invocation);
void add_top(CLI::App& app, Invocation& invocation);
void add_diagnose(CLI::App& app, Invocation& invocation);
void add_reductions(CLI::App& app, Invocation& invocation);
void add_sim(CLI::App& app, Invocation& invocation);
void add_plot(CLI::App& app, Invocation& invocation);
void add_list_labs(CLI::App& app, Invocation& invocation);
void add_down(CLI::App& app, Invocation& invocation);
void add_doctor(CLI::App& app, Invocation& invocation);
void add_image(CLI::App& app, Invocation& invocation);
void add_complete(CLI::App& app, Invocation& invocation);

} // namespace weft::cli
