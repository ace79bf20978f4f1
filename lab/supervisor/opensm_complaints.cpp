// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "supervisor/opensm_complaints.hpp"

#include "base/parse.hpp"

#include <boost/algorithm/string.hpp>

namespace weft::lab {
namespace {

bool mentions(std::string_view text, std::initializer_list<std::string_view> phrases) {
    return std::ranges::any_of(phrases, [=](std::string_view phrase) {
        return text.find(phrase) != std::string_view::npos;
    });
}

/// A log line without its timestamp and thread ID.
std::string words_of(const std::string& line) {
    const size_t arrow = line.find(" -> ");
    return printable(boost::trim_copy(line.substr(arrow == std::string::npos ? 0 : arrow + 4)));
}

} // namespace

void OpenSmComplaints::start_afresh(const ManagerConfig& config) {
    engines_ = split(config.option("routing_engine"), ", \t\"'");
    std::erase(engines_, "no_fallback");
    has_tables_file_ =
        !config.option("lfts_file").empty() || !config.option("lid_matrix_dump_file").empty();
    lines_.clear();
    has_failed_to_sweep_ = false;
}

void OpenSmComplaints::read(const std::string& line) {
    constexpr size_t most_lines = 100;
    constexpr size_t most_errors = 3;
    const bool is_a_failed_sweep = mentions(line, {"Errors during initialization"});
    has_failed_to_sweep_ |= is_a_failed_sweep;
    if (is_a_failed_sweep ||
        mentions(line, {"PARSE ERROR", "PARSE WARN", "Invalid Cached Option", "Unrecognized token",
                        "syntax error", "Error parsing", "ERR AC",
                        "cannot find or setup routing engine", "fall back to default routing"})) {
        const std::string text = "OpenSM: " + words_of(line);
        if (lines_.size() < most_lines && std::ranges::count(lines_, text) == 0) {
            lines_.push_back(text);
        }
    }
    if (const size_t end = line.find(" tables configured on all switches");
        end != std::string::npos) {
        const size_t start = line.rfind(' ', end - 1) + 1;
        note_engine(line.substr(start, end - start));
    } else if (errors_.size() < most_errors &&
               mentions(line, {"0x01 -> ", "0x80 -> ", "disabling"}) &&
               !mentions(line, {"Entering ", "-> OpenSM ", "log_trap_info", "SUBNET UP"})) {
        errors_.push_back(words_of(line));
    }
}

void OpenSmComplaints::note_engine(std::string used) {
    if (used == "file" && !has_tables_file_) {
        used = "minhop"; // OpenSM falls back to minhop, but still logs "file"
    }
    fallback_.reset();
    if (!engines_.empty() && std::ranges::none_of(engines_, std::bind_front(same_letters, used))) {
        errors_.insert(
            errors_.begin(),
            weft::format("OpenSM has given up on the routing engine {}, and the routes are {}'s",
                         printable(boost::join(engines_, ", ")), printable(used)));
        fallback_ = boost::join(errors_, "; ");
    }
    errors_.clear();
}

Arguments OpenSmComplaints::all() const {
    Arguments complaints = lines_;
    if (fallback_) {
        complaints.push_back(*fallback_);
    }
    return complaints;
}

} // namespace weft::lab
