// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// One of the kernel's own datagram QPs, with its buffers: QP1, IPoIB's, or the one for Ethernet
// frames.
#pragma once

#include "kernel/device.hpp"

#include <set>

namespace weft::kernel {

class DatagramQp {
  public:
    struct Arrival {
        std::span<const std::byte> payload;
        const weft_cqe& completion;
        Gid source; ///< both are zero if it had no GRH
        Gid destination;
    };

    struct Destination {
        weft_address address{};
        Qpn qp{};
        QKey qkey{};
    };

    /// `receive` may send, but not destroy this. `drained` is called when sends have completed.
    DatagramQp(
        Device& device, unsigned port, weft_qp_type type, uint32_t longest,
        std::function<void(const Arrival&)> receive, std::function<void()> drained = [] {});
    DatagramQp(const DatagramQp&) = delete;
    DatagramQp& operator=(const DatagramQp&) = delete;
    ~DatagramQp();

    [[nodiscard]] Qpn number() const { return Qpn{qp_.id()}; }
    void set_qkey(QKey qkey) { modify(WEFT_QPS_RTS, WEFT_ATTR_QKEY, qkey); }
    void attach(Gid group);
    void detach(Gid group);

    [[nodiscard]] bool has_room() const { return posted_ - completed_ < send_depth; }
    /// Drops the datagram if there is no room for it.
    void send(const Destination& to, std::span<const std::byte> header,
              std::span<const std::byte> payload = {});

  private:
    /// A turn brings at most 256 new packets, and the receives are posted again at its end.
    static constexpr uint8_t log_receive_depth = 8;
    static constexpr uint8_t log_send_depth = 7;
    static constexpr uint32_t receive_depth = 1 << log_receive_depth;
    static constexpr uint32_t send_depth = 1 << log_send_depth;

    void modify(weft_qp_state state, uint32_t mask, QKey qkey = QKey::gsi);
    [[nodiscard]] std::span<std::byte> slot(uint32_t index) const;
    void post_receive(uint16_t tag);
    void deliver(const weft_cqe& completion) const;
    void take_completions();

    Device& device_;
    unsigned port_;
    weft_qp_type type_;
    uint32_t slot_size_;
    std::function<void(const Arrival&)> receive_;
    std::function<void()> drained_;
    hosts::Buffer buffers_; ///< the receives' slots, then the sends'
    hosts::Queue sends_{log_send_depth, 7};
    hosts::Queue receives_{log_receive_depth, 5};
    hosts::Queue completions_{log_receive_depth + 1, 6};
    uint32_t posted_ = 0;
    uint32_t completed_ = 0;
    std::set<Gid> groups_;
    Object cq_{device_, Object::cq};
    Object qp_;
};

} // namespace weft::kernel
