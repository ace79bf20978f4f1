// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The state that the fabric's request handlers work on, and the dispatch of requests. A handler is
// a function of the Daemon and its request. It runs between turns.
//
// In a lab that is split over ranks, a request to any rank goes to all of them as news, and each
// runs its handler in lockstep; see network/ranks.hpp. A handler waits for nothing but that.
#pragma once

#include "api/openapi.hpp"
#include "daemon/captures.hpp"
#include "daemon/protocol.hpp"
#include "hosts/traffic.hpp"
#include "native/hosts.hpp"
#include "simulator/simulator.hpp"
#include "telemetry/message_trace.hpp"
#include "telemetry/timeline.hpp"

namespace weft::daemon {

class Daemon {
  public:
    /// `send` gets the replies and the events. The constructor sends Hello at once.
    Daemon(posix::Reactor& loop, fabric::Fabric& whole, native::Hosts& hosts, FabricPlan given,
           std::function<void(const Message&)> send);

    void answer(Message request, posix::Fd attached);
    /// Fails the requests that wait for ranks that have gone.
    void give_up_on_ranks();

    /// Which ranks run a handler.
    enum Scope : uint8_t { all_ranks, own_rank };

    /// Registers a handler for a request that the supervisor itself makes.
    template <class Request, class Reply>
    void add(Reply (*handler)(Daemon&, const Request&), Scope scope = all_ranks) {
        handlers_[name_of_type<Request>()] = {scope, [this, handler](std::string body) {
                                                  return pack<typename Request::Reply>(handler(
                                                      *this, unpack<Request>(std::move(body))));
                                              }};
    }

    /// Registers a handler for an API operation that the supervisor forwards unchanged.
    template <class Request, class Reply>
    void publish(Reply (*handler)(Daemon&, const Request&), Scope scope = all_ranks) {
        openapi_->add_operation<Request>();
        handlers_[weft::format("{} {}", Request::route.method, Request::route.path)] = {
            scope, [this, handler](std::string body) {
                const auto request = api::decode<Request>(unpack<api::Parameters>(std::move(body)));
                return api::to_body<typename Request::Reply>(handler(*this, request));
            }};
    }

    [[nodiscard]] const fabric::Topology& topology() const { return fabric.topology(); }
    /// The rank that the request came to.
    [[nodiscard]] uint32_t origin() const { return origin_; }
    /// The socket that came with the request, which only that rank has. Throws if none did.
    posix::Fd take_socket();
    posix::Fd take_file() { return std::move(attachment_); }
    /// The index just past the page of nodes that starts at `first`; nullopt for the last page.
    [[nodiscard]] std::optional<uint32_t> end_of_page(uint32_t first) const;
    void report_unshared_memory(uint32_t adapter);

    posix::Reactor& reactor;
    fabric::Fabric& fabric;
    native::Hosts& natives;
    const FabricPlan plan; ///< without its nodes and cables

  private:
    struct Handler {
        Scope scope{};
        std::function<std::string(std::string)> run;
    };
    struct Forwarded {
        uint32_t origin = 0;
        Message request;
        bool has_socket = false;
    };

    void run(Forwarded forwarded, posix::Fd attached);
    void run_forwarded();
    template <class Event> void push(const Event& event) {
        send_({0, name_of_type<Event>(), pack(event)});
    }
    void report(const telemetry::Timeline::Event& event);
    void report(const faults::Injection& injection, faults::Injection::State state);

    std::function<void(const Message&)> send_;
    std::map<std::string, Handler> handlers_;
    std::unique_ptr<api::OpenApi> openapi_ = std::make_unique<api::OpenApi>();
    // Of the request that is being handled.
    uint32_t origin_ = 0;
    posix::Fd attachment_;
    bool has_socket_ = false;

    std::map<uint64_t, posix::Fd> awaited_; ///< this rank's requests that have gone to all, by ID
    std::deque<Forwarded> forwarded_;
    fabric::Subscription requests_;

  public:
    std::optional<telemetry::Timeline> timeline; ///< until a simulation starts
    std::map<unsigned, telemetry::MessageTrace> traces;
    unsigned last_trace = 0;
    hosts::Traffic traffic{fabric};
    std::map<unsigned, std::string> endless_jobs; ///< as SavedState::traffic has them
    faults::Faults faults{
        fabric, [this](const faults::Injection& each, auto state) { report(each, state); }};
    std::optional<simulator::Outages> outages;
    /// Once a simulation has started, the fabric never runs in real time again.
    std::optional<simulator::Simulator> simulator;
    std::optional<PortId> last_unready;
    GetFallbacks::Reply fallbacks;
    std::optional<RankLink> ranks;
    Captures captures{reactor, fabric};
};

// Each is defined in the file that it is named after, such as capture_handlers.cpp.
void add_capture_handlers(Daemon& daemon);
void add_change_handlers(Daemon& daemon);
void add_fault_handlers(Daemon& daemon);
void add_native_handlers(Daemon& daemon);
void add_node_handlers(Daemon& daemon);
void add_route_handlers(Daemon& daemon);
void add_saving_handlers(Daemon& daemon);
void add_simulation_handlers(Daemon& daemon);
void add_subnet_handlers(Daemon& daemon);
void add_traffic_handlers(Daemon& daemon);

/// In change_handlers.cpp. Both ends of each cable are cleared.
void clear_counters_at(Daemon& daemon, const std::vector<PortId>& cables);

/// In fault_handlers.cpp.
std::vector<faults::Fault> read_faults(const Daemon& daemon,
                                       const std::vector<api::ScenarioEntry>& entries);

} // namespace weft::daemon
