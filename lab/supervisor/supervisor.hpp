// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The supervisor is the process that a lab's others are children of: the fabric, the QEMUs and
// their SSH connections. It records how they fail, and they end when it does.
#pragma once

#include "api/lab.hpp"

namespace weft::lab {

/// Ties a new lab to the process that started it: if that process ends in any way before release(),
/// so does the lab.
class Tether {
  public:
    explicit Tether(posix::Fd socket) : socket_(std::move(socket)) {}

    void release();

  private:
    posix::Fd socket_;
};

/// Returns once the lab exists, long before it is ready. `lock` is Lab::claim()'s, and the lab's
/// folder must have its files.
Tether start_supervisor(const Lab& lab, const Plan& plan, const posix::Fd& lock);

} // namespace weft::lab
