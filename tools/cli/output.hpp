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
/// In aligned columns. Cells may be anybody's text.
void print_table(const Table& rows);
/// A table's cell: a string as it is, and null as a dash.
std::string text_of(const Json& value);
/// A row for each object, with these of its members.
void add_rows(Table& rows, const Json& objects, std::initializer_list<const char*> keys);
/// Of api::PortStatus, as "weft status" shows them.
void print_ports(const Json& ports);
/// Of api::Logs.
void print_logs(std::ostream& out, const Json& logs);

void say(const std::string& progress);
void warn(const std::string& warning);
/// Says or warns, if the event is an api::Progress.
void print_progress(std::string_view event, const Json& data);

/// Puts the terminal's modes back, if standard input is one, whatever has changed them.
struct SavedTerminal {
    SavedTerminal() { tcgetattr(STDIN_FILENO, &modes); }
    SavedTerminal(const SavedTerminal&) = delete;
    SavedTerminal& operator=(const SavedTerminal&) = delete;
    ~SavedTerminal() { tcsetattr(STDIN_FILENO, TCSANOW, &modes); }

    termios modes{};
};

} // namespace weft::cli
