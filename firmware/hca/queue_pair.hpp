// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A queue pair: one end of a conversation. Its requester works through the send queue, and its
// responder serves the other end's requests. This class holds what they share: state, path and
// queues.
#pragma once

#include "hca/paging.hpp"
#include "hca/transport/requester.hpp"
#include "hca/transport/responder.hpp"

namespace weft::hca {

struct Resources;

class QueuePair {
  public:
    /// The objects that the request names, already looked up. Those that do not apply are null.
    struct Links {
        Context* context;
        CompletionQueue* send_cq;
        CompletionQueue* recv_cq;
        SharedReceiveQueue* srq;
    };

    QueuePair(Resources& resources, uint32_t number, const weft_create_qp& request, Links links);

    [[nodiscard]] Resources& resources() const { return resources_; }
    [[nodiscard]] uint32_t number() const { return number_; }
    [[nodiscard]] weft_qp_type type() const { return static_cast<weft_qp_type>(created_.type); }
    [[nodiscard]] wire::Service service() const { return service_; }
    [[nodiscard]] bool is_reliable() const {
        return service_ == wire::Service::rc || service_ == wire::Service::xrc;
    }
    [[nodiscard]] bool is_datagram() const { return service_ == wire::Service::ud; }
    [[nodiscard]] bool has_flag(weft_qp_flags flag) const { return (created_.flags & flag) != 0; }
    [[nodiscard]] bool is_kernels() const { return created_.context == WEFT_KERNEL_CONTEXT; }
    [[nodiscard]] uint32_t xrcd() const { return created_.xrcd; }
    [[nodiscard]] uint16_t bell() const { return bell_; }
    [[nodiscard]] Right right(uint32_t access = 0) const {
        return {created_.pd, number_, access, writes_in_order};
    }
    [[nodiscard]] const weft_qp_attr& attributes() const { return attributes_; }
    [[nodiscard]] weft_qp_state state() const {
        return static_cast<weft_qp_state>(attributes_.state);
    }
    [[nodiscard]] Mtu mtu() const { return Mtu{attributes_.mtu}; }
    [[nodiscard]] Egress& egress() const { return *egress_; }
    /// The service level or priority of a connection.
    [[nodiscard]] unsigned sl() const { return egress_->sl_of(attributes_.path); }
    void count(weft_counter counter) const {
        ++egress_->counters[counter];
        if (counter_set) {
            ++counter_set->counters[counter];
            ++egress_->counted_in_sets[counter];
        }
    }

    // Defined in queue_pair_states.cpp.
    weft_cmd_status modify(const weft_qp_attr& change);
    [[nodiscard]] weft_qp_attr query() const;
    /// Enters the error state, in which every work request completes as flushed.
    void fail();
    /// Fails the QP and raises an asynchronous event, for errors that no completion can report.
    void fail_with_event(weft_event_type event);
    /// After a failed send: on an unreliable QP, only the send queue stops.
    void fail_send();
    /// The requester has nothing in progress.
    void send_queue_drained();
    /// Switches to the alternate path, if one is armed.
    bool migrate();

    /// Looks for new work, as when its doorbell is rung.
    void ring();
    /// Takes a packet that arrived at `port` with this QP's number.
    void receive(Egress& port, link::Packet& packet);
    /// Takes a raw Ethernet frame, on a QP of type WEFT_QP_FRAMES.
    void receive_frame(const link::Packet& frame);

    /// Starts a packet to the other end of a connection.
    [[nodiscard]] link::PacketPtr make_packet(wire::Operation operation, Psn psn) const;

    /// Writes a completion. A CQ overrun is fatal to the QP.
    void complete(CompletionQueue* cq, const weft_cqe& completion, bool solicited);
    /// Has finish_turn() called, once payloads no longer refer to this QP's buffers.
    void finish_later();

    /// After an access to memory has failed: whether to wait for a page, and then try again. The
    /// message goes on for `more` bytes after that access.
    bool awaits_page(uint64_t more = 0);

    uint32_t users = 0; ///< the multicast groups that it has joined
    bool writes_in_order = false;
    std::unique_ptr<Throttle> throttle;
    Use<CounterSet> counter_set;

  private:
    void reset();
    void finish_turn();
    void resume_after_fault();
    void enter(weft_qp_state from, const weft_qp_attr& change);
    bool accept_path(const Egress& port, const link::Packet& packet);
    // Defined in queue_pair_congestion.cpp.
    void receive_notification(Egress& port, const link::Packet& packet);
    void heed_marks(const link::Packet& packet);
    void heed_ecn(const link::Packet& packet);
    void notify(const link::Packet& marked, Qpn sender);
    void slow_down(const link::Packet& packet);

    Resources& resources_;
    uint32_t number_;
    wire::Service service_;
    uint16_t bell_ = 0;
    Egress* egress_ = nullptr;
    weft_qp_attr attributes_{};
    bool established_ = false;
    link::Time next_notification_{}; ///< on Ethernet, the earliest time for the next CNP
    std::optional<Requester> requester_;
    std::optional<Receiver> receiver_;
    std::optional<Responder> responder_;
    weft_create_qp created_;
    Use<Context> context_;
    Use<CompletionQueue> send_cq_;
    Use<CompletionQueue> recv_cq_;
    Use<SharedReceiveQueue> srq_;
    link::Task doorbell_{[this] { ring(); }};
    link::Task finisher_{[this] { finish_turn(); }};

  public:
    std::unique_ptr<Paging> paging; ///< made at the QP's first page fault
};

/// Whether the packet has come from the far end of that path.
bool came_by(const weft_address& path, const Egress& port, const link::Packet& packet);

constexpr bool has_send_queue(const weft_create_qp& qp) { return qp.type != WEFT_QP_XRC_TARGET; }
constexpr bool can_receive(const weft_create_qp& qp) { return qp.type != WEFT_QP_XRC_INITIATOR; }
constexpr bool has_recv_cq(const weft_create_qp& qp) {
    return has_send_queue(qp) && can_receive(qp);
}
constexpr bool has_recv_queue(const weft_create_qp& qp) {
    return has_recv_cq(qp) && (qp.flags & WEFT_QP_USE_SRQ) == 0;
}

/// The number that the driver uses for QP0 or QP1 of a port.
constexpr uint32_t special_qp_number(unsigned port, Qpn qpn) { return ((port - 1) * 2) + raw(qpn); }

} // namespace weft::hca
