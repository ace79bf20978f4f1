// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Flows that do not depend on each other. Each is one message, on a connection of its own.
#include "simulator/workload.hpp"

#include <numeric>

namespace weft::simulator {
namespace {

class Flows final : public Workload {
  public:
    Flows(Cluster& cluster, std::vector<Outcome> flows)
        : Workload(cluster), order_(flows.size()), connections_(flows.size()) {
        outcomes_ = std::move(flows);
        std::iota(order_.begin(), order_.end(), 0);
        std::ranges::stable_sort(order_, {}, [this](size_t flow) { return outcomes_[flow].start; });
    }

    void start() override {
        for (; started_ < order_.size(); ++started_) {
            const size_t index = order_[started_];
            const Outcome& flow = outcomes_[index];
            if (flow.start > cluster_.now()) {
                cluster_.fabric().scheduler().start(timer_, flow.start - cluster_.now());
                return;
            }
            connections_[index] =
                send_once({flow.host, flow.to.value_or(flow.host),
                           static_cast<uint32_t>(flow.bytes), flow.sl},
                          {.arrived = [this, index] { end(index, Outcome::State::done); },
                           .failed = [this, index] { end(index, Outcome::State::failed); }});
        }
    }

    [[nodiscard]] std::vector<Outcome> outcomes() const override {
        std::vector<Outcome> flows = outcomes_;
        for (size_t index = 0; index < flows.size(); ++index) {
            if (const auto connection = connections_[index].lock()) {
                flows[index].delivered = connection->bytes_arrived();
            }
        }
        return flows;
    }

  private:
    std::vector<size_t> order_;
    size_t started_ = 0;
    std::vector<std::weak_ptr<const Connection>> connections_;
    link::Task starter_{[this] { start(); }};
    link::Timer timer_{[this] { cluster_.after_turn(starter_); }};
};

} // namespace

std::unique_ptr<Workload> make_flows(Cluster& cluster, std::vector<Outcome> flows) {
    return std::make_unique<Flows>(cluster, std::move(flows));
}

} // namespace weft::simulator
