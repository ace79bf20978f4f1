// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model/stream.hpp"

namespace weft::sim {
namespace {

struct Request {
    weft_opcode opcode;
    uint32_t number;
    uint32_t offset = 0; ///< in the remote region
    uint32_t length = 8;
    Bytes data;
    weft_atomic_segment atomic{};
    bool signaled = false;
    weft_wc_status due = WEFT_WC_SUCCESS; ///< something else, if it has a mistake

    [[nodiscard]] bool is_send() const {
        return opcode == WEFT_OP_SEND || opcode == WEFT_OP_SEND_IMM;
    }
    [[nodiscard]] bool is_write() const {
        return opcode == WEFT_OP_WRITE || opcode == WEFT_OP_WRITE_IMM;
    }
    [[nodiscard]] bool is_atomic() const {
        return opcode == WEFT_OP_FETCH_ADD || opcode == WEFT_OP_COMPARE_SWAP;
    }
    [[nodiscard]] bool has_immediate() const {
        return opcode == WEFT_OP_SEND_IMM || opcode == WEFT_OP_WRITE_IMM;
    }
    [[nodiscard]] bool changes_memory() const { return is_write() || is_atomic(); }
    [[nodiscard]] bool overlaps(const Request& other) const {
        return offset < other.offset + other.length && other.offset < offset + length;
    }
    [[nodiscard]] std::span<const std::byte> part_of(std::span<const std::byte> memory) const {
        return memory.subspan(offset, length);
    }

    /// The whole model of a responder.
    void apply(Bytes& memory) const {
        if (is_write()) {
            std::ranges::copy(data, memory.begin() + offset);
        } else if (is_atomic()) {
            uint64_t word = 0;
            std::memcpy(&word, &memory[offset], sizeof word);
            if (opcode == WEFT_OP_FETCH_ADD) {
                word += atomic.swap_add;
            } else if (word == atomic.compare) {
                word = atomic.swap_add;
            }
            std::memcpy(&memory[offset], &word, sizeof word);
        }
    }
};

class Reliable final : public Stream {
  public:
    Reliable(Endpoint& from, Endpoint& to, const Terms& terms, Dice& dice)
        : Stream(from, to, terms, dice) {
        std::ranges::copy(model_, target_.of(0).begin());
    }

    void post(bool must_signal) override {
        if (pending_.size() == terms_.depth) {
            return;
        }
        Request request = choose();
        request.signaled = must_signal || pending_.size() + 1 == terms_.depth || !dice_.one_in(3);
        test::Send send = encode(request);
        if (terms_.makes_mistakes && request.length != 0 && dice_.one_in(30)) {
            status_for(request, send);
        }
        if (request.is_send() || request.has_immediate()) {
            expected_.push_back(request);
        }
        pending_.push_back(std::move(request));
        from_.driver.post(from_.qp, send);
    }

    void sent(const weft_cqe& completion) override {
        while (!pending_.empty() && !pending_.front().signaled &&
               static_cast<uint16_t>(pending_.front().number) != completion.tag) {
            succeed();
        }
        require(!pending_.empty() &&
                    static_cast<uint16_t>(pending_.front().number) == completion.tag,
                "request {} has completed out of order, or twice", completion.tag);
        completion.status == WEFT_WC_SUCCESS ? succeed() : fail(completion.status);
    }

    void received(const weft_cqe& completion) override {
        require(completion.tag == static_cast<uint16_t>(received_),
                "receive {} has completed out of order", completion.tag);
        if (completion.status != WEFT_WC_SUCCESS) {
            require(has_erred_ || is_excused(),
                    "a receive has failed with status {}, for no reason", completion.status);
            inbox_.release(received_++, terms_.longest);
            has_receive_failed_ = true;
            return;
        }
        require(!has_receive_failed_, "a receive has succeeded after one that failed");
        require(!expected_.empty(), "a message has arrived that was not sent, or twice");
        const Request request = std::move(expected_.front());
        expected_.pop_front();
        require(request.due == WEFT_WC_SUCCESS && completion.byte_len == request.length &&
                    ((completion.flags & WEFT_WC_WITH_IMM) != 0) == request.has_immediate() &&
                    (!request.has_immediate() || completion.imm == request.number),
                "a receive has got something other than request {}", request.number);
        require(request.is_send() ? same(inbox_.of(received_).first(request.length), request.data)
                                  : is_in_place(request),
                "request {} has been received with the wrong bytes", request.number);
        inbox_.release(received_++, request.is_send() ? request.length : 0);
    }

    /// Of the requests that failed, the first few may have taken effect, and one more in part.
    void check_end() const override {
        outbox_.check_all_released();
        inbox_.check_margins();
        target_.check_margins();
        Bytes before = model_;
        bool is_explained = same(target_.of(0), before);
        for (auto next = failed_.begin();
             !is_explained && next != failed_.end() && next->due == WEFT_WC_SUCCESS; ++next) {
            Bytes after = before;
            next->apply(after);
            is_explained = is_between(before, after);
            before = std::move(after);
        }
        require(is_explained, "the remote region is not what the requests make of it");
    }

