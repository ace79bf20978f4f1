// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Collective operations as libraries do them with no help from switches. Arithmetic takes no time.
#include "simulator/workload.hpp"

#include <bit>

namespace weft::simulator {
namespace {

/// Large messages go in pieces of about this size, so that their steps overlap.
constexpr uint64_t piece = 64 << 10;

uint64_t divide_up(uint64_t total, uint64_t parts) { return (total + parts - 1) / parts; }

class Collective : public Workload {
  public:
    Collective(Cluster& cluster, const Demand& demand)
        : Workload(cluster), hosts_(cluster.size()), bytes_(demand.bytes) {
        share_out(demand);
    }

  protected:
    Connection& open(uint32_t from, uint32_t to, uint32_t bytes, std::function<void()> arrived) {
        return connect({from, to, bytes}, {std::move(arrived), [this, from] { abandon(from); }});
    }
    void send(uint32_t from, uint32_t to, std::function<void()> arrived) {
        send_once({from, to, bytes_}, {std::move(arrived), [this, from] { abandon(from); }});
    }
    void finish(uint32_t host) { end(host, Outcome::State::done); }

    uint32_t hosts_;
    uint32_t bytes_;
};

/// Host N sends to N + 1, then N + 2 and so on, with 4 messages in flight.
class AllToAll final : public Collective {
  public:
    AllToAll(Cluster& cluster, const Demand& demand)
        : Collective(cluster, demand), sent_(hosts_), arrived_(hosts_) {
        for (Outcome& outcome : outcomes_) {
            outcome.bytes *= hosts_ - 1;
        }
    }

    void start() override {
        constexpr unsigned at_once = 4;
        for (uint32_t turn = 0; turn < at_once * hosts_; ++turn) {
            send_next(turn % hosts_);
        }
    }

  private:
    void send_next(uint32_t host) {
        if (sent_[host] + 1 < hosts_) {
            const uint32_t to = (host + ++sent_[host]) % hosts_;
            send(host, to, [this, host, to] {
                if (++arrived_[to] + 1 == hosts_) {
                    finish(to);
                }
                send_next(host);
            });
        }
    }

    std::vector<uint32_t> sent_;
    std::vector<uint32_t> arrived_;
};

/// Ring all-reduce: each share of the data goes round once to be summed, and once to be handed out.
/// Each host sends all but one share twice, which is the minimum without help from switches.
class Ring final : public Collective {
  public:
    Ring(Cluster& cluster, const Demand& demand)
        : Collective(cluster, demand), pieces_(std::clamp<uint64_t>(bytes_ / hosts_ / piece, 1, 8)),
          arrived_(hosts_) {
        for (uint32_t host = 0; host < hosts_; ++host) {
            const uint32_t next = (host + 1) % hosts_;
            onward_.push_back(&open(host, next, divide_up(bytes_, hosts_ * pieces_),
                                    [this, next] { receive(next); }));
        }
    }

    void start() override {
        for (Connection* connection : onward_) {
            connection->send(pieces_);
        }
    }

  private:
    void receive(uint32_t host) {
        const uint64_t all = 2 * pieces_ * (hosts_ - 1);
        if (++arrived_[host] + pieces_ <= all) {
            onward_[host]->send(1);
        } else if (arrived_[host] == all) {
            finish(host);
        }
    }

    uint64_t pieces_;
    std::vector<uint64_t> arrived_;
    std::vector<Connection*> onward_;
};

/// Up a binary tree and down again, piece by piece. The children of N are 2N + 1 and 2N + 2.
class Tree final : public Collective {
  public:
    Tree(Cluster& cluster, const Demand& demand)
        : Collective(cluster, demand), pieces_(divide_up(bytes_, piece)), nodes_(hosts_) {
        const uint32_t size = divide_up(bytes_, pieces_);
        for (uint32_t host = 1; host < hosts_; ++host) {
            const uint32_t parent = (host - 1) / 2;
            nodes_[host].up = &open(host, parent, size, [this, host, parent] {
                ++nodes_[host].given;
                climb(parent);
            });
            nodes_[host].down = &open(parent, host, size, [this, host] { descend(host); });
        }
    }

    void start() override {
        for (uint32_t host = 1; host < hosts_; ++host) {
            climb(host);
        }
    }

  private:
    struct Node {
        Connection* up = nullptr;
        Connection* down = nullptr;
        uint64_t summed = 0;
        uint64_t given = 0; ///< pieces that its parent has received
        uint64_t results = 0;
    };

    std::span<Node> children_of(uint32_t host) {
        const uint32_t first = std::min((2 * host) + 1, hosts_);
        return std::span{nodes_}.subspan(first, std::min(2U, hosts_ - first));
    }

    void climb(uint32_t host) {
        uint64_t ready = pieces_;
        for (const Node& child : children_of(host)) {
            ready = std::min(ready, child.given);
        }
        for (Node& node = nodes_[host]; node.summed < ready; ++node.summed) {
            host == 0 ? descend(host) : node.up->send(1);
        }
    }

    void descend(uint32_t host) {
        for (const Node& child : children_of(host)) {
            child.down->send(1);
        }
        if (++nodes_[host].results == pieces_) {
            finish(host);
        }
    }

    uint64_t pieces_;
    std::vector<Node> nodes_;
};

/// Recursive doubling: each round, a host swaps its data with a host twice as far away. Hosts
/// beyond a power of two give their data to a partner first, and get the result from it.
class Doubling final : public Collective {
  public:
    Doubling(Cluster& cluster, const Demand& demand)
        : Collective(cluster, demand), core_(std::bit_floor(hosts_)), heard_(core_), reach_(core_) {
    }

    void start() override {
        for (uint32_t host = 0; host < core_; ++host) {
            if (host + core_ < hosts_) {
                send(host + core_, host, [this, host] { begin(host); });
            } else {
                begin(host);
            }
        }
    }

  private:
    void begin(uint32_t host) {
        reach_[host] = 1;
        start_round(host);
        advance(host);
    }

    void start_round(uint32_t host) {
        const uint32_t reach = reach_[host];
        if (reach < core_) {
            send(host, host ^ reach, [this, host, reach] {
                heard_[host ^ reach] |= reach;
                advance(host ^ reach);
            });
            return;
        }
        finish(host);
        if (host + core_ < hosts_) {
            send(host, host + core_, [this, host] { finish(host + core_); });
        }
    }

    void advance(uint32_t host) {
        while ((heard_[host] & reach_[host]) != 0) {
            reach_[host] *= 2;
            start_round(host);
        }
    }

    uint32_t core_;
    std::vector<uint32_t> heard_; ///< the distances from which a message has come, as a mask
    std::vector<uint32_t> reach_; ///< the distance in the host's current round; 0 before it begins
};

} // namespace

std::unique_ptr<Workload> make_host_collective(Cluster& cluster, const Demand& demand) {
    if (demand.name == "all-to-all") {
        return std::make_unique<AllToAll>(cluster, demand);
    }
    if (demand.name == "ring-allreduce") {
        return std::make_unique<Ring>(cluster, demand);
    }
    if (demand.name == "tree-allreduce") {
        return std::make_unique<Tree>(cluster, demand);
    }
    return std::make_unique<Doubling>(cluster, demand);
}

} // namespace weft::simulator
