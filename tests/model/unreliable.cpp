// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model/stream.hpp"

namespace weft::sim {
namespace {

/// Each message has its number as immediate data.
class Unreliable final : public Stream {
  public:
    using Stream::Stream;

    void post(bool /*must_signal*/) override {
        if (posted_ - completed_ == terms_.depth ||
            (!terms_.is_disturbed() && posted_ >= receives_posted_)) {
            return;
        }
        const Bytes& data = messages_.emplace_back(dice_.bytes(dice_.up_to(terms_.longest)));
        std::ranges::copy(data, outbox_.of(posted_).begin());
        test::Send send{{.opcode = WEFT_OP_SEND_IMM,
                         .flags = WEFT_SEND_SIGNALED,
                         .imm = posted_,
                         .qkey = Terms::qkey,
                         .remote_qpn = to_.qp.number},
                        outbox_.list(posted_, data.size(), dice_)};
        ++posted_;
        from_.driver.post(
            from_.qp, terms_.type == WEFT_QP_UD ? send.with(weft_address{.dlid = to_.lid}) : send);
    }

    /// The buffer is reused at once, though its packets may still be on their way.
    void sent(const weft_cqe& completion) override {
        require(completion.status == WEFT_WC_SUCCESS &&
                    completion.tag == static_cast<uint16_t>(completed_),
                "unreliable request {} has completed out of order, or with status {}",
                completion.tag, completion.status);
        outbox_.release(completed_, messages_.at(completed_).size());
        ++completed_;
    }

    void received(const weft_cqe& completion) override {
        require(completion.status == WEFT_WC_SUCCESS &&
                    completion.tag == static_cast<uint16_t>(received_) && completion.imm < posted_,
                "unreliable receive {} has completed wrongly", completion.tag);
        require(completion.imm == received_ || terms_.is_disturbed(),
                "message {} has come out of turn on a sound fabric", completion.imm);
        require(same(inbox_.of(received_).first(completion.byte_len).subspan(grh_room()),
                     messages_[completion.imm]),
                "unreliable message {} has arrived with the wrong bytes", completion.imm);
        // A message that broke off may have used the receive before.
        inbox_.release(received_++, terms_.longest + grh_room());
    }

    void check_end() const override {
        require(received_ == posted_ || terms_.is_disturbed(), "a sound fabric has lost a message");
        outbox_.check_all_released();
        inbox_.check_margins();
    }

  private:
    std::vector<Bytes> messages_;
};

} // namespace

std::unique_ptr<Stream> make_unreliable(Endpoint& from, Endpoint& to, const Terms& terms,
                                        Dice& dice) {
    return std::make_unique<Unreliable>(from, to, terms, dice);
}

} // namespace weft::sim
