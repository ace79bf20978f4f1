// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A group member's verbs resources: a UD QP with buffers for its messages, and an RC QP that
// acknowledges the reduction tree's liveness probes (pulses). Failures throw std::system_error.
#pragma once

#include "hosts/reduction_member.hpp"

#include <functional>
#include <infiniband/verbs.h>
#include <memory>
#include <vector>
#include <weft/collectives.h>

namespace weft::collectives {

class Endpoint {
  public:
    using Address = hosts::ReductionMember::Address;
    using Tag = wire::reduction::Tag;
    using Receive = std::function<void(Address from, Tag tag, std::span<const std::byte> data)>;

    explicit Endpoint(const weft_group_attr& attr);

    [[nodiscard]] Qpn pulse_qp() const { return Qpn{pulse_->qp_num}; }
    /// Directs messages to the tree. Before this call they go to the local switch's manager QP.
    void connect(Address tree);
    /// Destroys the RC QP, so the tree detects that this member is gone even if messages are lost.
    void stop_pulse() { pulse_.reset(); }
    /// Drops the message if `depth` sends are already outstanding.
    void send(Tag tag, std::span<const std::byte> data);
    /// Returns whether anything had completed.
    bool poll(const Receive& receive);
    /// Blocks until there may be a completion to poll, for at most `longest`.
    void sleep(std::chrono::milliseconds longest);
    [[nodiscard]] bool is_sending() const { return sent_ != completed_; }

  private:
    template <class T> using Owned = std::unique_ptr<T, int (*)(T*)>;
    static constexpr unsigned depth = 4 * wire::reduction::window;
    static constexpr size_t buffer_size = sizeof(ibv_grh) + bytes(Mtu::b4096);

    [[nodiscard]] Owned<ibv_qp> make_qp(ibv_qp_type type, unsigned requests) const;
    [[nodiscard]] ibv_ah_attr way_to(Lid lid) const;
    [[nodiscard]] Owned<ibv_ah> make_handle(Lid lid) const;
    [[nodiscard]] std::byte* buffer(uint64_t index) { return &buffers_[index * buffer_size]; }
    void post_receive(uint64_t index);

    weft_group_attr attr_;
    std::vector<std::byte> buffers_ =
        std::vector<std::byte>(buffer_size * 2 * depth); ///< receive buffers, then send buffers
    Owned<ibv_pd> pd_;
    Owned<ibv_mr> mr_;
    Owned<ibv_comp_channel> channel_;
    Owned<ibv_cq> cq_;
    Owned<ibv_ah> to_manager_;
    Owned<ibv_ah> to_tree_{nullptr, ibv_destroy_ah};
    Owned<ibv_qp> qp_;
    Owned<ibv_qp> pulse_;
    Qpn peer_ = wire::reduction::manager_qp;
    uint64_t sent_ = 0;
    uint64_t completed_ = 0;
    bool is_armed_ = false;
};

} // namespace weft::collectives
