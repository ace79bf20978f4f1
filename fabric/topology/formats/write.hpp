// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A topology in the formats that others read.
#pragma once

#include "topology/topology.hpp"

#include <iosfwd>

namespace weft::fabric {

/// As ibnetdiscover prints it, and ibsim and weft read it. An unusual cable has its medium and
/// length after its rate.
void write_records(std::ostream& out, const Topology& topology);
/// As "ibnetdiscover -p" prints it.
void write_port_lines(std::ostream& out, const Topology& topology);
/// For Graphviz: switches in tiers above their hosts, and parallel cables as one edge.
void write_dot(std::ostream& out, const Topology& topology);
/// Slurm's topology.conf, with each host under one leaf.
void write_slurm(std::ostream& out, const Topology& topology);
/// A row for each cable, for a spreadsheet.
void write_csv(std::ostream& out, const Topology& topology);
void write_json(std::ostream& out, const Topology& topology);

} // namespace weft::fabric
