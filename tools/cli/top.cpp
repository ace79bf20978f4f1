// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/command.hpp"
#include "daemon/status.hpp"
#include "supervisor/readings.hpp"
#include "topology/parse.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <thread>

namespace weft::cli {
namespace {

using nlohmann::json;
using telemetry::Change;
using telemetry::Reading;

struct TopOptions {
    std::string interval = "1s";
    std::optional<unsigned> rows;
    bool once = false;
};

json describe_change(const Reading& reading, const Change& change) {
    return {{"name", reading.name_of(change.after.end)},
            {"peer_name", reading.name_of(change.after.peer)},
            {"description", reading.nodes[change.after.end.node].description.data()},
            {"state", device::name_of(change.after.state)},
            {"transmit_bits_per_second", change.transmit_bits()},
            {"receive_bits_per_second", change.receive_bits()},
            {"waiting", change.waiting()},
            {"errors_per_second", change.errors()}};
}

/// Those that score highest, leaving out any that score nothing.
template <class Score>
json rank_ports(const Reading& reading, const std::vector<Change>& changes, size_t rows,
                Score score) {
    using Value = std::invoke_result_t<Score, const Change&>;
    std::vector<std::pair<Value, const Change*>> ranked;
    for (const Change& change : changes) {
        if (const Value value = score(change); value != Value{}) {
            ranked.emplace_back(value, &change);
        }
    }
    std::ranges::stable_sort(ranked, std::greater{}, &decltype(ranked)::value_type::first);
    json ports = json::array();
    for (const auto& [value, change] : std::span{ranked}.first(std::min(rows, ranked.size()))) {
        ports.push_back(describe_change(reading, *change));
    }
    return ports;
}

json summarise_ports(const Reading& before, const Reading& after, size_t rows) {
    const std::vector<Change> changes = changes_between(before, after);
    double sent = 0;
    size_t active = 0;
    for (const Change& change : changes) {
        sent += after.is_on_switch(change.after.end) ? 0 : change.transmit_bits();
        active += change.after.state == link::PortState::active ? 1 : 0;
    }
    const auto load = [](const Change& change) { return change.transmit_bits(); };
    const auto sickness = [](const Change& change) {
        return std::tuple{change.errors(), change.after.state != link::PortState::active,
                          std::round(100 * change.waiting())};
    };
    return {{"ports", changes.size()},
            {"active_ports", active},
            {"bits_per_second", sent},
            {"busiest", rank_ports(after, changes, rows, load)},
            {"sickest", rank_ports(after, changes, rows, sickness)}};
}

void print_ranking(const std::string& title, const json& ports) {
    std::vector<std::vector<std::string>> rows{
        {title, "PEER", "STATE", "SENT", "RECEIVED", "WAITING", "ERRORS/S", "DESCRIPTION"}};
    for (const json& port : ports) {
        rows.push_back({port["name"], port["peer_name"], port["state"],
                        telemetry::describe_bit_rate(port["transmit_bits_per_second"]),
                        telemetry::describe_bit_rate(port["receive_bits_per_second"]),
                        std::format("{:.0f}%", 100 * port["waiting"].get<double>()),
                        std::format("{:.0f}", std::ceil(port["errors_per_second"].get<double>())),
                        port["description"]});
    }
    std::cout << '\n';
    print_table(ports.empty() ? decltype(rows){{title + ": none"}} : rows);
}

void print_summary(const lab::Lab& lab, const json& summary) {
    std::cout << std::format("lab {}: {} of {} ports are Active, and hosts send {}\n", lab.name(),
                             text_of(summary["active_ports"]), text_of(summary["ports"]),
                             telemetry::describe_bit_rate(summary["bits_per_second"]));
    print_ranking("BUSIEST", summary["busiest"]);
    print_ranking("SICKEST", summary["sickest"]);
}

/// For as long as this lasts, the terminal shows its other screen, with no cursor and no wrapped
/// lines, and passes each key on at once.
struct Screen {
    Screen() {
        tcgetattr(STDIN_FILENO, &usual);
        termios unbuffered = usual;
        unbuffered.c_lflag &= ~(ICANON | ECHO);
        tcsetattr(STDIN_FILENO, TCSANOW, &unbuffered);
        std::cout << "\033[?1049h\033[?25l\033[?7l" << std::flush;
    }
    Screen(const Screen&) = delete;
    Screen& operator=(const Screen&) = delete;
    ~Screen() {
        std::cout << "\033[?7h\033[?25h\033[?1049l" << std::flush;
        tcsetattr(STDIN_FILENO, TCSANOW, &usual);
    }

    termios usual{};

    static size_t rows_for_a_table() {
        constexpr int other_lines = 7;
        winsize size{};
        ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
        return std::max(((size.ws_row != 0 ? size.ws_row : 24) - other_lines) / 2, 1);
    }
};

void watch_ports(const lab::Lab& lab, const TopOptions& options, std::chrono::milliseconds pause) {
    Reading before = read_fabric(lab);
    const posix::Fd signals = posix::catch_signals({SIGINT, SIGTERM, SIGHUP, SIGQUIT});
    const Screen screen;
    for (auto wait = std::min(pause, std::chrono::milliseconds{200});; wait = pause) {
        std::array sources{pollfd{signals.get(), POLLIN}, pollfd{STDIN_FILENO, POLLIN}};
        poll(sources.data(), sources.size(), static_cast<int>(wait.count()));
        char key = 0;
        if (sources[0].revents != 0 ||
            (sources[1].revents != 0 && (read(STDIN_FILENO, &key, 1) != 1 || key == 'q'))) {
            return;
        }
        Reading after = read_fabric(lab);
        const json summary =
            summarise_ports(before, after, options.rows.value_or(Screen::rows_for_a_table()));
        std::cout << "\033[H\033[J";
        print_summary(lab, summary);
        std::cout << "\nq quits" << std::flush;
        before = std::move(after);
    }
}

int show_top(const Invocation& invocation, const TopOptions& options) {
    const lab::Lab lab = invocation.lab();
    const auto pause =
        ceil<std::chrono::milliseconds>(fabric::parse_time(options.interval, "--interval"));
    if (!options.once && !invocation.json && isatty(STDIN_FILENO) != 0 &&
        isatty(STDOUT_FILENO) != 0) {
        watch_ports(lab, options, pause);
        return 0;
    }
    const Reading before = read_fabric(lab);
    std::this_thread::sleep_for(pause);
    const json summary = summarise_ports(before, read_fabric(lab), options.rows.value_or(10));
    invocation.json ? print_json(summary) : print_summary(lab, summary);
    return 0;
}

} // namespace

void add_top(CLI::App& app, Invocation& invocation) {
    const auto options = std::make_shared<TopOptions>();
    CLI::App& command =
        add_lab_command(app, invocation, "top", "Show the busiest and the sickest ports",
                        [=, &invocation] { return show_top(invocation, *options); });
    command.add_option("--interval", options->interval, "Between readings (default: 1s)")
        ->type_name("T");
    command.add_option("--rows", options->rows, "In each table (default: what fits, or 10)")
        ->type_name("N")
        ->check(CLI::Range(1, 1'000'000).description(""));
    command.add_flag("--once", options->once, "Print one interval, as it does with no terminal");
    add_json_flag(command, invocation);
}

} // namespace weft::cli
