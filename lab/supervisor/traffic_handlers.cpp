// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Traffic among hosts that have no VM: live or traced.
#include "hosts/patterns.hpp"
#include "supervisor/operations.hpp"
#include "supervisor/participants.hpp"

#include <boost/scope/defer.hpp>

namespace weft::lab {
namespace {

using namespace std::chrono_literals;

Task<api::Outcome> wait_for_traffic(Call& call, api::WaitForTraffic request) {
    while (co_await call.lab.fabric.ask(daemon::CountRunningFlows{request.job}) != 0) {
        co_await sleep_for(20ms);
    }
    co_return call.outcome();
}

Task<api::TracedMessage> trace_message(Call& call, api::Trace request) {
    FabricLink& fabric = call.lab.fabric;
    if (request.send) {
        parse_size(*request.send, "send", 1 << 20);
    }
    co_await uninterrupted(); // until the trace and the job have someone to end them
    daemon::StartTrace start{request};
    const daemon::TraceStarted trace = co_await fabric.ask(std::move(start));
    std::optional<unsigned> job;
    const boost::scope::defer_guard clear_up{[&] {
        fabric.tell(daemon::ReportTrace{trace.id, true});
        if (job) {
            fabric.tell(api::StopTraffic{job});
        }
    }};
    if (request.send) {
        const api::StartTraffic message{"pairs",      api::Texts{trace.from, trace.to},
                                        request.send, request.send,
                                        {},           raw(trace.pkey)};
        job = (co_await start_traffic(call, message)).job;
    }
    co_await asio::this_coro::reset_cancellation_state();
    for (;;) {
        co_await sleep_for(20ms);
        if (auto message = co_await fabric.ask(daemon::ReportTrace{trace.id})) {
            co_return std::move(*message);
        }
    }
}

} // namespace

Task<api::Job> start_traffic(Call& call, api::StartTraffic request) {
    daemon::ChooseHcas choice{request.pattern, request.nodes.value_or(api::Texts{})};
    // An incast that names only its receiver has all other HCAs as senders.
    choice.least_named = request.pattern == "incast" ? 2 : 1;
    const Participants chosen = co_await Participants::choose(call, std::move(choice));
    const size_t count = chosen.hcas.size();
    hosts::Peers peers =
        hosts::peers_in(hosts::make_pairs(request.pattern, count, request.seed), count);
    Participants::Sls sls =
        co_await chosen.find_sls(call.lab, request.sl, std::move(peers), PKey{request.pkey});
    daemon::StartFlows start{request, chosen.indexes(), std::move(sls.of_paths)};
    const api::Job job = co_await call.lab.fabric.ask(std::move(start));
    if (!sls.are_known) {
        call.warn("no subnet manager tells some paths' service levels, so their flows use SL 0");
    }
    co_return job;
}

void add_traffic_handlers(Router& router) {
    router.add(start_traffic);
    router.add(wait_for_traffic);
    router.add(trace_message);
}

} // namespace weft::lab
