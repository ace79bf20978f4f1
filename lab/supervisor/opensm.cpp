// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "supervisor/opensm.hpp"

#include "api/requests.hpp"
#include "base/text.hpp"
#include "config/manager_config.hpp"
#include "supervisor/native_manager.hpp"
#include "supervisor/readiness.hpp"
#include "supervisor/ssh.hpp"
#include "topology/parse.hpp"

#include <boost/algorithm/string/join.hpp>
#include <boost/algorithm/string/trim.hpp>

namespace weft::lab {
namespace {

bool mentions(std::string_view text, std::initializer_list<std::string_view> phrases) {
    return std::ranges::any_of(phrases, [=](std::string_view phrase) {
        return text.find(phrase) != std::string_view::npos;
    });
}

/// A line of the log, less its time and thread.
std::string words_of(const std::string& line) {
    const size_t arrow = line.find(" -> ");
    return printable(boost::trim_copy(line.substr(arrow == std::string::npos ? 0 : arrow + 4)));
}

bool stands_by(std::string_view log) {
    const size_t last = log.rfind("Entering ");
    return last != std::string_view::npos && log.substr(last).starts_with("Entering STANDBY");
}

} // namespace

OpenSm::OpenSm(const Lab& lab, const Plan& plan, const ManagerPlan& own)
    : lab_(lab), plan_(plan), own_(own) {
    if (own.kind == ManagerPlan::none) {
        throw Failure(Status::usage, "this lab has no subnet manager of its own: {}",
                      plan.is_managed ? "another rank runs it"
                                      : "it was started with --sm none, or has no InfiniBand");
    }
}

std::string OpenSm::read(const std::string& name, size_t from) const {
    if (own_.kind == ManagerPlan::native) {
        const std::string text = read_file(NativeManager::folder(lab_, own_) / name);
        return text.substr(std::min(from, text.size()));
    }
    // The dot keeps the last newline, so that lengths add up. A log that is full starts afresh.
    const std::string text =
        capture_in_guest(lab_, plan_, plan_.guest(own_.guest),
                         std::format("file=/var/log/{1}; {{ [ $(wc -c <$file) -ge {0} ] && tail -c "
                                     "+$(({0} + 1)) $file || cat $file; }} 2>/dev/null; echo .",
                                     from, name));
    return text.substr(0, text.size() - 1);
}

std::string OpenSm::log(size_t from) const { return read("opensm.log", from); }
std::string OpenSm::output(size_t from) const { return read("opensm.out", from); }

void OpenSm::order(const std::string& action) const {
    if (own_.kind == ManagerPlan::native) {
        ask_supervisor(lab_, {{"command", action + " manager"}, {"suffix", own_.suffix}});
        return;
    }
    capture_in_guest(lab_, plan_, plan_.guest(own_.guest), "/usr/lib/weft/opensm " + action);
    const ManagerState expected = action == "stop" ? ManagerState::stopped : ManagerState::running;
    eventually(std::chrono::seconds{2}, [&] {
        return lab_.manager_state(own_) == expected;
    }); // the supervisor reads it on the console
}

void OpenSm::sweep_after(const std::string& action) const {
    const size_t before = log().size();
    order(action);
    wait_for_sweep(before);
}

Failure OpenSm::last_words() const {
    return {Status::lab, "OpenSM has ended:\n{}", printable(last_lines(output(), 5), true)};
}

void OpenSm::wait_for_sweep(size_t before) const {
    const bool swept = eventually(timeout_for(plan_), [&] {
        lab_.check(own_.guest);
        if (lab_.manager_state(own_) == ManagerState::stopped) {
            throw last_words();
        }
        return mentions(log(before),
                        {"SUBNET UP", "Entering STANDBY", "Errors during initialization"});
    });
    if (!swept) {
        throw Failure(Status::lab, "OpenSM has not finished a sweep in {}; see {}",
                      timeout_for(plan_), lab_.command("logs"));
    }
}

void OpenSm::restart() const {
    stop();
    sweep_after("start");
}

void OpenSm::reload() const {
    if (stands_by(log())) {
        order("reload");
        return;
    }
    // The sweep that ends first may have begun before the signal.
    sweep_after("reload");
    sweep_after("reload");
}

Arguments OpenSm::complaints_since(Mark mark) const {
    Arguments complaints;
    for (const std::string& line :
         fabric::split(output(mark.output) + '\n' + log(mark.log), "\n")) {
        const std::string text = "OpenSM: " + words_of(line);
        if (mentions(line, {"PARSE ERROR", "PARSE WARN", "Invalid Cached Option",
                            "Unrecognized token", "syntax error", "Error parsing", "ERR AC",
                            "cannot find or setup routing engine", "fall back to default routing",
                            "Errors during initialization"}) &&
            std::ranges::count(complaints, text) == 0) {
            complaints.push_back(text);
        }
    }
    if (const auto message = fallback()) {
        complaints.push_back(*message);
    }
    return complaints;
}

std::optional<std::string> OpenSm::fallback() const {
    const auto option = [this](const char* key) { return staged_option(lab_, own_, key); };
    Arguments wanted = fabric::split(option("routing_engine"), ", \t\"'");
    std::erase(wanted, "no_fallback");
    const std::string text = wanted.empty() ? "" : log();
    const size_t end = text.rfind(" tables configured on all switches");
    if (end == std::string::npos) {
        return std::nullopt;
    }
    const size_t start = text.rfind(' ', end - 1) + 1;
    std::string used = text.substr(start, end - start);
    if (used == "file" && option("lfts_file").empty() && option("lid_matrix_dump_file").empty()) {
        used = "minhop"; // which OpenSM does not admit
    }
    if (std::ranges::any_of(wanted, std::bind_front(fabric::same_letters, used))) {
        return std::nullopt;
    }
    std::string message =
        std::format("OpenSM has given up on the routing engine {}, and the routes are {}'s",
                    printable(boost::join(wanted, ", ")), printable(used));
    const size_t sweep = text.rfind("SUBNET UP", start);
    const size_t from = sweep == std::string::npos ? 0 : sweep;
    for (size_t shown = 0; const std::string& line :
                           fabric::split(std::string_view{text}.substr(from, start - from), "\n")) {
        if (mentions(line, {"0x01 -> ", "0x80 -> ", "disabling"}) &&
            !mentions(line, {"Entering ", "-> OpenSM ", "log_trap_info"}) && shown++ < 3) {
            message += "; " + words_of(line);
        }
    }
    return message;
}

Arguments fallbacks(const Lab& lab, const Plan& plan) {
    Arguments messages;
    for (const ManagerPlan* each : plan.managers()) {
        const bool has_log = each->kind == ManagerPlan::native || lab.answers(each->guest);
        if (const auto message = has_log ? OpenSm{lab, plan, *each}.fallback() : std::nullopt) {
            messages.push_back(*message);
        }
    }
    return messages;
}

} // namespace weft::lab
