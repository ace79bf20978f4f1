// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Fixtures: two hosts on a switch in virtual time, with a tap in the first one's cable.
#pragma once

#include "support/network.hpp"

#include <gmock/gmock.h>
#include <random>

namespace weft::test {

/// Sits in a cable. It sees every packet, and can drop, change or hold it.
class Tap final : public link::PortOwner {
  public:
    explicit Tap(link::Scheduler& scheduler)
        : host_side(scheduler, *this, 1, {}), switch_side(scheduler, *this, 2, {}) {}

    void receive(link::Port& port, link::PacketPtr& train) override;
    void state_changed(link::Port& /*port*/, link::PortState /*previous*/) override {}
    /// Sends a packet on, as if it had just come from the host or from the switch.
    void pass(link::PacketPtr packet, bool from_host) {
        (from_host ? switch_side : host_side).send(std::move(packet));
    }

    link::Port host_side;
    link::Port switch_side;
    /// May take the packet, or reset it to drop it.
    std::function<void(link::PacketPtr&, bool from_host)> meddle;
    std::vector<wire::Headers> sent;     ///< by the host
    std::vector<wire::Headers> received; ///< on their way to it
};

std::vector<std::byte> random_bytes(size_t size, unsigned seed);
std::vector<int> statuses(const std::vector<weft_cqe>& completions);

/// Hosts a and b have drivers, and LIDs 1 and 2. The third host has none, and LID 3; the switch
/// has 9.
class Subnet : public testing::Test {
  public:
    static constexpr uint16_t switch_lid = 9;

    explicit Subnet(bool configured = true);
    ~Subnet() override;

    /// Runs until nothing is left to do within `duration` of virtual time.
    void run(link::Time duration = 1us);
    [[nodiscard]] management::Node& hub() const { return fabric.node(0); }

    fabric::Fabric fabric{fabric::generate("star:3")};
    Tap tap{fabric.scheduler()};
    Driver a{fabric.adapter(1)};
    Driver b{fabric.adapter(2)};
    link::Time now{};
};

/// One QP on each of a and b, with a CQ and a region of random bytes.
class Pair : public Subnet {
  public:
    static constexpr uint32_t qkey = 0x1234;
    static constexpr size_t region_size = 1 << 20;

    struct End {
        Driver& driver;
        uint16_t lid;
        Cq cq = driver.make_cq();
        Region region = driver.make_region(region_size);
        Qp qp;
    };

    Pair();

    /// Makes the QPs and takes them to RTS with `settings`.
    void connect(weft_qp_type type = WEFT_QP_RC);
    void bring_up(const End& end, const End& peer) const;

    /// A signaled request from the start of one region to the start of the other.
    [[nodiscard]] Send request(weft_opcode opcode, size_t length) const;
    [[nodiscard]] Send datagram(size_t length, weft_address address = {.dlid = 2}) const;
    void post(const Send& send) { a.post(from.qp, send); }
    void post_receive(size_t length = region_size, uint16_t tag = 0) {
        Driver::post_receive(to.qp.receives, {to.region.sge(0, length)}, tag);
    }
    /// Posts, runs, and returns the statuses of the requester's completions.
    std::vector<int> perform(const Send& send, link::Time duration = 1us);
    [[nodiscard]] bool regions_agree(size_t length) const;

    weft_qp_attr settings{.access = all_access,
                          .qkey = qkey,
                          .send_psn = 0xfffff0,
                          .recv_psn = 0xfffff0,
                          .mtu = raw(Mtu::b1024),
                          .timeout = 14,
                          .retry_count = 7,
                          .rnr_retry = 7,
                          .rnr_timer = 12,
                          .read_depth = 4,
                          .responder_depth = 4};
    End from{a, 1};
    End to{b, 2};
};

inline auto flows_are(hosts::Flow::State state) {
    return testing::Each(testing::Field(&hosts::Traffic::Result::state, state));
}

inline auto succeeded() { return testing::ElementsAre(WEFT_WC_SUCCESS); }
inline auto one_event(int type, uint32_t object) {
    return testing::ElementsAre(testing::Pair(type, object));
}

} // namespace weft::test
