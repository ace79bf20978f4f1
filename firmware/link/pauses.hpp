// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Ethernet's priority flow control (PFC). There are no credits: a sender goes on until it is told
// to pause. So a receiver must ask early, and keep headroom for the data in flight. Each of the
// eight priorities is paused separately, and has its own VL.
#pragma once

#include "link/vls.hpp"

namespace weft::link {

class Port;

class Pauses {
  public:
    // Buffer thresholds and sizes for each priority of a port, in 64-byte blocks.
    static constexpr uint32_t resume_at = (192 << 10) / block_size;
    static constexpr uint32_t pause_at = (256 << 10) / block_size;
    /// The most that a cable holds: 2 km at 400 Gb/s. A longer one does not reach its rate.
    static constexpr uint32_t in_flight = (512 << 10) / block_size;
    /// The whole buffer. Its extra 256 KiB fits two long trains, which a pause does not split.
    static constexpr uint32_t buffer = pause_at + in_flight + ((256 << 10) / block_size);

    static constexpr uint8_t every_priority = UINT8_MAX;

    Pauses(Scheduler& scheduler, Port& port);

    /// Reserves space in the port's buffer for a received packet. If there is no room, counts an
    /// overrun and returns false.
    [[nodiscard]] bool buffer_packet(Packet& packet);

    [[nodiscard]] const Credits& buffer_of(unsigned priority) const { return buffers_[priority]; }

    /// Handles a received frame that is addressed to Mac::flow_control.
    void obey(Packet& frame);
    /// From now on, pauses of other priorities than those in the mask are ignored.
    void obey_only(uint8_t priorities) { obeyed_ = priorities; }
    [[nodiscard]] uint8_t obeyed() const { return obeyed_; }
    /// For each priority, how many of the received frames have named it.
    [[nodiscard]] const std::array<uint64_t, data_vls>& indications() const { return indications_; }
    /// Clears all pauses, because the link has gone down.
    void forget();
    /// Adds the pause that is still going on to the port's counter.
    void count_time();

    /// Whether the port sends pause frames. If not, it drops the packets that it has no room for.
    bool is_lossless = true;

  private:
    [[nodiscard]] Time length_of(unsigned quanta) const;
    void ask(unsigned priorities, uint16_t quanta);
    void keep_asking();
    void look_for_room();
    void end_pauses();

    Scheduler& scheduler_;
    Port& port_;

    // As a receiver.
    std::array<Credits, data_vls> buffers_;
    unsigned asked_ = 0; ///< a mask of the priorities that the peer was asked to pause
    Task looker_{[this] { look_for_room(); }};
    std::function<void()> on_room_{[this] { scheduler_.soon(looker_); }};
    Timer repeater_{[this] { keep_asking(); }};

    // As a sender.
    uint8_t obeyed_ = every_priority;
    std::array<uint64_t, data_vls> indications_{};
    std::array<Time, data_vls> paused_until_{};
    std::optional<Time> uncounted_since_; ///< while any priority is paused
    Timer ender_{[this] { end_pauses(); }};
};

} // namespace weft::link
