// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Links that are down, flap, run slower than they could, or damage packets.
#include "diagnosis/examination.hpp"
#include "topology/parse.hpp"

namespace weft::telemetry {
namespace {

using link::Counters;

/// The highest bit error rate that the specification allows.
constexpr double worst_bit_error_rate = 1e-12;

class LinkCheck {
  public:
    LinkCheck(Examination& examination, const PortReading& port)
        : examination_(examination), port_(port), peer_(examination.peer_of(port)),
          change_(examination.change_of(port)) {}

    void check_state() const {
        const uint64_t changes =
            std::max(transitions(change_), transitions(examination_.change_of(peer_)));
        if (changes > 1) {
            report("flapping", "the link to {} went down or came up {} times in {:.1f} s", changes,
                   change_.seconds());
        } else if (port_.is_up()) {
            check_training();
        } else if (!examination_.is_dead(port_.end.node) && !examination_.is_dead(peer_.end.node)) {
            report("link-down", "the link to {} is down");
        }
    }

    /// Errors show only under traffic. So if too little passed between the readings to show that
    /// the link is clean, it is judged by its totals since the counters were cleared.
    void check_errors() const {
        const auto ratio = [](uint64_t errors, uint64_t words) {
            return static_cast<double>(errors) / std::max(32 * static_cast<double>(words), 1.0);
        };
        const uint64_t errors = change_.growth(&Counters::symbol_errors);
        const uint64_t words = change_.growth(&Counters::receive_words);
        const uint64_t damaged = change_.growth(&Counters::damaged);
        const double so_far = ratio(port_.counters.symbol_errors, port_.counters.receive_words);
        if (ratio(errors, words) > worst_bit_error_rate) {
            report("bit-errors", "from {}: {} symbol errors in {:.1f} s, a rate of about {:.0e}",
                   errors, change_.seconds(), ratio(errors, words));
        } else if (so_far > worst_bit_error_rate && so_far * 32 * static_cast<double>(words) < 10) {
            report("bit-errors",
                   "from {}: {} symbol errors since the counters were cleared, a rate of about "
                   "{:.0e}, and too little traffic now to tell whether that is over",
                   port_.counters.symbol_errors, so_far);
        } else if (damaged != 0) {
            report("packet-loss", "from {}: {} packets were lost in {:.1f} s", damaged,
                   change_.seconds());
        }
    }

  private:
    void check_training() const {
        if (const link::Rates could = (port_.supported & peer_.supported).best();
            port_.active.bits_per_second() < could.bits_per_second()) {
            report("degraded", "the link to {} runs at {}, and both ends can do {}",
                   fabric::to_string(port_.active), fabric::to_string(could));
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
