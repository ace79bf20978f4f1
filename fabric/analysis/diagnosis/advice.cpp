// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What to do about each kind of finding, with the commands of infiniband-diags and OpenSM.
#include "base/parse.hpp"
#include "diagnosis/examination.hpp"

#include <boost/algorithm/string/replace.hpp>

namespace weft::telemetry {
namespace {

/// In a command, PORT is the LID and the number of the finding's port, and PEER those of the far
/// end of its cable. OWN is the first LID alone, and FROM and TO are those of the related ports.
/// Nothing but numbers goes into a command.
struct Advice {
    std::string_view kind;
    std::string_view text;
    std::string_view commands; ///< with ";" between them
};

constexpr auto all_advice = std::to_array<Advice>({
    {"link-down", "see whether the port is disabled, then reseat the cable or replace it",
     "ibportstate PORT query;iblinkinfo --down"},
    {"flapping", "disable the port, so that the routes keep off it, and replace the cable",
     "perfquery PORT;ibportstate PORT disable"},
    {"degraded", "train the link again, and replace the cable if it is no faster",
     "ibportstate PORT query;ibportstate PORT reset"},
    {"slow-cable",
     "compare RoundTrip, in units of 4 ns, with another link's, and replace the cable",
     "smpquery portinfo PORT;smpquery portinfo PEER"},
    {"link-inactive", "read the subnet manager's log for why", "ibportstate PORT query;sminfo"},
    {"switch-down", "check the switch's power", "ibswitches;iblinkinfo --down"},
    {"bit-errors",
     "clean or replace the cable, clear both ends' counters, and see whether they grow",
     "perfquery -R PORT;perfquery -R PEER;ibqueryerrors --data"},
    {"packet-loss", "replace the cable, and then try another port",
     "perfquery --rcverr PORT;perfquery -R PORT"},
    {"error-history", "clear both ends' counters, and replace the cable if they grow again",
     "perfquery -R PORT;perfquery -R PEER;ibqueryerrors --details"},
    {"duplicate-lid", "restart the HCA, so that the subnet manager gives it a LID of its own",
     "ibnetdiscover -p;saquery NodeRecord OWN"},
    {"duplicate-guid", "disable its port at the switch, and have the HCA given a GUID of its own",
     "iblinkinfo -l;ibportstate PEER disable"},
    {"miscabled", "move the cable, and look again", "iblinkinfo -l"},
    {"missing-manager", "start OpenSM", "sminfo;opensm -B"},
    {"doubled-manager", "stop one, or give the standby a lower sm_priority", "sminfo;saquery -s"},
    {"routing-fallback", "mend what OpenSM's log complains of, or choose an engine that fits",
     "ibnetdiscover"},
    {"partition-mismatch", "compare the two tables with partitions.conf",
     "smpquery pkeys PORT;smpquery pkeys PEER"},
    {"unknown-member", "put a port's GUID there, and send OpenSM a SIGHUP", "ibnetdiscover -p"},
    {"credit-loop", "choose a routing engine that avoids loops, such as updn, dfsssp or torus-2QoS",
     "ibroute OWN"},
    {"unreachable", "mend any finding above this one first, and then follow the route",
     "ibtracert FROM TO;iblinkinfo --down"},
    {"black-hole", "compare what one end sends with what the other receives, and disable the link",
     "perfquery -x PEER;perfquery -x PORT"},
    {"starved-lane", "give the lane a weight in qos_vlarb_low",
     "smpquery vlarb PORT;smpquery sl2vl PORT"},
    {"unweighted-lane", "give each lane a weight in qos_vlarb_low, or map no SL to it in qos_sl2vl",
     "smpquery vlarb PORT;smpquery sl2vl PORT"},
    {"discards", "see which counter grows, and check the port's MTU and lanes",
     "perfquery --xmtdisc PORT;smpquery portinfo PORT"},
    {"congestion", "find the job that sends there, or the host that is slow to receive",
     "perfquery -x PORT;perfquery -x PEER"},
});

class Addresses {
  public:
    explicit Addresses(const Examination& examination) : examination_(examination) {
        const Reading& now = examination.now;
        for (const PortReading& port : now.ports) {
            ports_.try_emplace(now.name_of(port.end), &port);
            ports_.try_emplace(now.name_of(port.end.node), &port);
        }
    }

    /// Nothing if a port that the command needs has no LID.
    [[nodiscard]] std::optional<std::string> fill_in(std::string command,
                                                     const Finding& finding) const {
        const PortReading* own = find(finding.place);
        const bool is_pair =
            finding.related.size() == 2 && finding.message.starts_with("the routes");
        for (const auto& [word, port] :
             {std::pair<std::string_view, const PortReading*>{"PORT", own},
              {"PEER", own != nullptr ? &examination_.peer_of(*own) : nullptr},
              {"OWN", own},
              {"FROM", is_pair ? find(finding.related[0]) : nullptr},
              {"TO", is_pair ? find(finding.related[1]) : nullptr}}) {
            if (command.find(word) == std::string::npos) {
                continue;
            }
            if (port == nullptr || port->lid == Lid::none) {
                return std::nullopt;
            }
            boost::replace_all(command, word,
                               word.starts_with('P')
                                   ? weft::format("{} {}", raw(port->lid), port->end.port)
                                   : std::to_string(raw(port->lid)));
        }
        return command;
    }

  private:
    [[nodiscard]] const PortReading* find(const std::string& name) const {
        const auto found = ports_.find(name);
        return found == ports_.end() ? nullptr : found->second;
    }

    const Examination& examination_;
    std::unordered_map<std::string, const PortReading*> ports_;
};

} // namespace

void advise(Examination& examination) {
    if (examination.findings.empty()) {
        return;
    }
    const Addresses addresses{examination};
    for (Finding& finding : examination.findings) {
        const Advice& advice = all_advice.at(
            std::ranges::find(all_advice, finding.kind, &Advice::kind) - all_advice.begin());
        finding.advice = advice.text;
        for (const std::string& command : split(advice.commands, ";")) {
            if (const std::optional<std::string> whole = addresses.fill_in(command, finding)) {
                finding.commands.push_back(*whole);
            }
        }
        if (finding.commands.empty()) {
            finding.commands.emplace_back("iblinkinfo -l"); // which needs no LIDs
        }
    }
}

} // namespace weft::telemetry
