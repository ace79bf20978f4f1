// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// How a subcommand joins the weft command, and how it asks a lab.
#pragma once

#include "api/client.hpp"
#include "cli/output.hpp"

#include <CLI/CLI.hpp>

namespace weft::cli {

struct Invocation {
    std::string lab_name = "default";
    bool json = false;
    Arguments trailing; ///< all that follows "--", untouched by option parsing
    int status = 0;

    [[nodiscard]] lab::LabFolder lab() const { return lab::LabFolder{lab_name}; }
    /// Throws a usage error that shows `example` if there is nothing after "--".
    [[nodiscard]] const Arguments& command(std::string_view example) const;
};

/// Sends a request. The lab's progress and warnings are printed as they come.
template <class Request>
api::Pending send(const lab::LabFolder& lab, const Request& request,
                  const std::vector<int>& attachments = {}) {
    api::Pending pending{lab, request, attachments};
    pending.on_event = print_progress;
    return pending;
}

/// Like send(), but waits for the reply.
template <class Request>
Json ask(const lab::LabFolder& lab, const Request& request,
         const std::vector<int>& attachments = {}) {
    return api::parse(send(lab, request, attachments).wait());
}

/// An api::LabStatus, even for a lab that is down or does not answer.
Json status_of(const lab::LabFolder& lab);
/// Ends the lab, and waits until its processes have exited. The lab's folder stays.
void stop_lab(const lab::LabFolder& lab);

/// Turns an empty list into an omitted parameter, since the API refuses empty lists.
template <class List> std::optional<List> unless_empty(List list) {
    return list.empty() ? std::nullopt : std::optional{std::move(list)};
}

/// Thrown on a terminating signal, so that cleanup runs. The exit status is 128 plus the signal.
struct Interrupted {
    int signal;
};
/// Throws Interrupted if a signal is pending on a descriptor from posix::catch_signals().
void check_signals(const posix::Fd& signals);

/// Adds a subcommand. The action returns the exit status. Words after "--" are refused unless its
/// usage line has "-- COMMAND".
CLI::App& add_command(CLI::App& app, Invocation& invocation, const std::string& name,
                      const std::string& summary, std::function<int()> action);
/// Like add_command(), for a subcommand that takes --lab.
CLI::App& add_lab_command(CLI::App& app, Invocation& invocation, const std::string& name,
                          const std::string& summary, std::function<int()> action);
/// Adds a subcommand that only holds other subcommands, as "weft link" does.
CLI::App& add_group(CLI::App& app, Invocation& invocation, const std::string& name,
                    const std::string& summary);

void add_lab_option(CLI::App& command, Invocation& invocation);
void add_json_flag(CLI::App& command, Invocation& invocation);
/// Adds an option that takes a value. `type` stands for the value in the help, as "FILE" does.
template <class Value>
CLI::Option* add_value(CLI::App& command, const std::string& name, Value& value,
                       const std::string& type, const std::string& help) {
    return command.add_option(name, value, help)->type_name(type);
}
/// Adds an option that may be repeated, with one value each time.
template <class List>
CLI::Option* add_list(CLI::App& command, const std::string& name, List& values,
                      const std::string& type, const std::string& help) {
    return add_value(command, name, values, type, help)->allow_extra_args(false);
}
/// Adds a positional argument.
template <class Value>
CLI::Option* add_operand(CLI::App& command, const std::string& name, Value& value,
                         const std::string& help) {
    return add_value(command, name, value, "", help);
}

/// Prints a reply, as JSON if that is asked for, and returns the exit status.
using Report = int (*)(const Json& reply, bool as_json);

/// Adds a subcommand that sends one request. The caller binds its options to the request's members.
/// With no report, the reply is an api::Outcome, and the exit status is 1 unless that is ok.
template <class Request>
std::pair<CLI::App&, Request&> add_request(CLI::App& app, Invocation& invocation,
                                           const std::string& name, const std::string& summary,
                                           Report report = nullptr) {
    const auto request = std::make_shared<Request>();
    CLI::App& command = add_lab_command(app, invocation, name, summary, [=, &invocation] {
        const Json reply = ask(invocation.lab(), *request);
        return report != nullptr ? report(reply, invocation.json) : int{reply["ok"] == false};
    });
    if (report != nullptr) {
        add_json_flag(command, invocation);
    }
    return {command, *request};
}

/// Each adds one subcommand or group. main.cpp lists them in the order of "weft --help".
using AddCommand = void(CLI::App& app, Invocation& invocation);
AddCommand add_capture, add_complete, add_console, add_cp, add_diagnose, add_doctor, add_down,
    add_exec, add_fault, add_forward, add_gdb, add_image, add_link, add_list_labs, add_logs,
    add_mad, add_node, add_part, add_plot, add_reductions, add_reset, add_routes, add_run, add_save,
    add_serve, add_shell, add_sim, add_sm, add_status, add_sweep, add_top, add_topology,
    add_traffic, add_up, add_wait, add_web;

} // namespace weft::cli
