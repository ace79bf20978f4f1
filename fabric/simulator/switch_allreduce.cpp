// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// An all-reduce in the switches, with the same protocol and ReductionMember that guests use.
#include "base/refusal.hpp"
#include "hosts/reduction_member.hpp"
#include "simulator/workload.hpp"

namespace weft::simulator {
namespace {

namespace reduction = wire::reduction;
using hosts::EmbeddedDriver;
using hosts::ReductionMember;

class Participant final : public ReductionMember::Transport {
  public:
    /// `changed` is called between scheduler turns, when the member's state has changed.
    Participant(Cluster& cluster, uint32_t rank, uint8_t sl, Time first_wait,
                std::function<void()> changed)
        : member(*this, rank, first_wait), cluster_(cluster), host_(cluster[rank]), sl_(sl),
          changed_(std::move(changed)) {
        host_.driver.map(join_);
        host_.driver.connect(qp_,
                             {.path = host_.way_to(Lid::none, sl), .qkey = raw(reduction::qkey)});
        for (unsigned count = 0; count < depth; ++count) {
            post_receive();
        }
        auto& request = *reinterpret_cast<reduction::Join*>(join_.bytes().data());
        request.set(reduction::Join::version, reduction::Join::this_version);
        request.set(reduction::Join::pulse_qp, Qpn{pulse_.number});
        request.set(reduction::Join::members, cluster.size());
        request.set(reduction::Join::rank, rank);
        member.join(now());
        wait();
    }

    ~Participant() override {
        host_.driver.destroy(qp_);
        host_.driver.destroy(pulse_);
        host_.driver.unmap(join_);
    }

    void start(uint64_t bytes) {
        member.start({reduction::Operator::sum, reduction::Type::f16, bytes + (bytes % 2)}, now());
        wait();
    }

    void send_join(reduction::Tag tag) override {
        post({Lid::permissive, reduction::manager_qp}, tag,
             {join_.address(), reduction::Join::size, EmbeddedDriver::key});
    }

    void connect(ReductionMember::Address tree) override {
        tree_ = tree;
        host_.driver.connect(pulse_, {.path = host_.way_to(tree.lid, sl_),
                                      .access = WEFT_ACCESS_REMOTE_WRITE,
                                      .remote_qpn = raw(tree.qp),
                                      .mtu = raw(Mtu::b256)});
    }

    void send(reduction::Tag tag, ReductionMember::Part input) override {
        post(tree_, tag, blank_data(input.size));
    }

    ReductionMember member;

  private:
    static constexpr uint8_t log_depth = 7;
    static constexpr unsigned depth = 1 << log_depth;

    [[nodiscard]] Time now() const { return cluster_.fabric().scheduler().running_time(); }

    void post(ReductionMember::Address to, reduction::Tag tag, weft_sge data) {
        if (outstanding_ < depth) {
            ++outstanding_;
            sends_.post(
                weft_send_wqe{.opcode = WEFT_OP_SEND_IMM,
                              .num_sge = 1,
                              .imm = boost::endian::native_to_big(tag.get(reduction::Tag::all)),
                              .qkey = raw(reduction::qkey),
                              .remote_qpn = raw(to.qp)},
                host_.way_to(to.lid, sl_), data);
            host_.driver.ring(qp_);
        }
    }

    void post_receive() {
        receives_.post(weft_recv_wqe{.num_sge = 1},
                       blank_data(wire::Grh::size + wire::Payload::capacity));
    }

    void poll() {
        const ReductionMember::State before = member.state();
        while (const auto completion = completions_.poll<weft_cqe>()) {
            if (completion->opcode != WEFT_WC_OP_RECV) {
                --outstanding_;
                continue;
            }
            post_receive();
            member.receive({Lid{completion->slid}, Qpn{completion->src_qpn}},
                           reduction::Tag::from(boost::endian::big_to_native(completion->imm)),
                           completion->byte_len - wire::Grh::size, now());
        }
        if (member.is_waiting() && now() >= member.deadline()) {
            member.time_out(now());
        }
        wait();
        if (member.state() != before) {
            changed_();
        }
    }

    void wait() {
        completions_.arm();
        member.is_waiting() ? cluster_.fabric().scheduler().start(timer_, member.deadline() - now())
                            : timer_.stop();
    }

    Cluster& cluster_;
    Cluster::Host& host_;
    uint8_t sl_;
    std::function<void()> changed_;
    hosts::Buffer join_{reduction::Join::size};
    hosts::Queue sends_{log_depth, 7};
    hosts::Queue receives_{log_depth, 5};
    hosts::Queue completions_{log_depth + 1, 6};
    link::Task poller_{[this] { poll(); }};
    link::Timer timer_{[this] { cluster_.after_turn(poller_); }};
    EmbeddedDriver::Qp qp_ = host_.driver.make_qp(
        {&sends_, &receives_, &completions_}, [this] { cluster_.after_turn(poller_); }, WEFT_QP_UD);
    EmbeddedDriver::Qp pulse_ = host_.driver.make_target();
    ReductionMember::Address tree_{};
    unsigned outstanding_ = 0;
};

/// A generous bound on the round trip of a chunk that is queued behind a whole window.
Time longest_round_trip(const fabric::Fabric& fabric) {
    constexpr uint64_t bits = uint64_t{4} * 8 * reduction::window * wire::Payload::capacity;
    constexpr int hops = 16;
    Time longest{};
    for (const fabric::Topology::Cable& cable : fabric.topology().cables()) {
        const Time sending{bits * std::nano::den / fabric.port(cable.a).bits_per_second()};
        longest = std::max(longest, sending + (hops * cable.delay()));
    }
    return longest + std::chrono::microseconds{100};
}

class SwitchAllreduce final : public Workload {
  public:
    SwitchAllreduce(Cluster& cluster, const Demand& demand) : Workload(cluster) {
        share_out(demand);
        const Time first_wait = longest_round_trip(cluster.fabric());
        for (uint32_t rank = 0; rank < cluster.size(); ++rank) {
            // A member's packets go no further than its own switch.
            participants_.emplace_back(cluster, rank, cluster.sl_of(rank, rank), first_wait,
                                       [this, rank] { note_change(rank); });
        }
    }

    [[nodiscard]] bool is_ready() const override { return joined_ == participants_.size(); }

    void start() override {
        for (size_t rank = 0; rank < participants_.size(); ++rank) {
            Participant& participant = participants_[rank];
            if (participant.member.state() == ReductionMember::State::idle) {
                participant.start(outcomes_[rank].bytes);
            } else {
                end(rank, Outcome::State::failed);
            }
        }
        has_started_ = true;
    }

  private:
    void note_change(uint32_t rank) {
        if (!has_started_) {
            joined_ = std::min(joined_ + 1, participants_.size());
        } else {
            const bool is_done = participants_[rank].member.state() == ReductionMember::State::idle;
            end(rank, is_done ? Outcome::State::done : Outcome::State::failed);
        }
    }

    std::deque<Participant> participants_;
    size_t joined_ = 0; ///< members that have joined or been rejected
    bool has_started_ = false;
};

} // namespace

std::unique_ptr<Workload> make_switch_allreduce(Cluster& cluster, const Demand& demand) {
    if (cluster.size() != 0 && cluster.fabric().topology().is_ethernet(cluster[0].end)) {
        refuse("only InfiniBand switches reduce; on Ethernet, use a ring or a tree");
    }
    return std::make_unique<SwitchAllreduce>(cluster, demand);
}

} // namespace weft::simulator
