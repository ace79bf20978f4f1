// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/launch.hpp"

#include "lab/host_checks.hpp"
#include "lab/readiness.hpp"

#include <csignal>
#include <regex>

namespace weft::cli {

using namespace lab;
using Clock = std::chrono::steady_clock;

void TimeLimit::add_to(CLI::App& command, const std::string& help) {
    command
        .add_option("--timeout", text_,
                    help + ": seconds, or such as 90s, 10m or 2h. The exit status is then 124")
        ->type_name("T");
}

void TimeLimit::start() {
    if (text_.empty()) {
        return;
    }
    std::smatch parts;
    if (!std::regex_match(text_, parts, std::regex{R"((\d{1,6}(?:\.\d{1,9})?) ?(s|m|min|h)?)"}) ||
        std::stod(parts[1]) == 0) {
        throw Failure(Status::usage, "--timeout: \"{}\" is not a time such as 90s, 10m or 2h",
                      text_);
    }
    const std::map<std::string, double> seconds{
        {"", 1}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}};
    end_ = Clock::now() + std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>{
                              std::stod(parts[1]) * seconds.at(parts[2])});
}

void TimeLimit::check() const {
    if (end_ && Clock::now() >= *end_) {
        throw Failure(Status::timeout, "the time limit of {} has passed", text_);
    }
}

void Launch::add_to(CLI::App& command) {
    command.add_option("topology", wishes_.topology, "star:N is N hosts on one switch")
        ->type_name("")
        ->capture_default_str();
    add_list(command, "--vm", wishes_.vms, "NODE",
             "A host that gets a VM (default: all if there are at most four, else the first two)");
    command.add_option("--sm", wishes_.subnet_manager, "Where OpenSM runs (default: the first VM)")
        ->type_name("NODE|none");
    add_list(command, "--share", wishes_.shares, "DIR[:ro]",
             "A folder that appears under the same path in each guest");
    command.add_option("--memory", wishes_.memory, "Each guest's memory")
        ->type_name("SIZE")
        ->capture_default_str();
    command.add_option("--cpus", wishes_.cpus, "Each guest's CPUs")
        ->type_name("N")
        ->check(CLI::Range(1, 64).description(""))
        ->capture_default_str();
    add_list(command, "--kernel", wishes_.kernels, "[NODE=]stable|latest",
             "Debian 13's kernel, the default, or its newest backport");
    add_list(command, "--package", wishes_.packages, "NAME",
             "A Debian package to add to the guests' disk, which is then cached");
    add_list(
        command, "--setup", wishes_.setup_scripts, "SCRIPT",
        "A script to run as root in the guests' disk, after the packages, before it is cached");
    add_list(command, "--disk", wishes_.disks, "NODE=FILE",
             "A raw disk that outlasts the lab, as /dev/vdb and on; made if it is missing");
    add_list(command, "--qemu-arg", wishes_.qemu_arguments, "ARG",
             "One more argument for each guest's QEMU");
    command.add_option("--accel", wishes_.accelerator, "How guests' CPUs run")
        ->type_name("tcg|kvm")
        ->envname("WEFT_ACCEL")
        ->capture_default_str();
    command.add_flag("--no-wait", no_wait_, "Do not wait for the guests and the ports");
}

void Launch::check() const {
    if (const int number = take_signal(signals_)) {
        throw Interrupted{number};
    }
    limit.check();
}

int Launch::with_lab(const Lab& lab, const std::function<int(const Plan&, Tether&)>& use) {
    Plan plan = Plan::from(wishes_);
    limit.start(); // to refuse a bad one now
    prepare_host(plan);
    limit.start(); // building the image does not count

    signals_ = posix::catch_signals({SIGINT, SIGTERM, SIGHUP});
    const Clock::time_point began = Clock::now();
    const auto progress = [&](const std::string& step) {
        say(std::format("{} ({:.1f} s)", step,
                        std::chrono::duration<double>{Clock::now() - began}.count()));
    };
    Tether tether = start_keeper(lab, plan);
    try {
        say(std::format("starting {} with {} guest{}", plan.topology, plan.guests.size(),
                        plan.guests.size() == 1 ? "" : "s"));
        if (!no_wait_) {
            wait_until_ready(lab, plan,
                             {!plan.subnet_manager.empty(), progress, [this] { check(); }});
        }
        return use(plan, tether);
    } catch (const Interrupted& interrupted) {
        lab.stop();
        lab.remove();
        return 128 + interrupted.signal;
    } catch (...) {
        lab.stop();
        throw;
    }
}

} // namespace weft::cli
