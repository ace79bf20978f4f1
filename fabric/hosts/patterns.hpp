// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Traffic patterns: which host sends to which.
#pragma once

#include "hosts/path_sls.hpp"

#include <string>

namespace weft::hosts {

/// Senders and receivers, by their places among `hosts`. Throws std::invalid_argument.
///
///     pairs        the first to the second, the third to the fourth, and so on
///     incast       all the others to the first
///     ring         each to the next
///     permutation  each to another, by the seed, and no two to the same
///     all-to-all   each to every other
std::vector<std::pair<size_t, size_t>> make_pairs(std::string_view pattern, size_t hosts,
                                                  unsigned seed);

/// Whether a named host takes part in the pattern with all its HCAs, or else only with its first.
constexpr bool uses_every_hca(std::string_view pattern) {
    return pattern != "pairs" && pattern != "incast" && pattern != "flows";
}

/// The note for the user when a host has several HCAs and only its first is used.
inline std::string note_on_first_hca(const std::string& host) {
    return host + " stands for its first HCA; name another as in " + host + "/2";
}

Peers peers_in(const std::vector<std::pair<size_t, size_t>>& pairs, size_t hosts);

} // namespace weft::hosts
