// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "api/telemetry.hpp"
#include "cli/command.hpp"

#include <poll.h>
#include <sys/ioctl.h>

namespace weft::cli {
namespace {

struct TopOptions {
    std::string interval = "1s";
    std::optional<unsigned> rows;
    bool once = false;
};

void print_ranking(const std::string& title, const Json& ports) {
    Table rows{{title, "PEER", "STATE", "SENT", "RECEIVED", "WAITING", "ERRORS/S", "DESCRIPTION"}};
    for (const Json& port : ports) {
        rows.push_back({port["name"], port["peer_name"], port["state"],
                        describe_bit_rate(port["transmit_bits_per_second"]),
                        describe_bit_rate(port["receive_bits_per_second"]),
                        weft::format("{:.0f}%", 100 * port["waiting"].get<double>()),
                        weft::format("{:.0f}", std::ceil(port["errors_per_second"].get<double>())),
                        port["description"]});
    }
    std::cout << '\n';
    print_table(ports.empty() ? decltype(rows){{title + ": none"}} : rows);
}

void print_summary(const lab::LabFolder& lab, const Json& summary) {
    std::cout << weft::format("lab {}: {} of {} ports are Active, and hosts send {}\n", lab.name(),
                              text_of(summary["active_ports"]), text_of(summary["ports"]),
                              describe_bit_rate(summary["bits_per_second"]));
    print_ranking("BUSIEST", summary["busiest"]);
    print_ranking("SICKEST", summary["sickest"]);
}

/// While this exists, the terminal shows its alternate screen, with no cursor and no line wrap, and
/// input is unbuffered.
struct Screen {
    Screen() {
        termios unbuffered = saved.modes;
        unbuffered.c_lflag &= ~(ICANON | ECHO);
        tcsetattr(STDIN_FILENO, TCSANOW, &unbuffered);
        std::cout << "\033[?1049h\033[?25l\033[?7l" << std::flush;
    }
    Screen(const Screen&) = delete;
    Screen& operator=(const Screen&) = delete;
    ~Screen() { std::cout << "\033[?7h\033[?25h\033[?1049l" << std::flush; }

    SavedTerminal saved;

    static unsigned rows_for_a_table() {
        constexpr int other_lines = 7;
        winsize size{};
        ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
        return std::max(((size.ws_row != 0 ? size.ws_row : 24) - other_lines) / 2, 1);
    }
};

/// Returns false if the user quits first.
bool await_reply(api::Pending& pending, const posix::Fd& signals) {
    while (!pending.poll({})) {
        std::array sources{pollfd{signals.get(), POLLIN}, pollfd{STDIN_FILENO, POLLIN},
                           pollfd{pending.fd(), POLLIN}};
        poll(sources.data(), sources.size(), -1);
        char key = 0;
        if (sources[0].revents != 0 ||
            (sources[1].revents != 0 && (read(STDIN_FILENO, &key, 1) != 1 || key == 'q'))) {
            return false;
        }
    }
    return true;
}

/// The first interval is short, so that the screen does not stay empty.
void watch_ports(const lab::LabFolder& lab, const TopOptions& options) {
    const posix::Fd signals = posix::catch_signals({SIGINT, SIGTERM, SIGHUP, SIGQUIT});
    const Screen screen;
    for (std::string interval = "200ms";; interval = options.interval) {
        api::Pending top{lab,
                         api::GetTop{interval, options.rows.value_or(Screen::rows_for_a_table())}};
        if (!await_reply(top, signals)) {
            return;
        }
        std::cout << "\033[H\033[J";
        print_summary(lab, api::parse(top.wait()));
        std::cout << "\nq quits" << std::flush;
    }
}

int show_top(const Invocation& invocation, const TopOptions& options) {
    const lab::LabFolder lab = invocation.lab();
    parse_time(options.interval, "--interval");
    if (!options.once && !invocation.json && isatty(STDIN_FILENO) != 0 &&
        isatty(STDOUT_FILENO) != 0) {
        watch_ports(lab, options);
        return 0;
    }
    const Json summary = ask(lab, api::GetTop{options.interval, options.rows.value_or(10)});
    invocation.json ? print_json(summary) : print_summary(lab, summary);
    return 0;
}

} // namespace

void add_top(CLI::App& app, Invocation& invocation) {
    const auto options = std::make_shared<TopOptions>();
    CLI::App& command =
        add_lab_command(app, invocation, "top", "Show the busiest and the sickest ports",
                        [=, &invocation] { return show_top(invocation, *options); });
    add_value(command, "--interval", options->interval, "T", "Between readings (default: 1s)");
    add_value(command, "--rows", options->rows, "N", "In each table (default: what fits, or 10)")
        ->check(CLI::Range(1, 1'000'000).description(""));
    command.add_flag("--once", options->once, "Print one interval, as it does with no terminal");
    add_json_flag(command, invocation);
}

} // namespace weft::cli
