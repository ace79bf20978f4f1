// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Any text, as a generator, a real fabric's file, a lab file, a sweep or a file of routes. It is
// read, or refused with a message. A fabric that is read can be written, and reads back the same.
#include "config/lab_file.hpp"
#include "diagnosis/saved_sweep.hpp"
#include "input.hpp"
#include "routes/analysis.hpp"
#include "routes/files.hpp"
#include "support/network.hpp"
#include "telemetry/readers.hpp"
#include "topology/difference.hpp"
#include "topology/formats/read.hpp"
#include "topology/formats/write.hpp"
#include "topology/generators.hpp"
#include "topology/islands.hpp"

#include <regex>

namespace weft::fuzz {
namespace {

using fabric::Topology;

Topology read_text(const std::string& text) {
    return fabric::read_topology("input", text,
                                 [&](const std::string&) { return text.substr(text.size() / 2); })
        .topology;
}

void check_topology(const Topology& topology) {
    std::ostringstream others;
    write_json(others, topology);
    write_dot(others, topology);
    write_slurm(others, topology);
    write_csv(others, topology);
    insist(differences_between(topology, topology).empty(), "a fabric differs from itself");
    diagnose(telemetry::read_saved_sweeps(topology, {}));
    write_port_lines(others, topology);
    fabric::describe_islands(topology, find_islands(topology));
    std::ostringstream records;
    write_records(records, topology);
    try {
        const Topology again = read_text(records.str());
        insist(again.nodes().size() == topology.nodes().size() &&
                   again.cables().size() == topology.cables().size(),
               "a fabric reads back as another");
    } catch (const std::invalid_argument& refusal) {
        insist(false, refusal.what());
    }
    differences_between(fabric::generate("star:2"), topology);
}

void check_routes(const std::string& text) {
    static const fabric::Routes present = [] {
        test::Network network{"spine-leaf:2,leaves=2,spines=1,links=1"};
        return fabric::Routes{telemetry::read_routes(network.fabric)};
    }();
    std::istringstream in{text};
    const fabric::Routes routes = fabric::read_routes("input", in, [] { return present; });
    assess(routes);
    compare(present, routes);
}

} // namespace

void fuzz(Input& input) try {
    const std::string text = input.ConsumeRemainingBytesAsString();
    if (fabric::names_generator(text)) {
        // A large fabric is no mistake, but takes a second to make.
        static const std::regex large{R"(\d{2}|[x=][3-9].*[x=][3-9].*[x=][3-9])"};
        if (text.size() < 100 && !std::regex_search(text, large)) {
            check_topology(fabric::generate(text));
        }
    } else if (lab::is_lab_file("input", text)) {
        check_topology(
            lab::read_lab_file("input", text, "/", [](const std::string&, const std::string&) {
                return lab::Source{fabric::generate("star:2")};
            }).topology);
    } else if (text.starts_with('{') || text.starts_with("Unicast")) {
        check_routes(text);
    } else if (text.starts_with("Errors") || text.starts_with("# Port")) {
        const std::array<telemetry::SavedSweep, 2> sweeps{
            {{"first", text.substr(0, text.size() / 2)}, {"second", text}}};
        diagnose(read_saved_sweeps(fabric::generate("star:2"), sweeps));
    } else {
        check_topology(read_text(text));
    }
} catch (const std::invalid_argument& refusal) {
    insist(*refusal.what() != 0, "a refusal names no cause");
}

} // namespace weft::fuzz
