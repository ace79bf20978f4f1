// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/format.hpp"
#include "routes/analysis.hpp"
#include "routes/sources.hpp"

#include <bitset>

namespace weft::fabric {
namespace {

/// The channel dependency graph. A packet holds a buffer in one VL while it waits for the next, so
/// a routing is deadlock-free if and only if this graph has no cycle.
class Dependencies {
  public:
    explicit Dependencies(const Routes& routes) : routes_(routes) {}

    void add(const Routes::Path& path, unsigned sl) {
        Channel* held = nullptr;
        for (const Routes::Hop& hop : path) {
            const unsigned vl = routes_.vl_at(hop, sl);
            if (vl >= link::data_vls) { // the packet is discarded here
                return;
            }
            if (held != nullptr) {
                held->waits_for.set((hop.out.port * link::data_vls) + vl);
            }
            held = hop.input == 0 ? nullptr : &channels_[key_of(hop.out, vl)];
        }
    }

    /// Repeatedly removes the channels that nothing waits for, which leaves only cycles and what
    /// they wait for. Walking backwards from any remaining channel then leads into a cycle.
    std::vector<std::string> find_cycle() {
        for_each_wait([](uint32_t /*key*/, Channel& /*holder*/, Channel& next) { ++next.waiters; });
        std::vector<uint32_t> unwanted;
        for (const auto& [key, channel] : channels_) {
            if (channel.waiters == 0) {
                unwanted.push_back(key);
            }
        }
        while (!unwanted.empty()) {
            const uint32_t key = unwanted.back();
            unwanted.pop_back();
            for (const uint32_t next : successors(key)) {
                if (--channels_.at(next).waiters == 0) {
                    unwanted.push_back(next);
                }
            }
        }
        std::optional<uint32_t> start;
        for_each_wait([&](uint32_t key, Channel& holder, Channel& next) {
            if (holder.waiters != 0) {
                next.a_waiter = std::min(next.a_waiter, key);
                start = std::min(start.value_or(key), key);
            }
        });
        return start ? trace_back(*start) : std::vector<std::string>{};
    }

  private:
    struct Channel {
        std::bitset<256 * link::data_vls> waits_for; ///< the ports and VLs of the next switch
        uint32_t waiters = 0;
        uint32_t a_waiter = UINT32_MAX;
        bool is_visited = false;
    };

    static uint32_t key_of(PortId end, unsigned vl) {
        return (((end.node * 256) + end.port) * link::data_vls) + vl;
    }
    static PortId end_of(uint32_t key) {
        return {key / link::data_vls / 256, key / link::data_vls % 256};
    }

    [[nodiscard]] std::vector<uint32_t> successors(uint32_t key) const {
        const uint32_t next = routes_.port(end_of(key)).peer.value_or(PortId{}).node;
        const Channel& channel = channels_.at(key);
        std::vector<uint32_t> keys;
        for (uint32_t bit = 0; bit < routes_.nodes[next].ports.size() * link::data_vls; ++bit) {
            if (channel.waits_for[bit]) {
                keys.push_back(key_of({next, 0}, 0) + bit);
            }
        }
        return keys;
    }

    template <class Visit> void for_each_wait(Visit visit) {
        for (auto& [key, channel] : channels_) {
            for (const uint32_t next : successors(key)) {
                visit(key, channel, channels_.at(next));
            }
        }
    }

    std::vector<std::string> trace_back(uint32_t key) {
        while (!std::exchange(channels_.at(key).is_visited, true)) {
            key = channels_.at(key).a_waiter;
        }
        std::vector<std::string> cycle;
        for (uint32_t at = key; cycle.empty() || at != key; at = channels_.at(at).a_waiter) {
            cycle.push_back(
                weft::format("{} VL{}", routes_.name_of(end_of(at)), at % link::data_vls));
        }
        std::ranges::reverse(cycle);
        return cycle;
    }

    const Routes& routes_;
    std::unordered_map<uint32_t, Channel> channels_;
};

using Loads = std::vector<std::vector<uint64_t>>; ///< by node and port

Balance summarise(const Routes& routes, const Loads& loads) {
    Balance balance;
    for (PortId end; end.node < routes.nodes.size(); ++end.node) {
        for (end.port = 1; routes.nodes[end.node].is_switch && end.port < loads[end.node].size();
             ++end.port) {
            const std::optional<PortId> peer = routes.port(end).peer;
            if (!peer || !routes.nodes[peer->node].is_switch) {
                continue;
            }
            const uint64_t load = loads[end.node][end.port];
            balance.least = balance.links == 0 ? load : std::min(balance.least, load);
            if (balance.links++ == 0 || load > balance.most) {
                balance.most = load;
                balance.busiest = routes.name_of(end);
            }
            balance.mean += static_cast<double>(load);
        }
    }
    balance.mean /= static_cast<double>(std::max<size_t>(balance.links, 1));
    return balance;
}

} // namespace

Assessment assess(const Routes& routes) {
    const auto groups = group_sources(routes);
    const bool has_sls = routes.has_sls();
    Assessment result;
    Dependencies dependencies{routes};
    Loads loads;
    for (const Routes::Node& node : routes.nodes) {
        loads.emplace_back(node.ports.size());
    }
    Routes::Path path;
    const auto follow = [&](PortId from, uint64_t count, PortId to, unsigned lid) {
        if (routes.delivers(from, to, static_cast<Lid>(lid), path)) {
            result.paths += count;
            result.most_hops = std::max<unsigned>(result.most_hops, path.size());
            for (const Routes::Hop& hop : path) {
                loads[hop.out.node][hop.out.port] += count;
            }
        }
        if (const auto sl = routes.sl_of(from, static_cast<Lid>(lid)); sl || !has_sls) {
            dependencies.add(path, sl.value_or(0));
        }
    };
    for (const PortId to : routes.host_ports()) {
        const management::Address& address = routes.port(to).address;
        for (const auto& sources : groups) {
            const auto [from, count] = sources.towards(to);
            for (unsigned offset = 0; from != nullptr && offset < 1U << address.lmc; ++offset) {
                follow(*from, count, to, raw(address.lid) + offset);
            }
        }
    }
    result.balance = summarise(routes, loads);
    result.credit_loop = dependencies.find_cycle();
    return result;
}

} // namespace weft::fabric
