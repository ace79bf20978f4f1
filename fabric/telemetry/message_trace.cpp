// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "telemetry/message_trace.hpp"

#include "network/lockstep.hpp"

namespace weft::telemetry {

using wire::Bth;
using wire::Lrh;

/// Picks one message's packets from all that a port sends, and marks the first two and the last.
class MessageTrace::Marker : public link::Monitor {
  public:
    static constexpr uint8_t most_journeys = 3;

    Marker(link::Port& port, uint32_t trace, uint8_t first_journey)
        : trace_(trace), first_journey_(first_journey) {
        port.taps(link::Taps::outward).monitors.push_back(*this);
    }

    void observe(link::Packet& packet) final {
        constexpr uint8_t most_attempts = 128;
        if (packet.lrh.get(Lrh::vl) == management_vl || packet.framing() == wire::Framing::opaque) {
            return;
        }
        auto known = std::ranges::find(marked, identity_of(packet), [](const Marked& each) {
            return identity_of(each.headers);
        });
        if (known == marked.end() && !has_ended_ && is_next(packet)) {
            has_ended_ = packet.traits()(wire::ends_message);
            if (++count <= 2 || has_ended_) {
                known = marked.insert(known, {packet});
            }
        }
        if (known != marked.end() && known->attempts != most_attempts) {
            packet.is_traced = true;
            packet.mark = {trace_, static_cast<uint8_t>(first_journey_ + (known - marked.begin())),
                           known->attempts++};
        }
    }

    uint32_t count = 0;

  protected:
    struct Marked {
        wire::Headers headers;
        uint8_t attempts = 0;
    };

    [[nodiscard]] virtual bool is_next(const link::Packet& packet) const = 0;

    std::vector<Marked> marked;

  private:
    static std::tuple<Lid, Lid, wire::Opcode, Qpn, Psn> identity_of(const wire::Headers& packet) {
        return {packet.lrh.get(Lrh::slid), packet.lrh.get(Lrh::dlid), packet.opcode(),
                packet.bth.get(Bth::destination), packet.psn()};
    }

    uint32_t trace_;
    uint8_t first_journey_;
    bool has_ended_ = false;
};

class MessageTrace::Requests final : public Marker {
  public:
    Requests(link::Port& port, uint32_t trace, management::Address destination)
        : Marker(port, trace, 0), destination_(destination) {}

  private:
    [[nodiscard]] bool is_next(const link::Packet& packet) const override {
        if (packet.traits()(wire::is_response) ||
            (raw(packet.lrh.get(Lrh::dlid)) ^ raw(destination_.lid)) >> destination_.lmc != 0) {
            return false;
        }
        if (count == 0) {
            return packet.traits()(wire::starts_message);
        }
        const wire::Headers& first = marked.front().headers;
        return packet.bth.get(Bth::destination) == first.bth.get(Bth::destination) &&
               packet.psn() == first.psn() + count;
    }

    management::Address destination_;
};

/// Knows the response by the request's last packet, which arrives with its mark.
class MessageTrace::Responses final : public Marker {
  public:
    Responses(link::Port& port, uint32_t trace)
        : Marker(port, trace, most_journeys), arrivals_(trace) {
        port.taps(link::Taps::inward).monitors.push_back(arrivals_);
    }

  private:
    struct Arrivals final : link::Monitor {
        explicit Arrivals(uint32_t number) : trace(number) {}
        void observe(link::Packet& packet) override {
            if (packet.is_traced && packet.mark.trace == trace &&
                packet.traits()(wire::ends_message)) {
                last = packet.bth;
            }
        }

        uint32_t trace;
        std::optional<Bth> last;
    };

    /// One acknowledgement may stand for several messages.
    [[nodiscard]] bool is_next(const link::Packet& packet) const override {
        return arrivals_.last && packet.traits()(wire::is_response) &&
               Qpn{packet.sender} == arrivals_.last->get(Bth::destination) &&
               !is_before(packet.psn(), arrivals_.last->get(Bth::psn) + count);
    }

    Arrivals arrivals_;
};

MessageTrace::MessageTrace(fabric::Fabric& fabric, uint32_t number, PortId from, PortId to,
                           link::Time timeout)
    : fabric_(fabric), number_(number), from_(from), to_(to),
      end_(fabric.scheduler().running_time() + timeout),
      news_(fabric.shards().listen<Hop>(std::bind_front(&MessageTrace::hear, this))) {
    const management::Address destination = at(fabric, to.node, [&] {
        responses_ = std::make_unique<Responses>(fabric.port(to), number);
        const management::EndPort& end = fabric.node(to.node).end_port(to.port);
        return management::Address{.lid = end.lid, .lmc = end.lmc};
    });
    if (fabric.is_here(from.node)) {
        requests_ = std::make_unique<Requests>(fabric.port(from), number, destination);
    }
}

MessageTrace::~MessageTrace() = default;

void MessageTrace::hear(const Hop& hop) {
    constexpr size_t most_hops = 4096;
    if (hop.mark.trace != number_ || hops_.size() == most_hops) {
        return;
    }
    hops_.push_back(hop);
    const fabric::Topology::Cable* cable = fabric_.topology().cable_at(hop.port);
    const wire::Service service = service_of(hop.headers.opcode());
    const bool gets_answer = service == wire::Service::rc || service == wire::Service::xrc;
    is_complete_ |= hop.headers.traits()(wire::ends_message) && cable != nullptr &&
                    cable->other(hop.port) == (gets_answer ? from_ : to_);
}

bool MessageTrace::is_over() const {
    return is_complete_ ||
           at(fabric_, from_.node, [this] { return fabric_.scheduler().running_time() >= end_; });
}

std::vector<MessageTrace::Journey> MessageTrace::journeys() const {
    constexpr size_t most_hops = 128;
    std::vector<Hop> hops = hops_;
    std::ranges::sort(hops, {}, [](const Hop& hop) {
        return std::tuple{hop.mark.journey, hop.mark.attempt, hop.mark.hops};
    });
    std::vector<Journey> all;
    for (const Hop& hop : hops) {
        if (all.empty() || all.back().hops.front().mark.journey != hop.mark.journey) {
            all.emplace_back(hop.payload_size);
        }
        if (all.back().hops.size() != most_hops) {
            all.back().hops.push_back(hop);
        }
    }
    return all;
}

uint32_t MessageTrace::packets() const {
    const uint32_t requests = at(fabric_, from_.node, [this] { return requests_->count; });
    return requests + at(fabric_, to_.node, [this] { return responses_->count; });
}

} // namespace weft::telemetry
