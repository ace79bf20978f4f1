// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "simulator/cluster.hpp"

#include "base/refusal.hpp"
#include "network/lockstep.hpp"

namespace weft::simulator {

Cluster::Inbox::Inbox(Cluster& cluster, Reader reader)
    : cluster_(cluster), number_(cluster.inboxes_made_++) {
    cluster.inboxes_[number_] = std::move(reader);
}

Cluster::Cluster(fabric::Fabric& fabric, const std::vector<uint32_t>& nodes, PKey pkey,
                 hosts::PathSls sls)
    : fabric_(fabric), sls_(std::move(sls)),
      is_lossy_(
          std::ranges::any_of(fabric.topology().nodes(),
                              [](const fabric::Topology::Node& node) { return !node.link.pfc; })),
      reports_(fabric.shards().listen<Report>([this](const Report& report) {
          if (const auto found = inboxes_.find(report.inbox); found != inboxes_.end()) {
              found->second(report.kind, report.value);
          }
      })) {
    const auto endpoint_of = [&](uint32_t node) {
        const unsigned port = fabric.node(node).first_active_port();
        if (port == 0) {
            refuse("{} has no Active port", fabric.topology().name_of(node));
        }
        return hosts::Endpoint::of(fabric, {node, port}, pkey);
    };
    for (const hosts::Endpoint& endpoint : at_each(fabric, nodes, std::identity{}, endpoint_of)) {
        Host& host = hosts_.emplace_back(endpoint);
        if (!host.is_in_network_of(hosts_.front())) {
            refuse("{} and {} are not in one subnet, or on one Ethernet; name the hosts that take "
                   "part",
                   fabric.topology().name_of(hosts_.front().end.node),
                   fabric.topology().name_of(host.end.node));
        }
        if (fabric.is_here(host.end.node)) {
            host.driver = std::make_unique<hosts::EmbeddedDriver>(fabric.adapter(host.end.node));
        }
    }
    fabric.shards().start_virtual_time();
    origin_ = clock_ = fabric.shards().now();
    for (const fabric::Topology::Cable& cable : fabric.topology().cables()) {
        mtu_ = std::min(mtu_, cable.mtu);
    }
}

void Cluster::after(Time delay, std::function<void()> work) {
    agenda_.push_back({clock_ + std::max(delay, Time{}), appointments_++, std::move(work)});
    std::ranges::push_heap(agenda_, std::greater{});
}

void Cluster::offer_room(Host& host) {
    if (!host.unopened.empty() && host.connections < Host::most_connections) {
        software_.splice(software_.end(), host.unopened, host.unopened.begin());
    }
}

Time Cluster::use_scale_up(uint32_t from, uint32_t to, Time time) {
    constexpr Time latest = std::chrono::hours{24 * 365 * 10};
    Time end{};
    for (Time* until : {&hosts_[from].sends_until, &hosts_[to].receives_until}) {
        *until = std::min(std::max(*until, now()) + time, latest);
        end = std::max(end, *until);
    }
    return end - now();
}

bool Cluster::step(Time limit) {
    Time last = clock_;
    if (!std::exchange(is_stirred_, false) && fabric_due_ > clock_) {
        if (!software_.empty() || next_appointment() <= clock_) {
            run_software();
        } else if (const Time due = next_due(); due != Time::max() && due - origin_ <= limit) {
            clock_ = due;
            last = std::min(due + std::min(lookahead - Time{1}, limit - now()), next_appointment());
        } else {
            return false;
        }
    }
    fabric_due_ = fabric_.shards().run_turn(clock_, last).value_or(Time::max());
    clock_ = fabric_.shards().now();
    return true;
}

void Cluster::run_software() {
    for (;;) {
        if (!software_.empty()) {
            const link::Task& task = software_.front();
            software_.pop_front();
            task();
        } else if (!agenda_.empty() && agenda_.front().due <= clock_) {
            std::ranges::pop_heap(agenda_, std::greater{});
            const std::function<void()> work = std::move(agenda_.back().work);
            agenda_.pop_back();
            work();
        } else {
            break;
        }
    }
}

} // namespace weft::simulator
