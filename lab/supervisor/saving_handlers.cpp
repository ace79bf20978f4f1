// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Saves a lab as it stands, and brings that state about again in a lab that has just started.
#include "config/saved_lab.hpp"
#include "supervisor/operations.hpp"
#include "supervisor/readiness.hpp"
#include "supervisor/readings.hpp"
#include "telemetry/counter_names.hpp"
#include "topology/parse.hpp"

#include <boost/algorithm/string/join.hpp>

namespace weft::lab {
namespace {

using daemon::SavedState;
using telemetry::PortReading;
using namespace std::chrono_literals;

constexpr uint8_t no_route = 255;

/// Defaults depend on the fabric's size, so what they came to is saved in their place.
Task<LabOptions> options_in_use(Call& call) {
    const Plan& plan = call.lab.plan;
    LabOptions options;
    for (const auto& [name, option] : options.all()) {
        option->values = plan.options.contains(name) ? plan.options.at(name) : Arguments{};
    }
    for (Option* option : {&options.sm_config, &options.node_name_map, &options.accel, &options.vm,
                           &options.native, &options.adaptive_routing}) {
        option->values.clear();
    }
    for (const fabric::Host& host : plan.hosts) {
        (host.is_native() ? options.native : options.vm).values.push_back(host.name);
    }
    if (options.vm.values.empty()) {
        options.vm.values.emplace_back("none");
    }
    if (options.sm.values.empty() && plan.manager.kind != ManagerPlan::none) {
        options.sm.values.push_back(plan.manager.guest.empty() ? "native" : plan.manager.guest);
    }
    const api::AdaptiveRouting routing = co_await call.lab.fabric.ask(api::SetAdaptiveRouting{});
    for (const unsigned sl : routing.service_levels) {
        options.adaptive_routing.values.push_back(std::to_string(sl));
    }
    for (const auto& [name, option] : options.all()) {
        const auto is_path = [](const std::string& value) {
            return value.find('/') != std::string::npos;
        };
        if (option->in_lab_file != nullptr && option->in_lab_file != checked_host &&
            std::ranges::any_of(option->values, is_path)) {
            call.warn(weft::format("the file names {} for --{}, and does not hold it",
                                   printable(boost::join(option->values, " and ")), name));
        }
    }
    co_return options;
}

/// An HCA that the lab does not drive has its power from whoever does.
void note_power(Supervisor& lab, const std::vector<uint32_t>& powerless, Source& source) {
    for (const Machine& machine : lab.machines) {
        if (machine.is_stopped()) {
            source.state.stopped.push_back(machine.name());
        }
    }
    for (const uint32_t index : powerless) {
        const fabric::Topology::Node& node = source.topology.nodes()[index];
        const Machine* machine = lab.machine_of(node.name);
        if (machine != nullptr && machine->answers()) {
            source.state.unplugged.push_back(source.topology.name_of(index));
        } else if (std::ranges::count(lab.plan.hosts, node.name, &fabric::Host::name) == 0 &&
                   !node.physical_function) {
            source.state.stopped.push_back(source.topology.name_of(index));
        }
    }
    for (const OpenSm& manager : lab.managers) {
        if (manager.state() == api::ManagerState::stopped && !manager.has_fault()) {
            source.state.stopped_sms.push_back(manager.plan.node_name);
        }
    }
}

bool has_lost_packets(const PortReading& port) {
    return telemetry::Shortfall::at(port).is_lost(port);
}

bool tells_of_trouble(const PortReading& port) {
    return has_lost_packets(port) ||
           std::ranges::any_of(telemetry::error_counters,
                               [&](link::Counter each) { return port.counters.*each != 0; });
}

/// Counters are saved at both ends of each cable that has had trouble. What is in flight counts as
/// received, since it will not be in the new lab.
void note_ports(const telemetry::Reading& reading, SavedState& state) {
    for (const PortReading& port : reading.ports) {
        const PortReading* peer = reading.find(port.peer);
        if (port.end < port.peer && port.is_up() && port.state != link::PortState::active) {
            state.untrained.push_back(reading.name_of(port.end));
        }
        if (peer == nullptr || (!tells_of_trouble(port) && !tells_of_trouble(*peer))) {
            continue;
        }
        link::Counters counters = port.counters;
        if (!has_lost_packets(*peer)) {
            counters.receive_packets = peer->counters.transmit_packets;
            counters.receive_words = peer->counters.transmit_words;
        }
        std::string& words = state.counters.emplace_back(reading.name_of(port.end));
        for (const telemetry::PortCounter& each : telemetry::port_counters) {
            if (counters.*each.counter != 0 || each.counter == &link::Counters::symbol_errors) {
                words += weft::format(" {}={}", each.name, counters.*each.counter);
            }
        }
    }
}

/// The table without the unrouted LIDs at its end.
std::string table_of(const fabric::Routes::Node& node) {
    const std::string table{node.table.begin(), node.table.end()};
    return table.substr(0, table.find_last_not_of(static_cast<char>(no_route)) + 1);
}

Task<std::string> get_lab_file(Call& call, api::GetLabFile /*request*/) {
    Supervisor& lab = call.lab;
    daemon::Standing standing = co_await lab.fabric.ask(daemon::ReadStanding{});
    Source source{.topology = {std::move(standing.cabling.nodes), standing.cabling.cables}};
    source.state = std::move(standing.state);
    source.options = co_await options_in_use(call);
    note_power(lab, standing.powerless, source);
    if (!lab.plan.manager.config.empty()) {
        source.sm_files = applied_manager_files(lab.folder);
    }
    telemetry::Reading reading = co_await read_fabric(lab);
    fabric::Routes routes = co_await read_routes(lab);
    auto write = [source = std::move(source), reading = std::move(reading),
                  routes = std::move(routes)]() mutable {
        note_ports(reading, source.state);
        for (const fabric::Routes::Node& node : routes.nodes) {
            if (const std::string table = table_of(node); !table.empty()) {
                source.state.routes.push_back(node.name + ' ' + squeeze(table));
            }
        }
        if (SavedState& state = source.state; !state.hidden_faults.empty()) {
            // The ports that have had trouble would give a drill away too.
            for (SavedState::List* list :
                 {&state.hidden_faults, &state.counters, &state.untrained}) {
                std::ranges::transform(*list, list->begin(), squeeze);
            }
        }
        return write_saved_lab(std::move(source));
    };
    co_return co_await lab.loop.offload(std::move(write));
}

api::StartTraffic traffic_of(const std::string& text) {
    const api::Texts words = split(text, " ");
    const auto names = std::find_if(words.begin() + 1, words.end(), [](const std::string& word) {
        return word.find('=') == std::string::npos;
    });
    fabric::Options options{std::span{words.begin() + 1, names}};
    api::StartTraffic job{.pattern = words.front(), .message_size = options.take("message-size")};
    if (names != words.end()) {
        job.nodes.emplace(names, words.end());
    }
    if (const api::Text sl = options.take("sl")) {
        job.sl = parse_whole(*sl, "sl", 0, fabric::sl_count - 1);
    }
    job.pkey = parse_whole(options.take("pkey").value_or("0x7fff"), "pkey", 1, UINT16_MAX);
    job.seed = parse_whole(options.take("seed").value_or("1"), "seed", 0, UINT32_MAX);
    options.finish();
    return job;
}

/// A simulation has no use for what happens in real time.
bool suits(Purpose purpose, const std::string& fault) {
    const api::Texts words = split(fault, " ");
    const auto is_kind = std::bind_front(same_letters, words.front());
    return purpose != Purpose::simulation ||
           ((is_kind("link-down") || is_kind("degrade") || is_kind("dead-switch")) &&
            std::ranges::all_of(words, [](const std::string& word) {
                return word.find('=') == std::string::npos || word.starts_with("speed=") ||
                       word.starts_with("width=");
            }));
}

enum class Turn : uint8_t {
    first,
    once_running, ///< OpenSM may not get through its first sweep with the fault there
    last,         ///< the fault keeps OpenSM from ever finishing its work
};

Turn turn_of(const std::string& fault) {
    const auto is_kind = std::bind_front(same_letters, fault.substr(0, fault.find(' ')));
    if (is_kind("dead-sm") || is_kind("duplicate-guid") || is_kind("flap")) {
        return Turn::last;
    }
    return is_kind("duplicate-lid") ? Turn::once_running : Turn::first;
}

Task<> restore_faults(Call& call, Turn turn) {
    const SavedState& state = call.lab.plan.state;
    for (const SavedState::List* list : {&state.faults, &state.hidden_faults}) {
        api::AddFaults request{.hidden = list == &state.hidden_faults};
        request.scenario.emplace();
        for (const std::string& entry : *list) {
            const std::string fault = request.hidden ? unsqueeze(entry) : entry;
            if (turn_of(fault) != turn) {
                continue;
            }
            if (suits(call.lab.plan.purpose, fault)) {
                request.scenario->push_back({fault, "a fault of the lab file's: "});
            } else {
                call.warn(
                    weft::format("a simulation leaves out the fault {}; give it by --scenario",
                                 request.hidden ? "that is hidden" : quote(fault)));
            }
        }
        co_await call.lab.fabric.ask(std::move(request));
    }
    co_await call.lab.settle();
}

/// A dump of the saved tables for OpenSM, or nothing if the switches in its reach have them.
Task<std::string> dump_unless_routed(Supervisor& lab) {
    std::set<uint32_t> in_reach;
    for (const daemon::Subnet& subnet : co_await lab.fabric.ask(daemon::GetSubnets{})) {
        for (const fabric::PortId member : subnet.members) {
            in_reach.insert(member.node);
        }
    }
    fabric::Routes routes = co_await read_routes(lab);
    auto write = [saved = lab.plan.state.routes, in_reach, routes = std::move(routes)] {
        std::map<std::string, std::string> squeezed;
        for (const std::string& entry : saved) {
            const api::Texts words = split(entry, " ");
            squeezed[words.front()] = words.back();
        }
        std::vector<std::pair<const fabric::Routes::Node*, std::string>> tables;
        for (const uint32_t index : in_reach) {
            if (const fabric::Routes::Node& node = routes.nodes[index];
                squeezed.contains(node.name)) {
                tables.emplace_back(&node, unsqueeze(squeezed[node.name]));
            }
        }
        std::string dump;
        if (std::ranges::all_of(
                tables, [](const auto& each) { return table_of(*each.first) == each.second; })) {
            return dump;
        }
        for (const auto& [node, table] : tables) {
            dump += weft::format("Unicast lids [0-{}] of switch Lid {} guid {} ('{}'):\n",
                                 table.size(), raw(node->ports[0].address.lid),
                                 fabric::to_string(node->guid), node->name);
            for (unsigned lid = 0; const uint8_t port : table) {
                dump += port == no_route ? "" : weft::format("{:#06x} {:03}\n", lid, port);
                ++lid;
            }
        }
        return dump;
    };
    co_return co_await lab.loop.offload(std::move(write));
}

/// OpenSM's routes depend on the order of all that has happened, so it may have to be given them.
Task<> restore_routes(Call& call) {
    co_await wait_for_routes(call, 30s);
    std::string dump = co_await dump_unless_routed(call.lab);
    const bool needs_tables = !dump.empty();
    if (needs_tables) {
        co_await hold_tables(call, std::move(dump));
    }
    co_await restore_faults(call, Turn::once_running);
    co_await wait_for_routes(call, 30s);
    if (needs_tables) {
        co_await release_tables(call);
        co_await wait_for_routes(call, 30s);
        if (!(co_await dump_unless_routed(call.lab)).empty()) {
            call.warn("OpenSM's routes are not quite those that were saved");
        }
    }
}

} // namespace

/// Of the ranks of a split lab, the one with the main OpenSM does it for all.
Task<> restore_state(Call& call) {
    Supervisor& lab = call.lab;
    const SavedState& state = lab.plan.state;
    const uint32_t manager = lab.plan.manager.node;
    if (state == SavedState{} ||
        (manager < lab.plan.rank_of.size() && lab.plan.rank_of[manager] != lab.plan.rank)) {
        co_return;
    }
    for (const std::string& job : state.traffic) {
        if (lab.plan.purpose != Purpose::simulation) {
            co_await start_traffic(call, traffic_of(job));
        }
    }
    daemon::RestoreLinks first{{.pulled = state.pulled, .disabled = state.disabled}};
    co_await lab.fabric.ask(std::move(first));
    api::UnplugHcas unplug{state.unplugged};
    co_await unplug_hcas(call, std::move(unplug));
    api::StopNodes stop{state.stopped};
    co_await stop_nodes(call, std::move(stop));
    co_await restore_faults(call, Turn::first);
    if (lab.plan.is_managed) {
        co_await restore_routes(call);
    } else {
        co_await restore_faults(call, Turn::once_running);
    }

    for (OpenSm& each : lab.managers) {
        each.set_wanted(std::ranges::count(state.stopped_sms, each.plan.node_name) == 0);
    }
    co_await restore_faults(call, Turn::last);
    daemon::RestoreLinks last{{.untrained = state.untrained, .counters = state.counters}};
    co_await lab.fabric.ask(std::move(last));
    call.say("the lab stands as its file says");
}

void add_saving_handlers(Router& router) { router.add(get_lab_file); }

} // namespace weft::lab
