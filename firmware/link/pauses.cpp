// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "link/port.hpp"

namespace weft::link {
namespace {

using wire::PauseFrame;

constexpr uint16_t longest_pause = UINT16_MAX;

} // namespace

Pauses::Pauses(Scheduler& scheduler, Port& port) : scheduler_(scheduler), port_(port) {
    buffers_.fill(Credits{buffer});
}

/// On an unpaced cable, pauses last as long as at 1 Gb/s, so that they need fewer repeats.
Time Pauses::length_of(unsigned quanta) const {
    constexpr uint64_t slow = 1'000'000'000;
    return Time{uint64_t{quanta} * PauseFrame::bits_in_a_quantum * std::nano::den /
                (port_.is_paced() ? port_.bits_per_second() : slow)};
}

bool Pauses::buffer_packet(Packet& packet) {
    const unsigned priority = packet.lrh.get(wire::Lrh::vl);
    Credits& room = buffers_[priority];
    const uint32_t blocks = packet.blocks * packet.count();
    if (room.available() < blocks) {
        ++port_.counters.buffer_overruns;
        ++port_.counters.receive_errors;
        return false;
    }
    packet.credit.take(room, blocks);
    if (is_lossless && room.available() < buffer - pause_at && (asked_ >> priority & 1) == 0) {
        asked_ |= 1U << priority;
        keep_asking();
        scheduler_.soon(looker_);
    }
    return true;
}

/// Renews the pause at half its length. Pauses expire so that a lost frame cannot stop a link.
void Pauses::keep_asking() {
    if (asked_ != 0) {
        ask(asked_, longest_pause);
        scheduler_.start(repeater_, length_of(longest_pause) / 2);
    }
}

void Pauses::look_for_room() {
    unsigned roomy = 0;
    for (unsigned priority = 0; priority < data_vls; ++priority) {
        if ((asked_ >> priority & 1) != 0 &&
            buffers_[priority].cover(buffer - resume_at, on_room_)) {
            roomy |= 1U << priority;
        }
    }
    if (roomy != 0) {
        asked_ &= ~roomy;
        ask(roomy, 0);
    }
}

void Pauses::ask(unsigned priorities, uint16_t quanta) {
    PacketPtr packet = scheduler_.packets().make_cleared();
    packet->lrh.set(wire::Lrh::framing, wire::Framing::opaque);
    packet->ethernet.set_macs(port_.mac(), Mac::flow_control);
    packet->ethernet.set(wire::Ethernet::type, wire::EtherType::control);
    PauseFrame frame;
    std::ranges::copy(packet->ethernet.bytes().first(wire::addresses_size), frame.bytes().begin());
    frame.set(PauseFrame::type, wire::EtherType::control);
    frame.set(PauseFrame::opcode, PauseFrame::by_priority);
    frame.set(PauseFrame::priorities, priorities);
    for (unsigned priority = 0; priority < data_vls; ++priority) {
        frame.set_quanta(priority, (priorities >> priority & 1) != 0 ? quanta : 0);
    }
    packet->payload.assign(frame.bytes());
    packet->seal();
    ++port_.counters.pauses_sent;
    port_.send_at_once(std::move(packet));
}

void Pauses::obey(Packet& frame) {
    const auto pause =
        frame.framing() == wire::Framing::opaque && frame.payload.size() >= PauseFrame::size
            ? PauseFrame::read(frame.payload.edit())
            : PauseFrame{};
    if (pause.get(PauseFrame::opcode) != PauseFrame::by_priority) {
        ++port_.counters.receive_errors;
        ++port_.counters.malformed;
        return;
    }
    ++port_.counters.pauses_received;
    for (unsigned priority = 0; priority < data_vls; ++priority) {
        const unsigned is_named = pause.get(PauseFrame::priorities) >> priority & 1;
        indications_[priority] += is_named;
        if ((is_named & obeyed_ >> priority) != 0) {
            paused_until_[priority] = scheduler_.running_time() + length_of(pause.quanta(priority));
        }
    }
    end_pauses();
}

void Pauses::end_pauses() {
    const Time now = scheduler_.running_time();
    unsigned paused = 0;
    Time next = Time::max();
    for (unsigned priority = 0; priority < data_vls; ++priority) {
        if (paused_until_[priority] > now) {
            paused |= 1U << priority;
            next = std::min(next, paused_until_[priority]);
        }
    }
    count_time();
    uncounted_since_ = paused != 0 ? std::optional{now} : std::nullopt;
    paused != 0 ? scheduler_.start(ender_, next - now) : ender_.stop();
    port_.pause(paused);
}

void Pauses::count_time() {
    if (uncounted_since_) {
        const Time now = scheduler_.running_time();
        port_.counters.paused_time += (now - std::exchange(*uncounted_since_, now)).count();
    }
}

void Pauses::forget() {
    asked_ = 0;
    paused_until_ = {};
    end_pauses();
}

} // namespace weft::link
