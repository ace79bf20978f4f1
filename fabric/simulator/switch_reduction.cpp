// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "simulator/switch_reduction.hpp"

#include "hosts/reduction_member.hpp"
#include "network/lockstep.hpp"

#include <ranges>

namespace weft::simulator {

namespace reduction = wire::reduction;
using hosts::EmbeddedDriver;
using hosts::ReductionMember;

/// A member's QPs and retransmissions, which run in its HCA's shard.
class ReductionTree::Member final : public ReductionMember::Transport {
  public:
    /// Reports each new state to `inbox`, with the size of a chunk.
    Member(Cluster& cluster, uint32_t hca, const reduction::Join& request, Time first_wait,
           const Cluster::Inbox& inbox)
        : member(*this, request.get(reduction::Join::rank), first_wait), host_(cluster[hca]),
          sl_(cluster.sl_of(hca, hca)), // its packets go no further than its own switch
          inbox_(inbox) {
        host_.driver->map(join_);
        host_.driver->connect(qp_,
                              {.path = host_.way_to(Lid::none, sl_), .qkey = raw(reduction::qkey)});
        for (unsigned count = 0; count < depth; ++count) {
            post_receive();
        }
        auto& own = *reinterpret_cast<reduction::Join*>(join_.bytes().data()) = request;
        own.set(reduction::Join::pulse_qp, Qpn{pulse_.number});
        member.join(now());
        wait();
    }

    ~Member() override {
        host_.driver->destroy(qp_);
        host_.driver->destroy(pulse_);
        host_.driver->unmap(join_);
    }

    void start(const ReductionMember::Operation& operation) {
        member.start(operation, now());
        wait();
    }

    void send_join(reduction::Tag tag) override {
        post({Lid::permissive, reduction::manager_qp}, tag,
             {join_.address(), reduction::Join::size, EmbeddedDriver::key});
    }

    void connect(ReductionMember::Address tree) override {
        tree_ = tree;
        host_.driver->connect(pulse_, {.path = host_.way_to(tree.lid, sl_),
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

    [[nodiscard]] Time now() const { return scheduler_.running_time(); }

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
            host_.driver->ring(qp_);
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
            inbox_.report(host_, raw(member.state()), member.chunk());
        }
    }

    void wait() {
        completions_.arm();
        member.is_waiting() ? scheduler_.start(timer_, member.deadline() - now()) : timer_.stop();
    }

    Cluster::Host& host_;
    link::Scheduler& scheduler_ = host_.driver->adapter().scheduler();
    uint8_t sl_;
    const Cluster::Inbox& inbox_;
    hosts::Buffer join_{reduction::Join::size};
    hosts::Queue sends_{log_depth, 7};
    hosts::Queue receives_{log_depth, 5};
    hosts::Queue completions_{log_depth + 1, 6};
    link::Task poller_{[this] { poll(); }};
    link::Timer timer_{[this] { scheduler_.at_end_of_turn(poller_); }};
    EmbeddedDriver::Qp qp_ = host_.driver->make_qp(
        {&sends_, &receives_, &completions_}, [this] { scheduler_.at_end_of_turn(poller_); },
        WEFT_QP_UD);
    EmbeddedDriver::Qp pulse_ = host_.driver->make_target();
    ReductionMember::Address tree_{};
    unsigned outstanding_ = 0;
};

/// A member, as the software knows it.
struct ReductionTree::Participant {
    /// `changed` is called between turns, when the member's state has changed.
    Participant(Cluster& cluster, uint32_t hca, const reduction::Join& request, Time first_wait,
                std::function<void()> changed)
        : node(cluster[hca].end.node), teller(std::move(changed)),
          inbox(cluster, [this, &cluster](uint32_t new_state, uint32_t chunk_size) {
              state = ReductionMember::State(new_state);
              chunk = chunk_size;
              cluster.after_turn(teller);
          }) {
        if (cluster[hca].driver) {
            own = std::make_unique<Member>(cluster, hca, request, first_wait, inbox);
        }
    }

    uint32_t node;
    ReductionMember::State state = ReductionMember::State::joining;
    uint32_t chunk = 0;
    link::Task teller;
    Cluster::Inbox inbox;
    std::unique_ptr<Member> own; ///< null if its HCA is on another rank
};

/// To halt, the members agree to end their operation early. They go on with another for the rest.
class ReductionTree::Reduction final : public Transfer {
  public:
    Reduction(ReductionTree& tree, Shape own, Handlers handlers)
        : Transfer(tree.cluster_, std::move(own), std::move(handlers)), tree_(tree),
          collective_(shape.collective.value_or(workload::Collective{})),
          total_(collective_.bytes + (collective_.bytes % 2)) {
        tree.current_ = this;
    }
    ~Reduction() override { tree_.current_ = tree_.current_ == this ? nullptr : tree_.current_; }

    void go() override {
        is_wanted_ = true;
        after({}, [this] { start_if_idle(); });
    }

    void halt() override {
        const uint64_t sent = std::ranges::max(
            at_each(cluster_.fabric(), tree_.participants_, &Participant::node,
                    [](const auto& each) { return each->own->member.bytes_sent(); }));
        if (const uint64_t end = sent + chunk(); is_sending_ && start_ + end < total_) {
            unanswered_ = start_ + end - lane(0).done;
            for (const auto& each : tree_.participants_) {
                if (each->own) {
                    each->own->member.shorten(end);
                }
            }
            start_ += end;
            is_sending_ = false;
        }
        is_wanted_ = false;
    }

