// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Parses the options that describe nodes and cables, such as "speed=NDR length=3m". They are the
// same in a generator, a lab file and a command. A bad option throws std::invalid_argument.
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

    /// Takes speed= and width=, which give the maximum that a node or cable supports. A list such
    /// as "SDR+QDR" gives all that it supports.
    link::Rates take_rates(link::Rates otherwise);
    /// Takes link=.
    LinkLayer take_link(LinkLayer otherwise);
    /// Takes link=, pfc= and ecn=.
    LinkLayer take_switch_link(LinkLayer otherwise);
    /// Takes medium=, length=, mtu= and rate=.
    link::Cable take_cable(link::Cable otherwise);

    /// Throws if an option was given that no take call has asked for.
    void finish() const;

  private:
    std::vector<std::pair<std::string, std::string>> given_;
    std::vector<std::string> asked_;
};

} // namespace weft::fabric
