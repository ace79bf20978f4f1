// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The words in which people describe nodes and cables, such as "speed=NDR length=3m". They are the
// same in a generator, a lab file and a command. A wrong one throws std::invalid_argument.
#pragma once

#include "base/parse.hpp"
#include "link/cable.hpp"
#include "topology/link_layer.hpp"

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace weft::fabric {

link::Width parse_width(std::string_view text);
link::Speed parse_speed(std::string_view text);
std::optional<link::Medium> parse_medium(std::string_view text);
std::string_view to_string(link::Medium medium);
/// Such as "4xHDR".
std::string to_string(link::Rates rate);

class Options {
  public:
    /// Each word is KEY=VALUE, or a medium by itself.
    explicit Options(std::span<const std::string> words);

    std::optional<std::string> take(std::string_view key);
    unsigned take_count(std::string_view key, unsigned otherwise, unsigned most,
                        unsigned least = 1);

    /// speed= and width=, as the best that a node or cable has.
    link::Rates take_rates(link::Rates otherwise);
    /// link=.
    LinkLayer take_link(LinkLayer otherwise);
    /// The same, and pfc= and ecn=.
    LinkLayer take_switch_link(LinkLayer otherwise);
    /// medium=, length=, mtu= and rate=.
    link::Cable take_cable(link::Cable otherwise);

    /// Refuses the words that nobody has asked for.
    void finish() const;

  private:
    std::vector<std::pair<std::string, std::string>> given_;
    std::vector<std::string> asked_;
};

} // namespace weft::fabric
