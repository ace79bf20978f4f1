// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/launch.hpp"
#include "topology/capacity.hpp"
#include "topology/difference.hpp"
#include "topology/formats/write.hpp"

namespace weft::cli {
namespace {

struct TopologyOptions {
    std::string topology;
    std::string found; ///< for "diff", where `topology` is the plan
    lab::LabOptions given;
    bool csv = false;
    bool dot = false;
    bool slurm = false;
    bool ports = false;
    bool check = false;
};

void print_capacity(const fabric::Topology& topology) {
    if (const std::optional<double> ratio = oversubscription_of(topology)) {
        std::cout << weft::format("oversubscription: {:.3g}:1\n", *ratio);
    }
    if (const std::optional<fabric::Bisection> bisection = bisection_of(topology)) {
        std::cout << weft::format("bisection: {:.0f} Gb/s, which is {:.0f}% of full\n",
                                  bisection->bits_per_second / 1e9, 100 * bisection->share);
    }
}

int convert(const TopologyOptions& options, bool as_json) {
    if (options.topology.empty()) {
        refuse(R"(topology is required; see "weft topology --help")");
    }
    const lab::Source source = lab::Source::load(options.topology, options.given);
    (void)lab::Plan::from(options.topology, source, {}); // checks a lab file's options
    std::ranges::for_each(source.warnings, warn);
    const fabric::Topology& topology = source.topology;
    if (options.check) {
        std::cout << weft::format(
            "switches: {}, routers: {}, HCAs: {}, hosts: {}, cables: {}\n",
            std::ranges::count_if(topology.nodes(), &fabric::Topology::Node::is_switch),
            std::ranges::count_if(topology.nodes(), &fabric::Topology::Node::is_router),
            std::ranges::count_if(topology.nodes(), &fabric::Topology::Node::is_adapter),
            topology.hosts().size(), topology.cables().size());
        print_capacity(topology);
    } else if (as_json) {
        write_json(std::cout, topology);
    } else if (options.dot) {
        write_dot(std::cout, topology);
    } else if (options.csv) {
        write_csv(std::cout, topology);
    } else if (options.slurm) {
        write_slurm(std::cout, topology);
    } else {
        options.ports ? write_port_lines(std::cout, topology) : write_records(std::cout, topology);
    }
    return 0;
}

int compare_with_plan(const TopologyOptions& options, bool as_json) {
    const auto load = [&](const std::string& argument) {
        lab::Source source = lab::Source::load(argument, options.given, lab::Source::to_examine);
        std::ranges::for_each(source.warnings, warn);
        if (source.state != daemon::SavedState{}) {
            warn(printable(argument) + " is compared as it is cabled, with no fault and nothing "
                                       "pulled or stopped");
        }
        return std::move(source.topology);
    };
    const fabric::Topology plan = load(options.topology);
    const Json differences = api::encode(differences_between(plan, load(options.found)));
    as_json ? print_json({{"differences", differences}}) : print_findings(differences);
    return differences.empty() ? 0 : 1;
}

void add_topology_diff(CLI::App& parent, Invocation& invocation) {
    const auto options = std::make_shared<TopologyOptions>();
    CLI::App& command =
        add_command(parent, invocation, "diff",
                    "Name swapped hosts, wrong ports, missing cables and slow links; exits with 1 "
                    "if there are any",
                    [=, &invocation] { return compare_with_plan(*options, invocation.json); });
    add_operand(command, "plan", options->topology, "The topology as it should be")->required();
    add_operand(command, "found", options->found, "The topology as it is")->required();
    add_table_option(command, "node-name-map", options->given.node_name_map);
    add_json_flag(command, invocation);
}

} // namespace

void add_topology(CLI::App& app, Invocation& invocation) {
    const auto options = std::make_shared<TopologyOptions>();
    CLI::App& command = add_command(
        app, invocation, "topology", "Check a topology, and print it as ibnetdiscover would",
        [=, &invocation, &app] {
            return app.get_subcommand("topology")->got_subcommand("diff")
                       ? invocation.status
                       : convert(*options, invocation.json);
        });
    add_topology_diff(*command.require_subcommand(0, 1), invocation);
    add_operand(command, "topology", options->topology,
                R"(As for "weft up"; "-" is standard input)");
    add_table_option(command, "node-name-map", options->given.node_name_map);
    CLI::App& format = *command.add_option_group("Other formats")->require_option(0, 1);
    add_json_flag(format, invocation);
    format.add_flag("--csv", options->csv, "Print a row for each cable, for a spreadsheet");
    format.add_flag("--dot", options->dot, "Print a drawing for Graphviz");
    format.add_flag("--slurm", options->slurm, "Print a topology.conf for Slurm");
    format.add_flag("-p,--ports", options->ports,
                    R"(Print a line for each port, as "ibnetdiscover -p")");
    format.add_flag("--check", options->check,
                    "Print only how much there is, and how much it can carry");
}

} // namespace weft::cli
