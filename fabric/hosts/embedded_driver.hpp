// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A driver for an HCA that has no VM. It uses the same commands, rings and doorbells as a guest's
// driver, so its traffic takes the same path through the HCA. Its DMA addresses are plain pointers.
#pragma once

#include "hca/function.hpp"
#include "hosts/queue.hpp"

#include <cstdlib>

namespace weft::hosts {

class EmbeddedDriver {
  public:
    /// A memory key for all mapped buffers, with local access and remote write access.
    static constexpr uint32_t key = 1 << WEFT_KEY_SHIFT;
    /// A memory key under which every address reads as zeros and discards writes.
    static constexpr uint32_t blank_key = 2 << WEFT_KEY_SHIFT;

    explicit EmbeddedDriver(hca::Adapter& adapter);
    EmbeddedDriver(const EmbeddedDriver&) = delete;
    EmbeddedDriver& operator=(const EmbeddedDriver&) = delete;

    [[nodiscard]] hca::Adapter& adapter() const { return function_.adapter; }

    /// Mapping a buffer again does nothing.
    void map(const Buffer& buffer, bool writable = true);
    void unmap(const Buffer& buffer);

    struct Qp {
        uint32_t number = 0;
        uint16_t bell = 0;
    };
    /// Null for a queue that is not used. The queues must outlive the QP.
    struct Queues {
        const Queue* sends = nullptr;
        const Queue* receives = nullptr;
        const Queue* completions = nullptr;
    };
    /// Creates a QP and its CQ. `completed` is called when the armed CQ gets an entry.
    Qp make_qp(Queues queues, std::function<void()> completed, weft_qp_type type = WEFT_QP_RC);
    /// A CQ that several QPs can share. It must outlive them.
    struct Cq {
        uint32_t number = 0;
    };
    Cq make_cq(const Queue& completions, std::function<void()> completed);
    /// Creates a QP that only sends.
    Qp make_sender(const Queue& sends, Cq cq);
    /// Creates a QP that only receives RDMA writes.
    Qp make_target() {
        return make_qp({}, [] {});
    }
    /// Gives the QP's peer a key to write to `memory` by, from address 0, until the QP is
    /// destroyed.
    uint32_t expose(Qp qp, hca::IndirectMemory& memory);
    void connect(Qp qp, weft_qp_attr attributes);
    [[nodiscard]] weft_qp_attr query(Qp qp);
    void destroy(Qp qp) noexcept { release(qp.number); }
    void destroy(Cq cq) noexcept { release(cq.number); }
    void ring(Qp qp);

  private:
    struct Owned {
        Queues queues;
        std::function<void()> completed = [] {};
    };

    template <class Body = uint8_t> Body command(uint8_t opcode, uint32_t object, Body body = {});
    /// A QP, its own CQ and its key have one number.
    uint32_t take_number(Owned owned);
    void release(uint32_t number) noexcept;
    weft_ring layout_of(const Queue* queue);
    Qp create_qp(uint32_t number, Cq cq, weft_qp_type type);
    void take_events();
    static uint32_t key_of(Qp qp) { return qp.number << WEFT_KEY_SHIFT; }

    Buffer doorbell_page_{sizeof(weft_doorbell_page)};
    Queue events_{8, 3};
    Queue idle_{0, 6}; ///< stands in for the queues that are never used
    hca::Function function_;
    std::vector<Owned> qps_; ///< by number, from WEFT_FIRST_QPN
    std::vector<uint32_t> free_numbers_;
};

} // namespace weft::hosts
