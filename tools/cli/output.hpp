// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What the weft command prints: results on standard output, and progress on standard error.
#pragma once

#include "api/json.hpp"
#include "api/lab.hpp"
#include "base/process.hpp"

#include <iostream>
#include <termios.h>
#include <unistd.h>

namespace weft::cli {

using api::Json;
using Table = std::vector<Arguments>;

void print_json(const Json& value);
/// Prints aligned columns. Control characters are replaced, so cells may hold untrusted text.
void print_table(const Table& rows);
/// A table's cell: a string as it is, and null as a dash.
std::string text_of(const Json& value);
/// Appends a row for each object, with the values of `keys` as its cells.
void add_rows(Table& rows, const Json& objects, std::initializer_list<const char*> keys);
/// Prints a list of api::PortStatus, as "weft status" shows it.
void print_ports(const Json& ports);
/// Prints a line for each fabric::Finding.
void print_findings(const Json& findings);

/// Prints an api::Logs, with a heading for each log.
void print_logs(std::ostream& out, const Json& logs);

void say(const std::string& progress);
void warn(const std::string& warning);
/// Prints an api::Progress event with say() or warn(), and ignores other events.
void print_progress(std::string_view event, const Json& data);

/// Restores the terminal's modes on destruction, if standard input is a terminal.
struct SavedTerminal {
    SavedTerminal() { tcgetattr(STDIN_FILENO, &modes); }
    SavedTerminal(const SavedTerminal&) = delete;
    SavedTerminal& operator=(const SavedTerminal&) = delete;
    ~SavedTerminal() { tcsetattr(STDIN_FILENO, TCSANOW, &modes); }

    termios modes{};
};

} // namespace weft::cli
