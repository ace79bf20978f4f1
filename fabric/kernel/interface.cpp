// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "kernel/port.hpp"

namespace weft::kernel {
namespace {

/// A peer that restarts may come back with another QP, so one in use is asked again this often.
constexpr link::Time neighbor_lifetime = std::chrono::seconds{5};
/// This doubles with each probe. The first is often lost, since the SA answers a join before it has
/// told the switches.
constexpr link::Time first_probe_interval = std::chrono::milliseconds{25};
constexpr unsigned most_probes = 7;
constexpr size_t most_neighbors = 1 << 16;

} // namespace

Interface::Interface(Port& own) : port(own) { port.device.add(*this); }

void Interface::plug_into(IpStack* stack, NetDevice* net) {
    stack_ = stack;
    net_ = net;
    configure({});
}

void Interface::configure(NetDevice::Settings wanted) {
    if (std::exchange(settings_, std::move(wanted)) != settings_) {
        update();
    }
}

void Interface::set_carrier(bool is_on) {
    if (std::exchange(has_carrier_, is_on) != is_on && net_ != nullptr) {
        net_->set_carrier(is_on);
        net_->resume();
    }
}

void Interface::make_qp(weft_qp_type type, uint32_t longest,
                        std::function<void(const DatagramQp::Arrival&)> receive) try {
    qp_ = std::make_unique<DatagramQp>(port.device, port.number, type, longest, std::move(receive),
                                       [this] {
                                           if (net_ != nullptr) {
                                               net_->resume();
                                           }
                                       });
} catch (const std::system_error&) {
    qp_.reset();
}

const LinkAddress* Interface::find(Gid neighbor) {
    if (neighbors_.size() == most_neighbors && !neighbors_.contains(neighbor)) {
        return nullptr;
    }
    Neighbor& entry = neighbors_.try_emplace(neighbor, *this, neighbor).first->second;
    const bool is_fresh =
        !entry.address.empty() && port.device.scheduler.now() - entry.heard < neighbor_lifetime;
    if (!is_fresh && entry.probes == 0) {
        probe(neighbor);
    }
    return entry.address.empty() ? nullptr : &entry.address;
}

void Interface::await(Gid neighbor, Resolution& resolution) {
    if (const auto found = neighbors_.find(neighbor);
        found != neighbors_.end() && !resolution.is_linked()) {
        found->second.waiting.push_back(resolution);
    }
}

void Interface::probe(Gid ip) {
    Neighbor& entry = neighbors_.at(ip);
    if (entry.probes++ == most_probes) {
        link::List<Resolution> failed = std::move(entry.waiting);
        neighbors_.erase(ip);
        visit_each(failed, [](Resolution& each) { each.unlink(), each.done(nullptr); });
        return;
    }
    port.device.scheduler.start(entry.timer, first_probe_interval * (1U << (entry.probes - 1)));
    const auto route = has_carrier_ ? stack_->route(ip, settings_.index) : std::nullopt;
    if (route) {
        solicit({true, route->source, ip, link_address()});
    }
}

/// Like Linux, it adds a neighbour only if that one is looking for this host.
void Interface::learn(const Discovery& message) {
    if (message.address.empty() || is_unspecified(message.sender) ||
        (!neighbors_.contains(message.sender) &&
         (!has_address(message.target) || neighbors_.size() == most_neighbors))) {
        return;
    }
    Neighbor& entry = neighbors_.try_emplace(message.sender, *this, message.sender).first->second;
    entry.address = message.address;
    entry.heard = port.device.scheduler.now();
    entry.probes = 0;
    entry.timer.stop();
    visit_each(entry.waiting, [&](Resolution& each) { each.unlink(), each.done(&entry.address); });
}

} // namespace weft::kernel
