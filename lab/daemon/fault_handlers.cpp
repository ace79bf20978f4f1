// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Adding, listing and clearing faults.
#include "daemon/daemon.hpp"
#include "faults/drill.hpp"

namespace weft::daemon {
namespace {

/// Describes the faults with these IDs, or all faults if `ids` is nullopt.
api::Faults describe_faults(const faults::Faults& faults,
                            const std::optional<std::vector<unsigned>>& ids, bool reveals = false) {
    const std::vector<unsigned> numbers = ids ? *ids : faults.numbers();
    api::Faults list;
    for (const auto [state, hits, time_left] : faults.status_of(numbers)) {
        const faults::Injection& each = faults.find(numbers[list.faults.size()]);
        if (each.fault.is_hidden && !reveals) {
            list.faults.push_back({each.number, "hidden", "hidden", api::FaultState::active});
            continue;
        }
        list.faults.push_back({each.number, std::string{name_of(each.fault.kind)}, each.fault.text,
                               api::FaultState{raw(state)}, hits});
    }
    return list;
}

faults::Fault read_one_fault(const Daemon& daemon, const api::Texts& words) {
    return read_fault(words, faults::Setting{daemon.topology(), daemon.plan.driven,
                                             daemon.plan.manager_node, daemon.plan.runs_hosts});
}

api::Faults add_faults(Daemon& daemon, const api::AddFaults& request) {
    if (request.fault.has_value() == request.scenario.has_value()) {
        refuse(R"(give either a fault, such as "loss switch1:1 rate=1%", or a scenario)");
    }
    const api::Texts words = request.fault.value_or(api::Texts{});
    std::vector<faults::Fault> wanted =
        request.scenario ? read_faults(daemon, *request.scenario)
                         : std::vector{read_one_fault(
                               daemon, words.size() == 1 ? split(words.front(), " ") : words)};
    for (faults::Fault& fault : wanted) {
        fault.is_hidden = request.hidden;
    }
    return describe_faults(daemon.faults, daemon.faults.add(wanted, request.seed));
}

api::Faults get_faults(Daemon& daemon, const api::GetFaults& request) {
    return describe_faults(daemon.faults, request.id);
}

api::Faults clear_faults(Daemon& daemon, const api::ClearFaults& request) {
    api::Faults cleared = describe_faults(daemon.faults, request.id, true);
    daemon.faults.clear(request.id ? *request.id : daemon.faults.numbers());
    for (api::FaultStatus& each : cleared.faults) {
        each.state = api::FaultState::over;
    }
    return cleared;
}

/// A fault that is found is repaired, and its cables' counters are cleared, as a technician would.
api::Marks answer_drill(Daemon& daemon, const api::AnswerDrill& request) {
    std::map<unsigned, const faults::Fault*> hidden;
    for (const auto& [number, injection] : daemon.faults.all()) {
        if (injection.fault.is_hidden) {
            hidden[number] = &injection.fault;
        }
    }
    if (hidden.empty()) {
        refuse(R"(no fault is hidden; "weft fault add random --hidden" starts a drill)");
    }
    api::Marks result;
    std::set<unsigned> found;
    std::vector<PortId> cables;
    for (const std::string& place : request.places) {
        const size_t marked = result.marks.size();
        for (const auto& [number, fault] : hidden) {
            if (is_placed_by(*fault, daemon.topology(), place)) {
                result.marks.push_back({place, fault->text});
                found.insert(number);
                if (fault->kind != faults::Kind::dead_manager) {
                    cables.insert(cables.end(), fault->ports.begin(), fault->ports.end());
                }
            }
        }
        if (result.marks.size() == marked) {
            result.marks.push_back({place});
        }
    }
    result.still_hidden = hidden.size() - found.size();
    daemon.faults.clear({found.begin(), found.end()});
    clear_counters_at(daemon, cables);
    return result;
}

} // namespace

std::vector<faults::Fault> read_faults(const Daemon& daemon,
                                       const std::vector<api::ScenarioEntry>& entries) {
    std::vector<faults::Fault> all;
    for (const auto& [fault, place] : entries) {
        try {
            all.push_back(read_one_fault(daemon, split(fault, " \t\n")));
        } catch (const std::invalid_argument& mistake) {
            refuse("{}{}", place.value_or(""), mistake.what());
        }
    }
    return all;
}

void add_fault_handlers(Daemon& daemon) {
    daemon.publish(get_faults);
    daemon.add(get_faults);
    daemon.add(add_faults);
    daemon.add(answer_drill);
    daemon.add(clear_faults);
}

} // namespace weft::daemon
