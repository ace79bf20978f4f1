// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Keeps a node's files of /sys/class as real files in the lab's folder, for native programs.
#pragma once

#include "supervisor/supervisor.hpp"

namespace weft::lab {

class SysfsCopy {
  public:
    SysfsCopy(Supervisor& lab, uint32_t node) : lab_(lab), node_(node) {}

    Task<> refresh();

  private:
    Supervisor& lab_;
    uint32_t node_;
    std::map<std::string, std::string> written_;
};

} // namespace weft::lab
