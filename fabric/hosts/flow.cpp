// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hosts/flow.hpp"

#include <random>

namespace weft::hosts {

Pattern::Pattern() {
    const std::span<std::byte> bytes = buffer_.bytes();
    std::minstd_rand random;
    for (size_t index = 0; index < bytes.size(); ++index) {
        bytes[index] =
            index < period ? static_cast<std::byte>(random() >> 8) : bytes[index - period];
    }
}

bool FlowSink::write(uint64_t offset, hca::Piece piece) {
    bool is_right = offset == verified;
    piece.payload.for_each_part(piece.offset, piece.size, [&](std::span<const std::byte> part) {
        is_right &=
            std::memcmp(part.data(), pattern_.at(offset, part.size()).data(), part.size()) == 0;
        offset += part.size();
    });
    verified = is_right ? offset : verified;
    return is_right;
}

/// A flow that has gone may have left entries. No other flow here has its QP's number.
void FlowCq::poll() {
    while (const auto completion = queue_.poll<weft_cqe>()) {
        for (Flow* flow : flows_) {
            if (flow->qp.number == completion->qpn && flow->state_ == Flow::State::running) {
                flow->complete(*completion);
            }
        }
    }
    queue_.arm();
}

Flow::Flow(std::shared_ptr<FlowCq> cq, const FlowSettings& settings, const Pattern& pattern,
           std::function<void(const Progress&)> ended)
    : driver(cq->driver), cq_(std::move(cq)), settings_(settings), pattern_(pattern),
      ended_(std::move(ended)) {
    driver->map(pattern.buffer(), false);
    cq_->flows_.push_back(this);
}

Flow::~Flow() {
    driver->destroy(qp);
    std::erase(cq_->flows_, this);
}

void Flow::start(uint32_t key) {
    key_ = key;
    started_ = driver->adapter().scheduler().now();
    post();
}

Flow::Progress Flow::progress() const {
    return {state_, std::min(completed_ * settings_.message_size, settings_.bytes),
            driver->adapter().scheduler().now() - started_};
}

void Flow::post() {
    for (; posted_ - completed_ < settings_.outstanding &&
           posted_ * settings_.message_size < settings_.bytes;
         ++posted_) {
        const uint64_t offset = posted_ * settings_.message_size;
        const std::span<const std::byte> message = pattern_.at(
            offset, std::min<uint64_t>(settings_.message_size, settings_.bytes - offset));
        sends_.post(
            weft_send_wqe{
                .opcode = WEFT_OP_WRITE, .num_sge = 1, .remote_addr = offset, .rkey = key_},
            weft_sge{reinterpret_cast<uintptr_t>(message.data()),
                     static_cast<uint32_t>(message.size()), EmbeddedDriver::key});
    }
    driver->ring(qp);
}

void Flow::complete(const weft_cqe& completion) {
    if (completion.status == WEFT_WC_RETRY_EXCEEDED) {
        state_ = State::unreachable;
    } else if (completion.status != WEFT_WC_SUCCESS) {
        state_ = completion.status == WEFT_WC_REMOTE_ACCESS ? State::corrupt : State::refused;
    } else if (++completed_ * settings_.message_size >= settings_.bytes) {
        state_ = State::done;
    }
    state_ == State::running ? post() : ended_(progress());
}

} // namespace weft::hosts
