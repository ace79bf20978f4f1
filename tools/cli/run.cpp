// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/failure_artifacts.hpp"
#include "cli/launch.hpp"
#include "config/scenario.hpp"

#include <boost/scope/defer.hpp>

namespace weft::cli {
namespace {

using namespace lab;
using namespace std::chrono_literals;

/// The command finds this weft on its PATH, and this lab by default.
Arguments environment_for(const LabFolder& lab) {
    const char* path = std::getenv("PATH");
    return {"WEFT_LAB=" + lab.name(),
            weft::format("PATH={}:{}", (qemu::installation() / "bin").string(),
                         path != nullptr ? path : "/usr/bin:/bin")};
}

int supervise(Process& command, const Launch& launch, const LabFolder& lab,
              api::Pending& failure) try {
    while (!command.wait_for(50ms)) {
        failure.poll({});
        launch.check();
    }
    // A command that exits with the panic status has printed the trace already. Otherwise check the
    // lab again, if it still runs, since a kernel may have warned just as the command ended.
    if (command.wait() != static_cast<int>(Status::panic) && !failure.poll({})) {
        send(lab, api::Check{}).wait([&] { launch.check(); });
    }
    return command.wait();
} catch (...) {
    command.signal(SIGTERM);
    command.wait_for(2s);
    throw;
}

struct RunOptions {
    void add_to(CLI::App& command) {
        launch.add_to(command);
        add_value(command, "--scenario", scenario_file, "FILE",
                  "Faults, whose times count from the command's start");
        artifacts.add_to(command);
        launch.limit.add_to(command, "For the start and the command together");
    }

    Launch launch;
    std::optional<std::string> scenario_file;
    FailureArtifacts artifacts;
};

/// With no command in `arguments`, keeps the lab up until it is interrupted.
int run(RunOptions& options, const LabFolder& lab, const Arguments& arguments) {
    Launch& launch = options.launch;
    const Scenario scenario =
        options.scenario_file ? Scenario::load(*options.scenario_file) : Scenario{};
    launch.vet = [&](const fabric::Topology& topology) {
        const daemon::FabricPlan part = launch.plan.for_fabric(topology);
        scenario.check({topology, part.driven, part.manager_node});
    };
    launch.on_failure = [&] { options.artifacts.keep(lab, launch.plan.keeps_cores); };
    if (options.artifacts.has_folder()) { // a CI's own time limit comes as a signal
        launch.on_interrupt = launch.on_failure;
    }
    adopt_orphans();
    // Kills leftover processes on every way out, after the lab has stopped.
    const boost::scope::defer_guard sweep{[] { kill_descendants(); }};
    return launch.with_lab(lab, [&] {
        options.artifacts.start_captures(lab);
        if (!scenario.entries.empty()) {
            ask(lab, api::AddFaults{.scenario = scenario.entries, .seed = scenario.seed});
        }
        if (arguments.empty()) {
            return launch.stand_by(lab);
        }
        api::Pending failure{lab, api::Check{.follow = true}};
        Process command{arguments, {.environment = environment_for(lab)}};
        const int status = supervise(command, launch, lab, failure);
        if (status != 0) {
            launch.on_failure();
        }
        stop_lab(lab);
        if (status == 0) { // after a failure, "weft logs" still works
            lab.remove();
        }
        return status;
    });
}

} // namespace

void add_run(CLI::App& app, Invocation& invocation) {
    const auto options = std::make_shared<RunOptions>();
    CLI::App& command =
        add_lab_command(app, invocation, "run",
                        "Start a lab, run a command on the host, and stop the lab whatever happens",
                        [=, &invocation] {
                            const Arguments& arguments =
                                invocation.command("weft run -- weft exec node1 -- ibstat");
                            return run(*options, invocation.lab(), arguments);
                        });
    command.usage("Usage: weft run [OPTIONS] [topology] -- COMMAND...");
    options->add_to(command);
}

void add_part(CLI::App& app, Invocation& invocation) {
    const auto options = std::make_shared<RunOptions>();
    const auto place = std::make_shared<std::pair<uint32_t, uint32_t>>();
    CLI::App& command = add_lab_command(
        app, invocation, "part",
        "Run one rank's part of a lab; rank 0 also runs the command, if there is one",
        [=, &invocation] {
            const auto [rank, ranks] = *place;
            options->launch.ranks.emplace(rank, ranks);
            if (rank == 0) {
                return run(*options, invocation.lab(), invocation.trailing);
            }
            options->scenario_file.reset(); // rank 0 applies these to the whole lab
            options->artifacts = {};
            return run(*options, LabFolder{weft::format("{}.{}", invocation.lab_name, rank)}, {});
        });
    command.group("")->usage("Usage: mpirun -n N weft-rank [OPTIONS] [topology] [-- COMMAND...]");
    command.add_option("--rank", *place)->delimiter('/')->required()->group("");
    options->add_to(command);
}

} // namespace weft::cli
