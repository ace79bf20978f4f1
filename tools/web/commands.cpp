// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The part of the API that runs the weft command, so that the two cannot come to differ. No shell
// is involved, and no value can become an option.
#include "base/refusal.hpp"
#include "base/text.hpp"
#include "topology/parse.hpp"
#include "web/site.hpp"

#include <boost/algorithm/string/trim.hpp>
#include <fcntl.h>
#include <nlohmann/json.hpp>
#include <sys/mman.h>

namespace weft::web {
namespace {

using lab::Arguments;

constexpr off_t longest_output = 64 << 20;

/// What a child writes to one of its streams.
struct Output {
    posix::Fd file = posix::memory_file("output");

    [[nodiscard]] off_t size() const { return lseek(file.get(), 0, SEEK_CUR); }
    [[nodiscard]] std::string text() const {
        return lab::read_file(std::format("/proc/self/fd/{}", file.get()));
    }
};

struct Outcome {
    int status;
    std::string output;
    std::string errors;
};

Outcome run_weft(const Site& site, const Arguments& words, link::Time timeout) {
    using namespace std::chrono_literals;
    Arguments line{lab::installation() / "bin/weft", "--lab", site.lab.name()};
    lab::append(line, words);
    const posix::Fd nothing = posix::open("/dev/null", O_RDONLY);
    const Output output;
    const Output errors;
    lab::Process process{line, {nothing.get(), output.file.get(), errors.file.get()}};
    const auto end = std::chrono::steady_clock::now() + timeout;
    while (!process.wait_for(20ms)) {
        const bool is_late = std::chrono::steady_clock::now() > end;
        if (is_late || site.is_closing || output.size() + errors.size() > longest_output) {
            for (unsigned count = 0; count < 2; ++count) { // the second kills a guest's command
                process.signal(SIGTERM);
                process.wait_for(1s);
            }
            throw is_late ? Refusal(504, "the time limit has passed")
                          : Refusal(503, site.is_closing ? "the server is stopping"
                                                         : "the output is longer than 64 MiB");
        }
    }
    return {process.wait(), output.text(), errors.text()};
}

struct Command {
    std::string_view method;
    std::string path;
    Arguments words;
    std::vector<std::string_view> operands;
    std::vector<std::string_view> options; ///< "message_size" is "--message-size"
};

Arguments command_line(const Command& command, const Parameters& given) {
    Arguments line = command.words;
    for (const std::string_view name : command.operands) {
        // Naming no ids means all, and an empty list must not.
        if (given.has(name) && given.list(name).empty()) {
            refuse("{} is empty", fabric::quote(name));
        }
        for (const std::string& value : given.list(name)) {
            if (value.empty() || value.starts_with('-') || value.starts_with('[') ||
                value == "++") {
                refuse("{} cannot be {}", name, fabric::quote(value));
            }
            line.push_back(value);
        }
    }
    for (const std::string_view name : command.options) {
        if (const std::optional<std::string> value = given.find(name)) {
            std::string option{name};
            std::ranges::replace(option, '_', '-');
            line.push_back(std::format("--{}={}", option, *value));
        }
    }
    return line;
}

/// Status 1 is an answer too: a flow has failed, or a diagnosis has found something.
Response run_command(const Command& command, const Site& site, const Parameters& given) {
    using namespace std::chrono_literals;
    Outcome outcome =
        run_weft(site, command_line(command, given), command.method == "GET" ? 1min : 24h);
    const std::vector<std::string> remarks = fabric::split(outcome.errors, "\n");
    if (outcome.status > 1) {
        const auto status = static_cast<lab::Status>(outcome.status);
        const unsigned code = status == lab::Status::timeout ? 504 : 503;
        const std::string cause = boost::trim_copy(outcome.errors);
        throw Refusal(status == lab::Status::usage ? 400 : code,
                      cause.substr(cause.starts_with("weft: ") ? 6 : 0));
    }
    return outcome.output.empty()
               ? json_response({{"ok", outcome.status == 0}, {"messages", remarks}})
               : Response{.body = std::move(outcome.output)};
}

/// Anyone may ask for one, and it takes seconds, so it may not have all the threads.
Response run_diagnosis(const Site& site, const Parameters& given, const Request& /*request*/) {
    constexpr unsigned most_at_once = 4;
    if (fabric::parse_time(given.find("time").value_or("1s"), "time") > std::chrono::seconds{30}) {
        refuse("time is at most 30s");
    }
    const std::unique_ptr<std::atomic<unsigned>, void (*)(std::atomic<unsigned>*)> running{
        &site.diagnoses, [](std::atomic<unsigned>* count) { --*count; }};
    if (++*running > most_at_once) {
        throw Refusal(429, std::format("{} diagnoses are running already", most_at_once));
    }
    return run_command({"GET", "", {"diagnose", "--json"}, {}, {"time"}}, site, given);
}

Response run_in_guest(const Site& site, const Parameters& given, const Request& /*request*/) {
    Arguments line{"exec", site.lab.plan().guest(given.require("node")).name, "--"};
    lab::append(line, given.list("command"));
    if (line.size() == 3) {
        refuse(R"("command" is missing)");
    }
    const auto [status, output, errors] =
        run_weft(site, line, fabric::parse_time(given.find("timeout").value_or("5m"), "timeout"));
    return json_response({{"status", status}, {"stdout", output}, {"stderr", errors}});
}

std::vector<Command> all_commands() {
    std::vector<Command> commands{
        {"GET", "faults", {"fault", "list", "--json"}, {"id"}},
        {"POST", "faults", {"fault", "add", "--json"}, {"fault"}},
        {"DELETE", "faults", {"fault", "clear", "--json"}, {"id"}},
        {"GET", "traffic", {"traffic", "list", "--json"}, {"job"}},
        {"POST",
         "traffic",
         {"traffic", "start", "--json"},
         {"pattern", "nodes"},
         {"bytes", "message_size", "sl", "pkey", "seed"}},
        {"DELETE", "traffic", {"traffic", "stop", "--json"}, {"job"}},
        {"POST", "links/set", {"link", "set", "--json"}, {"ports", "settings"}},
        {"POST", "links/add", {"link", "add", "--json"}, {"ports", "settings"}},
        {"POST", "wait", {"wait"}, {}, {"timeout"}},
    };
    for (const std::string verb : {"down", "up", "remove"}) {
        commands.push_back({"POST", "links/" + verb, {"link", verb, "--json"}, {"ports"}});
    }
    for (const std::string verb : {"stop", "start", "reset", "unplug", "plug"}) {
        commands.push_back({"POST", "nodes/" + verb, {"node", verb}, {"nodes"}});
    }
    for (const std::string verb : {"reload", "restart", "stop"}) {
        commands.push_back({"POST", "sm/" + verb, {"sm", verb}});
    }
    return commands;
}

} // namespace

std::vector<Route> command_routes() {
    std::vector<Route> routes{{"POST", "exec", {"node", "command", "timeout"}, run_in_guest},
                              {"GET", "diagnosis", {"time"}, run_diagnosis}};
    for (const Command& command : all_commands()) {
        std::vector<std::string_view> parameters = command.operands;
        parameters.insert(parameters.end(), command.options.begin(), command.options.end());
        routes.emplace_back(command.method, command.path, parameters,
                            [command](const Site& site, const Parameters& given, const Request&) {
                                return run_command(command, site, given);
                            });
    }
    return routes;
}

} // namespace weft::web
