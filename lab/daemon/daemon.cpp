// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "daemon/daemon.hpp"

#include <sys/stat.h>

namespace weft::daemon {

Daemon::Daemon(posix::Reactor& loop, fabric::Fabric& whole, native::Hosts& hosts, FabricPlan given,
               std::function<void(const Message&)> send)
    : reactor(loop), fabric(whole), natives(hosts), plan(std::move(given)), send_(std::move(send)),
      requests_(fabric.shards().listen<std::string>(
          [this](const std::string& text) { forwarded_.push_back(unpack<Forwarded>(text)); })),
      timeline(std::in_place, fabric,
               [this](const telemetry::Timeline::Event& event) { report(event); }) {
    for (const auto add_handlers :
         {add_capture_handlers, add_change_handlers, add_fault_handlers, add_native_handlers,
          add_node_handlers, add_route_handlers, add_saving_handlers, add_simulation_handlers,
          add_subnet_handlers, add_traffic_handlers}) {
        add_handlers(*this);
    }
    fabric.shards().after_news = [this] { run_forwarded(); };
    push(Hello{std::exchange(openapi_, {})->text()});
}

void Daemon::answer(Message request, posix::Fd attached) {
    struct stat status{};
    const bool is_socket = fstat(attached.get(), &status) == 0 && S_ISSOCK(status.st_mode);
    Forwarded forwarded{plan.rank, std::move(request), is_socket};
    if (plan.ranks == 1 || handlers_.at(forwarded.request.name).scope == own_rank) {
        run(std::move(forwarded), std::move(attached));
        return;
    }
    awaited_[forwarded.request.id] = std::move(attached);
    fabric.announce(0, pack(forwarded));
}

void Daemon::run_forwarded() {
    while (!forwarded_.empty()) {
        Forwarded next = std::move(forwarded_.front());
        forwarded_.pop_front();
        auto own = next.origin == plan.rank ? awaited_.extract(next.request.id)
                                            : decltype(awaited_)::node_type{};
        run(std::move(next), own ? std::move(own.mapped()) : posix::Fd{});
    }
}

void Daemon::give_up_on_ranks() {
    for (const auto& [id, attached] : std::exchange(awaited_, {})) {
        send_({id, {}, RankLink::Gone{}.what(), Status::lab});
    }
}

void Daemon::run(Forwarded forwarded, posix::Fd attached) {
    origin_ = forwarded.origin;
    attachment_ = std::move(attached);
    has_socket_ = forwarded.has_socket;
    Message& request = forwarded.request;
    Message reply{request.id};
    try {
        reply.body = handlers_.at(request.name).run(std::move(request.body));
    } catch (const std::exception& error) {
        reply.body = error.what();
        reply.failure = failure_of(error).status();
    }
    attachment_ = {};
    if (origin_ == plan.rank) {
        send_(reply);
    }
}

void Daemon::report(const telemetry::Timeline::Event& event) {
    const link::Time epoch =
        std::chrono::system_clock::now().time_since_epoch() - fabric.scheduler().now();
    push(api::TimelineEvent{0, telemetry::Seconds{epoch + event.time}.count(),
                            std::string{event.kind},
                            event.place.empty() ? api::Text{} : event.place, event.text});
}

void Daemon::report(const faults::Injection& injection, faults::Injection::State state) {
    const faults::Fault& fault = injection.fault;
    if (!fault.is_hidden) {
        report({fabric.scheduler().now(), "fault", topology().name_of(injection.node()),
                weft::format("fault {} is {}: {}", injection.number, api::name_of(state),
                             fault.text)});
    }
    push(FaultChanged{fault.kind, fault.nodes, state == faults::Injection::State::active});
}

void Daemon::report_unshared_memory(uint32_t adapter) {
    const std::string name = topology().name_of(adapter);
    report({fabric.scheduler().now(), "guest", name,
            name + "'s HCA cannot read its VM's memory. That must be "
                   "shared: give QEMU a memory-backend-memfd with share=on, or libvirt a "
                   "<memoryBacking> with <access mode='shared'/>"});
}

posix::Fd Daemon::take_socket() {
    if (!has_socket_) {
        refuse("a socket must be attached to this request, as SCM_RIGHTS on the lab's api.sock");
    }
    return std::move(attachment_);
}

std::optional<uint32_t> Daemon::end_of_page(uint32_t first) const {
    constexpr unsigned ports_on_a_page = 1024;
    const auto& nodes = topology().nodes();
    uint32_t index = first;
    for (unsigned ports = 0; index < nodes.size() && ports < ports_on_a_page; ++index) {
        ports += nodes[index].ports;
    }
    return index < nodes.size() ? std::optional{index} : std::nullopt;
}

} // namespace weft::daemon
