// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A node's files in /sys/class, as real files in the lab's folder. Programs on the host list them
// there, and read them there if they open them in a way that libweft-umad.so does not see.
#pragma once

#include "api/lab.hpp"

#include <map>

namespace weft::lab {

class SysfsCopy {
  public:
    /// `node` is a name, description or GUID.
    SysfsCopy(const Lab& lab, const std::string& node);

    /// In the topology.
    [[nodiscard]] uint32_t index() const { return index_; }
    /// The node's own, within the lab's folder. It has the copy as "sys".
    [[nodiscard]] std::string folder() const { return std::format("nodes/{}", index_); }
    void refresh();

  private:
    const Lab& lab_;
    uint32_t index_;
    std::map<std::string, std::string> written_;
};

} // namespace weft::lab