  private:
    Request choose() {
        Request request{dice_.pick({WEFT_OP_WRITE, WEFT_OP_WRITE, WEFT_OP_WRITE_IMM, WEFT_OP_SEND,
                                    WEFT_OP_SEND_IMM, WEFT_OP_READ, WEFT_OP_READ, WEFT_OP_FETCH_ADD,
                                    WEFT_OP_COMPARE_SWAP}),
                        posted_++};
        if (request.is_atomic()) {
            request.offset = dice_.up_to((model_.size() / 8) - 1) * 8;
            request.atomic.swap_add = dice_.word();
            std::memcpy(&request.atomic.compare, &model_[request.offset], 8);
            return request;
        }
        request.length = dice_.one_in(3) ? terms_.longest - dice_.up_to(terms_.longest)
                                         : dice_.up_to(terms_.longest);
        request.offset = dice_.between(0, model_.size() - request.length);
        if (request.opcode != WEFT_OP_READ) {
            request.data = dice_.bytes(request.length);
        }
        return request;
    }

    test::Send encode(const Request& request) {
        // A read may see what later requests do, unless they wait for it.
        const bool needs_fence =
            request.changes_memory() && std::ranges::any_of(pending_, [&](const Request& earlier) {
                return earlier.opcode == WEFT_OP_READ && earlier.overlaps(request);
            });
        test::Send send{{.opcode = static_cast<uint8_t>(request.opcode),
                         .flags = static_cast<uint8_t>((request.signaled ? WEFT_SEND_SIGNALED : 0) |
                                                       (needs_fence ? WEFT_SEND_FENCE : 0)),
                         .imm = request.number,
                         .remote_addr = target_.region().address + request.offset,
                         .rkey = target_.region().key}};
        if (!request.data.empty() && request.length <= WEFT_MAX_INLINE && dice_.one_in(2)) {
            send.wqe.flags |= WEFT_SEND_INLINE;
            send.wqe.inline_length = request.length;
            send.extra = request.data;
            return send;
        }
        std::ranges::copy(request.data, outbox_.of(request.number).begin());
        send.sges = outbox_.list(request.number, request.length, dice_);
        return request.is_atomic() ? send.with(request.atomic) : send;
    }

    void status_for(Request& request, test::Send& send) {
        const test::Region& region = target_.region();
        if (!request.data.empty() && !send.sges.empty() && dice_.one_in(3)) {
            std::ranges::for_each(send.sges, [](weft_sge& sge) { sge.lkey ^= 1; });
            request.due = WEFT_WC_LOCAL_PROTECTION;
        } else if (!request.is_send()) {
            const uint32_t excess = request.is_atomic() ? 8 : 1;
            send.wqe.remote_addr = dice_.pick<uint64_t>(
                {send.wqe.remote_addr, region.address - excess,
                 region.address + region.bytes.size() - request.length + excess});
            send.wqe.rkey ^= send.wqe.remote_addr == region.address + request.offset ? 1 : 0;
            request.due = WEFT_WC_REMOTE_ACCESS;
        }
        has_erred_ |= request.due != WEFT_WC_SUCCESS;
    }

    void succeed() {
        const Request& request = pending_.front();
        require(failed_.empty(), "request {} has succeeded after one that failed", request.number);
        require(request.due == WEFT_WC_SUCCESS,
                "request {} has succeeded with a wrong key or address", request.number);
        require(expected_.empty() || expected_.front().number > request.number,
                "request {} has completed, but has not been received", request.number);
        if (request.opcode == WEFT_OP_READ || request.is_atomic()) {
            require(same(outbox_.of(request.number).first(request.length), request.part_of(model_)),
                    "request {} has fetched the wrong bytes", request.number);
        }
        require(!request.is_write() || is_in_place(request),
                "write {} has completed without its bytes", request.number);
        request.apply(model_);
        retire();
    }

    void fail(uint8_t status) {
        const Request& request = pending_.front();
        const bool is_of_the_connection =
            status == WEFT_WC_FLUSHED || status == WEFT_WC_RETRY_EXCEEDED;
        require(failed_.empty() ? status == request.due || (is_of_the_connection && is_excused())
                                : status == WEFT_WC_FLUSHED,
                "request {} has failed with status {}, for no reason", request.number, status);
        failed_.push_back(request);
        retire();
    }

    void retire() {
        outbox_.release(pending_.front().number, pending_.front().length);
        pending_.pop_front();
        ++completed_;
    }

    /// A QP that has refused a request answers no more, not even to repeat what was lost.
    [[nodiscard]] bool is_excused() const {
        return reverse->has_erred() || terms_.is_broken() || (has_erred_ && terms_.is_disturbed());
    }

    /// Or a later request may have changed them again.
    [[nodiscard]] bool is_in_place(const Request& write) const {
        const auto may_change_it = [&](const Request& other) {
            return other.number > write.number && other.changes_memory() && other.overlaps(write);
        };
        return same(write.part_of(target_.of(0)), write.data) ||
               std::ranges::any_of(pending_, may_change_it) ||
               std::ranges::any_of(failed_, may_change_it);
    }

    [[nodiscard]] bool is_between(const Bytes& before, const Bytes& after) const {
        const auto actual = target_.of(0);
        for (size_t at = 0; at < actual.size(); ++at) {
            if (actual[at] != before[at] && actual[at] != after[at]) {
                return false;
            }
        }
        return true;
    }

    /// The remote region, as the requests that have succeeded leave it.
    Bytes model_ = dice_.bytes((terms_.longest + 8) / 8 * 16);
    Slots target_{to_.driver, 1, static_cast<uint32_t>(model_.size())};
    std::deque<Request> pending_;
    std::deque<Request> expected_; ///< those that have yet to use a receive
    std::vector<Request> failed_;
    bool has_receive_failed_ = false;
};

} // namespace

std::unique_ptr<Stream> make_reliable(Endpoint& from, Endpoint& to, const Terms& terms,
                                      Dice& dice) {
    return std::make_unique<Reliable>(from, to, terms, dice);
}

} // namespace weft::sim
