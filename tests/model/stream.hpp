// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// One direction of a pair of QPs: makes random requests, and judges what becomes of them. It knows
// verbs only, and nothing of packets, PSNs or retries.
#pragma once

#include "model/slots.hpp"

#include <deque>

namespace weft::sim {

struct Endpoint {
    test::Driver& driver;
    uint16_t lid;
    test::Cq cq;
    test::Qp qp;
};

/// What the streams of one pair share.
struct Terms {
    static constexpr uint32_t qkey = 0x1234;

    weft_qp_type type;
    uint32_t depth;   ///< of requests outstanding, and of receives
    uint32_t longest; ///< message
    bool makes_mistakes;
    /// Whether anything at all may have been lost, doubled or delayed so far.
    std::function<bool()> is_disturbed;
    /// Whether the fabric has been bad enough for retries to run out.
    std::function<bool()> is_broken;
};

class Stream {
  public:
    Stream(Endpoint& sender, Endpoint& receiver, const Terms& terms, Dice& dice)
        : from_(sender), to_(receiver), terms_(terms), dice_(dice) {}
    Stream(const Stream&) = delete;
    Stream& operator=(const Stream&) = delete;
    virtual ~Stream() = default;

    /// Does nothing if the queue is full. Only a signaled request is sure to be heard of again.
    virtual void post(bool must_signal) = 0;
    /// Up to that many.
    void post_receives(uint32_t count) {
        for (; count != 0 && receives_posted_ - received_ < terms_.depth;
             --count, ++receives_posted_) {
            test::Driver::post_receive(
                to_.qp.receives, inbox_.list(receives_posted_, terms_.longest + grh_room(), dice_),
                receives_posted_);
        }
        to_.driver.ring(to_.qp.bell);
    }

    virtual void sent(const weft_cqe& completion) = 0;
    virtual void received(const weft_cqe& completion) = 0;

    [[nodiscard]] bool is_idle() const { return completed_ == posted_; }
    [[nodiscard]] bool has_erred() const { return has_erred_; }
    /// Once nothing is on its way any more.
    virtual void check_end() const = 0;

    const Stream* reverse = nullptr;

  protected:
    [[nodiscard]] uint32_t grh_room() const { return terms_.type == WEFT_QP_UD ? 40 : 0; }

    Endpoint& from_;
    Endpoint& to_;
    const Terms& terms_;
    Dice& dice_;
    Slots outbox_{from_.driver, terms_.depth, terms_.longest + 9};
    Slots inbox_{to_.driver, terms_.depth, terms_.longest + grh_room() + 9};
    uint32_t posted_ = 0;
    uint32_t completed_ = 0;
    uint32_t receives_posted_ = 0;
    uint32_t received_ = 0;
    bool has_erred_ = false; ///< it has posted a request that must fail
};

/// RC: each request takes effect once, in order and intact, or is reported to have failed.
std::unique_ptr<Stream> make_reliable(Endpoint& from, Endpoint& to, const Terms& terms, Dice& dice);
/// UC and UD: what arrives is intact, and on a sound fabric all does.
std::unique_ptr<Stream> make_unreliable(Endpoint& from, Endpoint& to, const Terms& terms,
                                        Dice& dice);

} // namespace weft::sim
