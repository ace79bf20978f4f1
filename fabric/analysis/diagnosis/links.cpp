// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Links that are down, flap, run slower than they could, take too long, or damage packets.
#include "diagnosis/examination.hpp"
#include "topology/parse.hpp"

namespace weft::telemetry {
namespace {

using link::Counters;

/// That of a kilometre of fibre. At HDR, a VL's 128 KiB of credit lasts for half of it.
constexpr link::Time longest_round_trip = std::chrono::microseconds{10};

class LinkCheck {
  public:
    LinkCheck(Examination& examination, const PortReading& port)
        : examination_(examination), port_(port), peer_(examination.peer_of(port)),
          change_(examination.change_of(port)) {}

    void check_state() const {
        const uint64_t changes =
            std::max(transitions(change_), transitions(examination_.change_of(peer_)));
        if (changes > most_changes()) {
            report("flapping", "the link to {} went down or came up {} times {}", changes,
                   examination_.period_of(change_));
        } else if (port_.is_up()) {
            check_training();
            check_delay();
        } else if (!examination_.is_dead(port_.end.node) && !examination_.is_dead(peer_.end.node)) {
            report("link-down", "the link to {} is down");
        }
    }

    /// Errors show only under traffic. So if too little passed between the readings to show that
    /// the link is clean, it is judged by its totals since the counters were cleared.
    void check_errors() const {
        const uint64_t errors = change_.growth(&Counters::symbol_errors);
        const uint64_t words = change_.growth(&Counters::receive_words);
        const uint64_t damaged = change_.growth(&Counters::damaged);
        const Counters& totals = port_.counters;
        const double so_far = bit_error_rate(totals.symbol_errors, totals.receive_words);
        if (totals.symbol_errors == UINT16_MAX && examination_.input.is_saved) {
            report("bit-errors", "from {}: SymbolErrorCounter is full, and counts no more");
        } else if (totals.receive_words == 0 &&
                   totals.symbol_errors != 0) { // a sweep may omit the data
            if (errors != 0 || totals.symbol_errors >= many_errors) {
                report("bit-errors", "from {}: {} symbol errors {}",
                       errors != 0 ? errors : totals.symbol_errors,
                       errors != 0 ? examination_.period_of(change_)
                                   : "since the counters were cleared");
            }
        } else if (bit_error_rate(errors, words) > worst_bit_error_rate) {
            report("bit-errors", "from {}: {} symbol errors {}, a rate of about {:.0e}", errors,
                   examination_.period_of(change_), bit_error_rate(errors, words));
        } else if (so_far > worst_bit_error_rate && so_far * 32 * static_cast<double>(words) < 10) {
            report("bit-errors",
                   "from {}: {} symbol errors since the counters were cleared, a rate of about "
                   "{:.0e}, and too little traffic now to tell whether that is over",
                   totals.symbol_errors, so_far);
        } else if (damaged != 0) {
            report("packet-loss", "from {}: {} packets were lost {}", damaged,
                   examination_.period_of(change_));
        }
    }

  private:
    /// Saved sweeps may be hours apart, in which a switch may restart once, and a host twice.
    [[nodiscard]] uint64_t most_changes() const {
        if (!examination_.input.is_saved) {
            return 1;
        }
        return examination_.now.is_on_switch(port_.peer) ? 2 : 4;
    }

    void check_training() const {
        if (const link::Rates could = (port_.supported & peer_.supported).best();
            port_.active.bits_per_second() < could.bits_per_second()) {
            report("degraded", "the link to {} runs at {}, and both ends can do {}",
                   fabric::to_string(port_.active), fabric::to_string(could));
        }
    }

    void check_delay() const {
        const link::Time time = std::max(port_.round_trip, peer_.round_trip);
        if (time > longest_round_trip && !port_.is_ethernet) {
            constexpr double bits_of_credit = 8.0 * link::Credits::buffer_blocks * link::block_size;
            const double seconds = Seconds{time}.count();
            report(
                "slow-cable",
                "the round trip to {} takes {:.0f} µs, so credit holds each lane to {}",
                seconds * 1e6,
                describe_bit_rate(std::min(bits_of_credit / seconds,
                                           static_cast<double>(port_.active.bits_per_second()))));
        }
    }

    /// Adds a finding. The peer port's name is the first argument of the format string.
    template <class... Arguments>
    void report(std::string_view kind, std::format_string<const std::string&, Arguments...> message,
                Arguments&&... arguments) const {
        const std::string peer = examination_.now.name_of(port_.peer);
        examination_.report(kind, port_,
                            weft::format(message, peer, std::forward<Arguments>(arguments)...));
    }

    Examination& examination_;
    const PortReading& port_;
    const PortReading& peer_;
    const Change& change_;
};

} // namespace

void examine_links(Examination& examination) {
    const Reading& now = examination.now;
    for (uint32_t node = 0; node < now.nodes.size(); ++node) {
        if (examination.is_dead(node)) {
            examination.findings.push_back(
                {"switch-down", now.name_of(node),
                 weft::format("all its {} links are down", now.ports_of(node).size())});
        }
    }
    for (const PortReading& port : now.ports) {
        const LinkCheck check{examination, port};
        if (examination.names_its_link(port)) {
            check.check_state();
        }
        check.check_errors();
    }
}

} // namespace weft::telemetry
