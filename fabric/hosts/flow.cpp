// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hosts/flow.hpp"

#include <random>

namespace weft::hosts {
namespace {

/// Messages start at this many offsets in the pattern, so that none equals what its receive buffer
/// held before. The number is prime.
constexpr uint64_t starting_places = 4093;

weft_qp_attr path_between(Flow::End from, Flow::End to, const FlowSettings& settings, Psn psn,
                          uint32_t remote_qpn) {
    // An ACK timeout of 1 s, which outlasts the wait in a congested switch unless that discards.
    constexpr uint8_t timeout = 18;
    weft_address path = address_of(to.driver.adapter(), to.port, from.sl);
    path.port = from.port;
    path.pkey_index = from.pkey_index;
    return {.path = path,
            .access = WEFT_ACCESS_REMOTE_WRITE,
            .remote_qpn = remote_qpn,
            .send_psn = raw(psn),
            .recv_psn = raw(psn),
            .mtu = raw(settings.mtu),
            .timeout = timeout,
            .retry_count = 7};
}

} // namespace

Buffer Flow::make_pattern() {
    Buffer pattern{FlowSettings::longest_message + (starting_places * 64)};
    std::ranges::generate(pattern.bytes(), [random = std::minstd_rand{}]() mutable {
        return static_cast<std::byte>(random() >> 8);
    });
    return pattern;
}

Flow::Flow(End from, End to, const FlowSettings& settings, const Buffer& pattern, Psn first_psn)
    : from_(from.driver), to_(to.driver), settings_(settings), pattern_(pattern),
      sink_(size_t{settings.outstanding} * settings.message_size),
      requester_(
          from_.make_qp({.sends = &sends_, .completions = &completions_}, [this] { complete(); })),
      responder_(to_.make_target()), started_(from_.adapter().scheduler().now()) {
    from_.map(pattern, false);
    to_.map(sink_);
    from_.connect(requester_, path_between(from, to, settings, first_psn, responder_.number));
    to_.connect(responder_, path_between(to, from, settings, first_psn, requester_.number));
    post();
}

Flow::~Flow() {
    from_.destroy(requester_);
    to_.destroy(responder_);
    to_.unmap(sink_);
}

link::Time Flow::duration() const {
    return (state_ == State::running ? from_.adapter().scheduler().now() : ended_) - started_;
}

std::span<const std::byte> Flow::source(uint64_t message) const {
    return pattern_.bytes().subspan(
        message % starting_places * 64,
        std::min<uint64_t>(settings_.message_size,
                           settings_.bytes - (message * settings_.message_size)));
}

std::span<const std::byte> Flow::sink(uint64_t message) const {
    return sink_.bytes().subspan(message % settings_.outstanding * settings_.message_size,
                                 source(message).size());
}

void Flow::post() {
    const auto address = [](std::span<const std::byte> bytes) {
        return reinterpret_cast<uintptr_t>(bytes.data());
    };
    for (; posted_ - completed_ < settings_.outstanding &&
           posted_ * settings_.message_size < settings_.bytes;
         ++posted_) {
        sends_.post(weft_send_wqe{.opcode = WEFT_OP_WRITE,
                                  .num_sge = 1,
                                  .remote_addr = address(sink(posted_)),
                                  .rkey = EmbeddedDriver::key},
                    weft_sge{address(source(posted_)),
                             static_cast<uint32_t>(source(posted_).size()), EmbeddedDriver::key});
    }
    completions_.arm();
    from_.ring(requester_);
}

void Flow::complete() {
    while (const auto completion =
               state_ == State::running ? completions_.poll<weft_cqe>() : std::nullopt) {
        if (completion->status != WEFT_WC_SUCCESS) {
            end(completion->status == WEFT_WC_RETRY_EXCEEDED ? State::unreachable : State::refused);
        } else if (std::memcmp(source(completed_).data(), sink(completed_).data(),
                               sink(completed_).size()) != 0) {
            end(State::corrupt);
        } else if (++completed_ * settings_.message_size >= settings_.bytes) {
            end(State::done);
        }
    }
    if (state_ == State::running) {
        post();
    }
}

void Flow::end(State state) {
    state_ = state;
    ended_ = from_.adapter().scheduler().now();
}

} // namespace weft::hosts
