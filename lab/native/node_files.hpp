// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The files that Linux would show for a node, as far as libibumad and ibstatus read them.
#pragma once

#include "management/node.hpp"

#include <map>

namespace weft::native {

/// Each file's text, by its path.
using Texts = std::map<std::string, std::string>;

/// The end ports that programs can open, in the order of their devices.
std::vector<unsigned> umad_ports(const management::Node& node);

std::string gid_text(Gid gid);
/// Those in the device's folder, and those in a port's. The texts have no newline.
Texts device_files(const management::Node& node);
Texts port_files(management::Node& node, unsigned number);

/// All that "weft mad" shows, by their full paths.
Texts sysfs_files(management::Node& node);

} // namespace weft::native
