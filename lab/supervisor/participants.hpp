// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The HCAs that take part in traffic or in a simulation, and the SLs of their paths.
#pragma once

#include "supervisor/call.hpp"

namespace weft::lab {

struct Participants {
    std::vector<daemon::ChosenHca> hcas;

    /// Asks the fabric to choose. Tells the client if only a named host's first HCA takes part.
    static Task<Participants> choose(Call& call, daemon::ChooseHcas request);

    /// The HCAs' node indexes in the topology.
    [[nodiscard]] std::vector<uint32_t> indexes() const;

    struct Sls {
        hosts::PathSls of_paths;
        bool are_known = true; ///< false if an SA did not answer; its paths then have SL 0
    };
    /// Queries the SAs for each path's SL, unless one SL is `given` for all.
    Task<Sls> find_sls(Supervisor& lab, std::optional<uint8_t> given, hosts::Peers peers,
                       PKey pkey) const;
};

} // namespace weft::lab
