// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Keeps each native host's /sys and /dev/infiniband as real files, in the host's folder.
#pragma once

#include "native/tree.hpp"
#include "supervisor/event_loop.hpp"

namespace weft::lab {

class Supervisor;

class HostFiles {
  public:
    explicit HostFiles(Supervisor& lab) : lab_(lab) {}

    /// Brings them up to date, once the HCAs that are restarting are back.
    Task<> catch_up();
    /// Does so twice a second, for programs that do not load libweft-native.so.
    Task<> keep_fresh();

  private:
    Task<> refresh();

    Supervisor& lab_;
    std::map<std::string, native::Tree> written_; ///< by host
};

} // namespace weft::lab
