// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The files that Linux would show for a node, as far as libibumad and ibstatus read them.
#pragma once

#include "management/node.hpp"

#include <map>

namespace weft::daemon {

/// The end ports that programs can open, in the order of their devices.
std::vector<unsigned> umad_ports(const management::Node& node);

/// Each file's text, by its path.
std::map<std::string, std::string> sysfs_files(management::Node& node);

} // namespace weft::daemon
