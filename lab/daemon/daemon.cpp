// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "daemon/daemon.hpp"

#include <sys/stat.h>

namespace weft::daemon {

Daemon::Daemon(posix::Reactor& loop, fabric::Fabric& whole, native::Hosts& hosts, FabricPlan given,
               std::function<void(const Message&)> send)
    : reactor(loop), fabric(whole), natives(hosts), plan(std::move(given)), send_(std::move(send)),
      timeline(std::in_place, fabric,
               [this](const telemetry::Timeline::Event& event) { report(event); }) {
    for (const auto add_handlers :
         {add_capture_handlers, add_change_handlers, add_fault_handlers, add_native_handlers,
          add_node_handlers, add_route_handlers, add_simulation_handlers, add_subnet_handlers,
          add_traffic_handlers}) {
        add_handlers(*this);
    }
    push(Hello{std::exchange(openapi_, {})->text()});
}

void Daemon::answer(Message request, posix::Fd attached) {
    attachment_ = std::move(attached);
    Message reply{request.id};
    try {
        reply.body = handlers_.at(request.name)(std::move(request.body));
    } catch (const std::exception& error) {
        reply.body = error.what();
        reply.failure = failure_of(error).status();
    }
    attachment_ = {};
    send_(reply);
}

void Daemon::report(const telemetry::Timeline::Event& event) {
    const link::Time epoch =
        std::chrono::system_clock::now().time_since_epoch() - fabric.scheduler().now();
    push(api::TimelineEvent{0, telemetry::Seconds{epoch + event.time}.count(),
                            std::string{event.kind},
                            event.place.empty() ? api::Text{} : event.place, event.text});
}

void Daemon::report(const faults::Injection& injection) {
    const faults::Fault& fault = injection.fault;
    report({fabric.scheduler().now(), "fault",
            fault.nodes.empty() ? "" : topology().name_of(fault.nodes.front()),
            weft::format("fault {} is {}: {}", injection.number, api::name_of(injection.state()),
                         fault.text)});
    push(FaultChanged{fault.kind, fault.nodes,
                      injection.state() == faults::Injection::State::active});
}

void Daemon::report_unshared_memory(uint32_t adapter) {
    const std::string name = topology().name_of(adapter);
    report({fabric.scheduler().now(), "guest", name,
            name + "'s HCA cannot read its VM's memory. That must be "
                   "shared: give QEMU a memory-backend-memfd with share=on, or libvirt a "
                   "<memoryBacking> with <access mode='shared'/>"});
}

void Daemon::check_is_whole() const {
    if (is_split) {
        refuse("that needs the whole fabric in one process, and this lab is split over ranks");
    }
}

posix::Fd Daemon::take_socket() {
    struct stat status{};
    if (fstat(attachment_.get(), &status) != 0 || !S_ISSOCK(status.st_mode)) {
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

bool Daemon::flush_captures(link::Time now) {
    bool hold = false;
    for (auto next = captures.begin(); next != captures.end();) {
        auto& [id, capture] = *next;
        if (capture.flush(now)) {
            hold |= capture.holds_up(now);
            ++next;
        } else {
            capture_counts[id] = {id, capture.captured(), capture.dropped()};
            next = captures.erase(next);
        }
    }
    return hold;
}

} // namespace weft::daemon
