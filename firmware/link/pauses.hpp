// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Ethernet's flow control. It has no credits: a sender goes on until it is told to pause. So a
// receiver must ask early, and keep room for all that is already on its way. Each of the eight
// priorities is paused by itself, and has a VL of its own.
#pragma once

#include "link/vls.hpp"

namespace weft::link {

class Port;

class Pauses {
  public:
    // For each priority of a port, in blocks.
    static constexpr uint32_t resume_at = (192 << 10) / block_size;
    static constexpr uint32_t pause_at = (256 << 10) / block_size;
    /// The most that a cable holds: 2 km at 400 Gb/s. A longer one does not reach its rate.
    static constexpr uint32_t in_flight = (512 << 10) / block_size;
    /// With room for two long trains, which are not split for a pause.
    static constexpr uint32_t buffer = pause_at + in_flight + ((256 << 10) / block_size);

    Pauses(Scheduler& scheduler, Port& port);

    /// Gives a packet that has come in a place in the port's buffer. Returns false, having counted
    /// it, if there is no room.
    [[nodiscard]] bool buffer_packet(Packet& packet);

    [[nodiscard]] const Credits& buffer_of(unsigned priority) const { return buffers_[priority]; }

    /// For a frame to the flow control address.
    void obey(Packet& frame);
    /// The link has gone down.
    void forget();
    /// Adds the pause that is still going on to the port's counter.
    void count_time();

    /// Whether it asks for pauses. If not, it drops what it has no room for.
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
    unsigned asked_ = 0; ///< a mask of priorities
    Task looker_{[this] { look_for_room(); }};
    std::function<void()> on_room_{[this] { scheduler_.soon(looker_); }};
    Timer repeater_{[this] { keep_asking(); }};

    // As a sender.
    std::array<Time, data_vls> paused_until_{};
    std::optional<Time> uncounted_since_; ///< while any priority is paused
    Timer ender_{[this] { end_pauses(); }};
};

} // namespace weft::link
