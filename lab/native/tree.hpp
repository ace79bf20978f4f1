// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A tree of files that the fabric describes, and the supervisor writes out.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace weft::native {

/// Where a native host sees a real sysfs. Most of its own /sys is links to that.
constexpr const char* real_sysfs = "/run/weft/sys";

struct TreeEntry {
    enum Kind : uint8_t {
        file,
        live_file, ///< its text changes, so the preloaded library asks the fabric for it
        link,
    };

    Kind kind = file;
    std::string text; ///< or a link's target

    bool operator==(const TreeEntry&) const = default;
};

/// By paths that are relative to the root.
using Tree = std::map<std::string, TreeEntry>;

} // namespace weft::native
