// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A stream of RDMA writes over one RC connection between two HCAs that have no host. When a write
// completes, what it left at the receiver is compared with what was sent.
#pragma once

#include "hosts/embedded_driver.hpp"

namespace weft::hosts {

struct FlowSettings {
    static constexpr uint32_t most_outstanding = 32;
    static constexpr uint32_t longest_message = 1 << 20;

    uint64_t bytes = UINT64_MAX; ///< in all
    uint32_t message_size = 64 << 10;
    uint32_t outstanding = 4; ///< messages; the receiver has a buffer for each
    Mtu mtu = Mtu::b4096;
};

class Flow {
  public:
    struct End {
        EmbeddedDriver& driver;
        unsigned port;
        uint16_t pkey_index;
        uint8_t sl = 0; ///< SL of the path from this end to the other
    };
    enum class State : uint8_t { running, done, stopped, unreachable, refused, corrupt };

    /// Random bytes that all flows send parts of.
    static Buffer make_pattern();

    /// `first_psn` should differ from earlier flows', whose packets may still be in flight.
    Flow(End from, End to, const FlowSettings& settings, const Buffer& pattern, Psn first_psn);
    ~Flow();

    [[nodiscard]] State state() const { return state_; }
    /// The bytes that have arrived and been verified.
    [[nodiscard]] uint64_t bytes() const {
        return std::min(completed_ * settings_.message_size, settings_.bytes);
    }
    [[nodiscard]] link::Time duration() const;

  private:
    [[nodiscard]] std::span<const std::byte> source(uint64_t message) const;
    [[nodiscard]] std::span<const std::byte> sink(uint64_t message) const;
    void post();
    void complete();
    void end(State state);

    EmbeddedDriver& from_;
    EmbeddedDriver& to_;
    FlowSettings settings_;
    const Buffer& pattern_;
    Queue sends_{5, 6};
    Queue completions_{5, 6};
    Buffer sink_;
    EmbeddedDriver::Qp requester_;
    EmbeddedDriver::Qp responder_;
    uint64_t posted_ = 0;
    uint64_t completed_ = 0;
    State state_ = State::running;
    link::Time started_;
    link::Time ended_{};
};

} // namespace weft::hosts
