// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A member of a reduction job, with real bytes, on a test's driver.
#pragma once

#include "hosts/reduction_member.hpp"
#include "support/network.hpp"

namespace weft::test {

class Reducer final : public hosts::ReductionMember::Transport {
  public:
    using Member = hosts::ReductionMember;

    struct Place {
        uint32_t rank;
        uint32_t members;
        uint64_t job = 1;
        uint16_t pkey_index = 0;
    };

    /// It asks to join.
    Reducer(Network& network, Driver& driver, Place place);

    /// On `input`, into `output`.
    void start(const Member::Operation& operation);
    /// Takes what has come, and sends again what is overdue.
    void poll();
    [[nodiscard]] bool is_waiting() const {
        return member.state() == Member::State::joining || member.state() == Member::State::busy;
    }
    /// As when its process is killed.
    void die();

    void send_join(Member::Tag tag) override;
    void connect(Member::Address tree) override;
    void send(Member::Tag tag, Member::Part part) override;
    /// Anything, to wherever its messages now go.
    void post(Member::Tag tag, std::span<const std::byte> data);

    Member member;
    std::vector<std::byte> input;
    std::vector<std::byte> output;
    Member::Address peer{Lid::permissive, wire::reduction::manager_qp};

  private:
    static constexpr uint32_t depth = 256;
    static constexpr uint32_t stride = wire::Grh::size + wire::Payload::capacity;

    void post_receive(uint16_t index);

    Network& network_;
    Driver& driver_;
    Place place_;
    Cq cq_ = driver_.make_cq();
    Region buffers_ = driver_.make_region(size_t{2} * depth * stride);
    Qp qp_ = driver_.make_qp(WEFT_QP_UD, cq_);
    Qp pulse_ = driver_.make_qp(WEFT_QP_RC, cq_);
    uint32_t sent_ = 0;
    uint32_t completed_ = 0;
    bool is_dead_ = false;
};

/// Runs until none of them is waiting, or for that long.
void run_reducers(Network& network, std::list<Reducer>& reducers, link::Time longest = 1min);

} // namespace weft::test
