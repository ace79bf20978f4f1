// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/launch.hpp"

#include "base/archive.hpp"
#include "config/guest_settings.hpp"
#include "config/host_checks.hpp"
#include "config/manager_config.hpp"
#include "config/native_hosts.hpp"
#include "config/own_opensm.hpp"

#include <fcntl.h>
#include <malloc.h>

namespace weft::cli {

using namespace lab;
using Clock = std::chrono::steady_clock;

namespace {

std::string count_hosts(const Plan& plan) {
    const auto counted = [](size_t count, const char* kind) {
        return weft::format("{} {}{}", count, kind, count == 1 ? "" : "s");
    };
    std::string guests = counted(plan.guests.size(), "guest");
    const std::string natives = counted(plan.native_hosts().size(), "native host");
    if (!plan.has_natives()) {
        return guests;
    }
    return plan.guests.empty() ? natives : guests + " and " + natives;
}

/// The folder then serves as --sm-config's.
void unpack_sm_files(const LabFolder& lab, const Source& source, Plan& plan) {
    const Path folder = lab.path() / "sm-config";
    std::filesystem::create_directory(folder);
    for (const auto& [name, text] : source.sm_files) {
        write_file(folder / name, text);
    }
    plan.manager.config = folder;
    for (ManagerPlan& other : plan.other_managers) {
        other.config = folder;
    }
    say(weft::format("OpenSM's files are in {}, for {}", folder.string(),
                     lab.command("sm reload")));
}

} // namespace

void add_table_option(CLI::App& command, const std::string& name, Option& option) {
    if (option.form == Option::flag) {
        command.add_flag("--" + name, option.values, option.help);
    } else if (option.form == Option::list) {
        add_list(command, "--" + name, option.values, option.type, option.help);
    } else {
        const auto take = [&option](const std::string& value) { option.values = {value}; };
        command.add_option_function<std::string>("--" + name, take, option.help)
            ->type_name(option.type)
            ->envname(option.variable);
    }
}

void TimeLimit::add_to(CLI::App& command, const std::string& help) {
    add_value(command, "--timeout", text, "T",
              help + ": seconds, or such as 90s, 10m or 2h. The exit status is then 124");
}

void TimeLimit::start() {
    if (text) {
        end_ = Clock::now() + parse_time(*text, "--timeout");
    }
}

void TimeLimit::check() const {
    if (end_ && Clock::now() >= *end_) {
        throw time_is_up(text.value_or("0"));
    }
}

void Launch::add_to(CLI::App& command, Purpose purpose) {
    purpose_ = purpose;
    CLI::Option* topology = add_operand(command, "topology", topology_,
                                        "A generator, such as fat-tree:648; a real fabric, as "
                                        "ibnetdiscover or the like has it; or a lab file");
    purpose == Purpose::simulation ? topology->required() : topology->capture_default_str();
    for (const auto& [name, option] : options_.all()) {
        if (option->purpose <= purpose) {
            add_table_option(command, name, *option);
        }
    }
    if (purpose == Purpose::guests) {
        command.add_flag("--no-wait", no_wait_, "Do not wait for the guests and the ports");
    }
}

void Launch::leave_running() const {
    posix::send_with_fd(tether_.get(), as_bytes(std::span{"."}), -1);
}

int Launch::stand_by(const LabFolder& lab) const {
    send(lab, api::Check{.follow = true}).wait([this] { check(); });
    return 0;
}

void Launch::check() const {
    check_signals(signals_);
    limit.check();
}

/// Does the checks and the builds that can fail, before the lab's folder is touched.
Source Launch::prepare() {
    Source source = Source::load(topology_, options_);
    plan = Plan::from(topology_, source, options_, purpose_);
    vet(source.topology);
    if (ranks) {
        ranks->agree_on(source.topology, plan);
    }
    plan.split(source.topology, ranks ? ranks->own() : 0, ranks ? ranks->count() : 1);
    const ManagerConfig config{plan.manager};
    limit.start(); // to refuse a bad --timeout early
    std::ranges::for_each(source.warnings, warn);
    std::ranges::for_each(config.notes(), say);
    prepare_host(plan, say);
    if (ranks) { // wait here, before start() blocks signals
        ranks->meet();
    }
    limit.start(); // building the image does not count
    return source;
}

/// The API's socket listens from the start, so that a client which comes early just waits.
void Launch::start(const LabFolder& lab, const Source& source) {
    signals_ = posix::catch_signals({SIGINT, SIGTERM, SIGHUP});
    const posix::Fd lock = lab.claim();
    const posix::Fd listener = posix::listen_at(lab.api_socket());
    if (plan.manager.config.empty() && !source.sm_files.empty()) {
        unpack_sm_files(lab, source, plan);
    }
    write_file(lab.plan(), pack(plan));
    write_file(lab.fabric_plan(), pack(plan.for_fabric(source.topology)));
    std::filesystem::create_directory_symlink(plan.hardware.layer.folder, lab.layer());
    stage_own_opensm(lab, plan);
    write_guest_settings(lab, plan);
    if (ranks) {
        ranks->share_key(lab);
    }
    write_native_hosts(lab, plan, source.topology);

    auto [ours, theirs] = posix::socket_pair();
    tether_ = std::move(ours);
    const posix::Fd nothing = posix::open("/dev/null", O_RDWR);
    spawn({qemu::installation() / "lib/weft/weft-supervisor", lab.name()},
          {.input = nothing.get(),
           .output = nothing.get(),
           .more = {lock.get(), listener.get(), theirs.get()},
           .own_session = true,
           .orphan_signal = 0});
}

void Launch::wait(const LabFolder& lab) {
    api::Pending ready{lab, api::Wait{.starting = true}};
    ready.on_event = [began = Clock::now()](std::string_view event, Json data) {
        if (data["is_warning"] == false) {
            data["text"] =
                weft::format("{} ({:.1f} s)", text_of(data["text"]),
                             std::chrono::duration<double>{Clock::now() - began}.count());
        }
        print_progress(event, data);
    };
    ready.wait([this] { check(); });
    if (ranks) {
        ranks->meet();
    }
}

int Launch::with_lab(const LabFolder& lab, const std::function<int()>& use) {
    start(lab, prepare());
    malloc_trim(0); // returns a large topology's memory to the OS
    try {
        say(weft::format("starting {} with {}", printable(plan.topology), count_hosts(plan)));
        for (const qemu::Guest& guest : plan.guests) {
            if (guest.has_debugger) {
                say(weft::format(
                    "for {}, tell gdb: target remote {}", guest.host.name,
                    (lab.path() / (guest.host.name + qemu::debugger_socket)).string()));
            }
        }
        if (ranks) {
            ranks->each_look = [this] { check(); };
            ranks->join(lab);
        }
        if (!no_wait_ || plan.state != daemon::SavedState{}) { // which needs a lab that is ready
            wait(lab);
        }
        return use();
    } catch (const Interrupted&) {
        on_interrupt();
        stop_lab(lab);
        lab.remove();
        throw;
    } catch (...) {
        on_failure();
        stop_lab(lab);
        throw;
    }
}

} // namespace weft::cli
