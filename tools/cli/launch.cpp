// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/launch.hpp"

#include "base/text.hpp"
#include "config/guest_settings.hpp"
#include "config/host_checks.hpp"
#include "config/manager_config.hpp"
#include "config/own_opensm.hpp"
#include "supervisor/opensm.hpp"
#include "supervisor/readiness.hpp"
#include "topology/formats/pack.hpp"
#include "topology/parse.hpp"

#include <csignal>
#include <malloc.h>
#include <thread>

namespace weft::cli {

using namespace lab;
using Clock = std::chrono::steady_clock;

void add_acceleration_option(CLI::App& command, LabOptions& wishes) {
    command.add_option("--accel", wishes.acceleration, "How guests' CPUs run (default: tcg)")
        ->type_name("tcg|kvm")
        ->envname("WEFT_ACCEL");
}

void TimeLimit::add_to(CLI::App& command, const std::string& help) {
    command
        .add_option("--timeout", text_,
                    help + ": seconds, or such as 90s, 10m or 2h. The exit status is then 124")
        ->type_name("T");
}

void TimeLimit::start() {
    if (!text_.empty()) {
        end_ = Clock::now() + fabric::parse_time(text_, "--timeout");
    }
}

void TimeLimit::check() const {
    if (end_ && Clock::now() >= *end_) {
        throw Failure(Status::timeout, "the time limit of {} has passed", text_);
    }
}

void Launch::add_fabric_options(CLI::App& command) {
    command
        .add_option("topology", topology_,
                    "A generator, such as fat-tree:648; what ibnetdiscover printed; an ibsim net "
                    "file; or a lab file")
        ->type_name("")
        ->capture_default_str();
    command
        .add_option(
            "--sm-config", wishes_.manager_config,
            "A folder with OpenSM's options, partitions, QoS policy, guid2lid or forwarding dump")
        ->type_name("DIR");
    command
        .add_option("--opensm", wishes_.manager_program,
                    "An OpenSM of your own, to run in place of Debian's")
        ->type_name("PATH");
    command
        .add_option("--adaptive-routing", wishes_.adaptive_routing,
                    "The service levels whose RC packets switches route by load, such as 0,1")
        ->type_name("LEVELS|all|none");
}

void Launch::add_without_guests(CLI::App& command) {
    add_fabric_options(command);
    command.get_option("topology")->required()->default_str("");
    vms_ = Vms::none;
}

void Launch::add_machine_options(CLI::App& command) {
    add_list(command, "--vm", wishes_.vms, "NODE|none",
             "A host that gets a VM (default: all if there are at most four, else the first two)");
    command.add_option("--memory", wishes_.memory, "Each guest's memory (default: 1G)")
        ->type_name("SIZE");
    command.add_option("--cpus", wishes_.cpus, "Each guest's CPUs (default: 1)")
        ->type_name("N")
        ->check(CLI::Range(1U, LabOptions::most_cpus).description(""));
}

void Launch::add_stack_options(CLI::App& command) {
    add_list(command, "--kernel", wishes_.kernels, "[NODE=]stable|latest|debug|DIR",
             "Debian 13's kernel, the default; its newest backport; that with checkers; or a build "
             "tree");
    add_list(command, "--append", wishes_.kernel_arguments, "WORDS",
             "More for each kernel's command line");
    add_list(command, "--gdb", wishes_.debugged, "NODE", "Let gdb attach to this guest's kernel");
    command.add_flag("--fail-on-warning", wishes_.fail_on_warning,
                     "End a guest as for a panic if its kernel reports a warning or a bug");
    command
        .add_option("--rdma-core", wishes_.rdma_core,
                    "rdma-core's source, once built, for guests to use in place of Debian's")
        ->type_name("DIR");
}

void Launch::add_for_serving(CLI::App& command) {
    add_fabric_options(command);
    add_machine_options(command);
    wishes_.subnet_manager = "native";
    command
        .add_option("--sm", wishes_.subnet_manager,
                    "Whether OpenSM runs on the host, as it does by default")
        ->type_name("native|none")
        ->check(CLI::IsMember({"native", "none"}).description(""));
    vms_ = Vms::theirs;
}

void Launch::add_to(CLI::App& command) {
    add_fabric_options(command);
    add_machine_options(command);
    add_stack_options(command);
    command
        .add_option("--sm", wishes_.subnet_manager,
                    "Where OpenSM runs (default: the first VM; native with no VM or over 64 nodes)")
        ->type_name("NODE|native|none");
    add_list(command, "--share", wishes_.shares, "DIR[:ro]",
             "A folder that appears under the same path in each guest");
    add_list(command, "--package", wishes_.packages, "NAME",
             "A Debian package to add to the guests' disk, which is then cached");
    add_list(
        command, "--setup", wishes_.setup_scripts, "SCRIPT",
        "A script to run as root in the guests' disk, after the packages, before it is cached");
    add_list(command, "--disk", wishes_.disks, "NODE=FILE",
             "A raw disk that outlasts the lab, as /dev/vdb and on; made if it is missing");
    add_list(command, "--qemu-arg", wishes_.qemu_arguments, "ARG",
             "One more argument for each guest's QEMU");
    command.add_flag("--accelerator", wishes_.accelerator,
                     "Give each guest a PCIe device with 256M of memory for peer-to-peer RDMA, or "
                     "with =SIZE that much");
    command.add_flag("--iommu", wishes_.iommu, "Put each guest's HCAs behind an IOMMU");
    add_acceleration_option(command, wishes_);
    command.add_flag("--no-wait", no_wait_, "Do not wait for the guests and the ports");
}

void check_lab(const Lab& lab, const Plan& plan) {
    for (const Guest& guest : plan.guests) {
        if (const auto failure = lab.failure(guest.name);
            failure && failure->status() == Status::panic) {
            throw Failure{*failure};
        }
    }
    if (const auto failure = lab.failure({})) {
        throw Failure{*failure};
    }
}

int Launch::stand_by(const Lab& lab, const Plan& plan) const {
    for (; lab.is_running(); std::this_thread::sleep_for(std::chrono::milliseconds{50})) {
        check_lab(lab, plan);
        check();
    }
    return 0;
}

void Launch::check() const {
    if (const int number = take_signal(signals_)) {
        throw Interrupted{number};
    }
    limit.check();
}

Tether Launch::start(const Lab& lab, Plan& plan) {
    posix::Fd lock;
    {
        Source source = Source::load(topology_);
        if (vms_ == Vms::none) {
            source.wishes = {.vms = {"none"},
                             .manager_config = source.wishes.manager_config,
                             .manager_program = source.wishes.manager_program,
                             .adaptive_routing = source.wishes.adaptive_routing};
        }
        plan = Plan::from(topology_, source, wishes_);
        if (vms_ == Vms::theirs) {
            plan.served = std::exchange(plan.guests, {});
        }
        if (vet) {
            vet(source.topology, plan);
        }
        if (ranks) {
            ranks->agree_on(source.topology, plan);
            plan.split(source.topology, ranks->own(), ranks->count());
        }
        const ManagerConfig config{plan.manager};
        limit.start(); // to refuse a bad one now
        std::ranges::for_each(source.warnings, warn);
        std::ranges::for_each(config.notes(), say);
        prepare_host(plan);
        if (ranks) { // while a signal can still end us
            ranks->meet();
        }
        limit.start(); // building the image does not count

        signals_ = posix::catch_signals({SIGINT, SIGTERM, SIGHUP});
        plan.packed_topology = lab.packed_topology();
        lock = lab.claim(plan);
        std::ostringstream packed;
        pack(packed, source.topology);
        write_file(plan.packed_topology, packed.view());
        (void)config.stage(lab);
        for (const ManagerPlan& other : plan.other_managers) {
            (void)ManagerConfig{other}.stage(lab);
        }
        stage_own_opensm(lab, plan);
        write_guest_settings(lab, plan);
        if (ranks) {
            ranks->share_key(lab);
        }
    }
    malloc_trim(
        0); // or the supervisor would hold a large topology's memory for as long as the lab runs
    return start_supervisor(lab, plan, lock);
}

void Launch::wait(const Lab& lab, const Plan& plan) {
    const Clock::time_point began = Clock::now();
    const auto progress = [&](const std::string& step) {
        say(std::format("{} ({:.1f} s)", step,
                        std::chrono::duration<double>{Clock::now() - began}.count()));
    };
    const auto each_look = [&] {
        check();
        for (const ManagerPlan* manager : plan.managers()) {
            if (lab.manager_state(*manager) == ManagerState::stopped) {
                check_all(lab, plan);
                throw OpenSm{lab, plan, *manager}.last_words();
            }
        }
    };
    wait_until_ready(lab, plan, {plan.is_managed, false, progress, warn, each_look});
    if (ranks) {
        ranks->meet();
    }
    for (const ManagerPlan* manager : plan.managers()) {
        if (!manager->config.empty()) {
            std::ranges::for_each(OpenSm{lab, plan, *manager}.complaints_since({}), warn);
        }
    }
}

int Launch::with_lab(const Lab& lab, const std::function<int(const Plan&, Tether&)>& use) {
    Plan plan;
    Tether tether = start(lab, plan);
    try {
        say(std::format("starting {} with {} guest{}", printable(plan.topology), plan.guests.size(),
                        plan.guests.size() == 1 ? "" : "s"));
        for (const Guest& guest : plan.guests) {
            if (guest.has_debugger) {
                say(std::format("for {}, tell gdb: target remote {}", guest.name,
                                lab.guest_file(guest.name, Lab::debugger_socket).string()));
            }
        }
        if (ranks) {
            ranks->each_look = [this] { check(); };
            ranks->join(lab);
        }
        if (!no_wait_) {
            wait(lab, plan);
        }
        return use(plan, tether);
    } catch (const Interrupted& interrupted) {
        on_interrupt();
        stop_lab(lab);
        lab.remove();
        return 128 + interrupted.signal;
    } catch (...) {
        on_failure();
        stop_lab(lab);
        throw;
    }
}

} // namespace weft::cli