    [[nodiscard]] uint32_t lanes() const override { return 1; }
    [[nodiscard]] Lane lane(uint32_t /*index*/) const override {
        const Participant& first = *tree_.participants_[0];
        const auto count_answered = [&] { return first.own->member.bytes_answered(); };
        const uint64_t done =
            start_ + (is_sending_ ? at(cluster_.fabric(), first.node, count_answered) : 0);
        return {.done = done, .ahead = total_ - done};
    }
    [[nodiscard]] uint64_t total(uint32_t /*lane*/) const override { return total_; }
    void skip(uint32_t /*lane*/, uint64_t bytes) override {
        bytes -= std::min(bytes, std::exchange(unanswered_, 0));
        start_ = is_sending_ ? start_ : std::min(start_ + (bytes / 2 * 2), total_);
    }

    void note_change(uint32_t member) {
        const ReductionMember::State state = tree_.participants_[member]->state;
        if (state == ReductionMember::State::failed) {
            after({}, [this, member] { fail(member); });
        } else if (is_sending_) {
            after(shape.job->model.message_cost, [this, member] { finish(member); });
        } else {
            start_if_idle();
        }
    }

  private:
    [[nodiscard]] uint64_t chunk() const { return tree_.participants_[0]->chunk; }

    void start_if_idle() {
        if (!is_wanted_ || is_sending_) {
            return;
        }
        for (uint32_t member = 0; const auto& each : tree_.participants_) {
            if (each->state == ReductionMember::State::busy) {
                return;
            }
            if (each->state != ReductionMember::State::idle) {
                after({}, [this, member] { fail(member); });
                return;
            }
            ++member;
        }
        is_sending_ = true;
        for (uint32_t member = 0; const auto& each : tree_.participants_) {
            each->state = ReductionMember::State::busy;
            if (each->own) {
                each->own->start(operation_of(member));
            }
            ++member;
        }
    }

    /// In an all-gather a member gives only its own share, and in a reduce-scatter it takes only
    /// that. But where shares are less than a chunk, either is an all-reduce.
    [[nodiscard]] ReductionMember::Operation operation_of(uint32_t member) const {
        using enum workload::Collective::Kind;
        ReductionMember::Operation operation{reduction::Operator::sum, reduction::Type::f16,
                                             total_ - start_};
        const uint64_t members = shape.ranks.size();
        const auto edge = [&](uint64_t place) {
            return std::max(total_ * place / members, start_) - start_;
        };
        const ReductionMember::Range own{edge(member), edge(member + 1)};
        if (total_ / members >= chunk() && collective_.kind == allgather) {
            operation.op = reduction::Operator::copy;
            operation.gives = own;
        } else if (total_ / members >= chunk() && collective_.kind == reducescatter) {
            operation.takes = own;
        }
        return operation;
    }

    ReductionTree& tree_;
    workload::Collective collective_;
    uint64_t total_;
    uint64_t start_ = 0;      ///< of the members' operation, in the whole
    uint64_t unanswered_ = 0; ///< what arrives after halt(), and so is a part of what is skipped
    bool is_wanted_ = false;
    bool is_sending_ = false;
};

ReductionTree::ReductionTree(Cluster& cluster, const std::vector<uint32_t>& hcas, uint32_t number,
                             Time first_wait)
    : cluster_(cluster) {
    reduction::Join request;
    request.set(reduction::Join::version, reduction::Join::this_version);
    request.set(reduction::Join::job, number);
    request.set(reduction::Join::members, hcas.size());
    for (uint32_t member = 0; member < hcas.size(); ++member) {
        request.set(reduction::Join::rank, member);
        participants_.push_back(std::make_unique<Participant>(cluster, hcas[member], request,
                                                              first_wait, [this, member] {
                                                                  if (current_ != nullptr) {
                                                                      current_->note_change(member);
                                                                  }
                                                              }));
    }
}

ReductionTree::~ReductionTree() = default;

bool ReductionTree::is_settled() const {
    return std::ranges::none_of(participants_ | std::views::reverse, [](const auto& each) {
        return each->state == ReductionMember::State::joining;
    });
}

std::unique_ptr<Transfer> ReductionTree::make_transfer(Shape shape, Transfer::Handlers handlers) {
    return std::make_unique<Reduction>(*this, std::move(shape), std::move(handlers));
}

Time longest_round_trip(const fabric::Fabric& fabric, Time adding_delay) {
    constexpr uint64_t bits = uint64_t{4} * 8 * reduction::window * wire::Payload::capacity;
    constexpr int hops = 16;
    Time longest{};
    for (const fabric::Topology::Cable& cable : fabric.topology().cables()) {
        if (fabric.is_here(cable.a.node)) {
            const Time sending{bits * std::nano::den / fabric.port(cable.a).bits_per_second()};
            longest = std::max(longest, sending + (hops * cable.delay()));
        }
    }
    return std::ranges::max(on_each_rank(fabric, [&] { return longest; })) + (hops * adding_delay) +
           std::chrono::microseconds{100};
}

} // namespace weft::simulator
