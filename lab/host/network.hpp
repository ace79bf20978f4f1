// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A native host's interfaces, as seen from within its network namespace.
#pragma once

#include "host/plan.hpp"

namespace weft::host {

/// Makes the interfaces. The fabric takes them in join().
class Network {
  public:
    explicit Network(const Plan& plan);

    /// The host is on the fabric from now until this process exits.
    void join() const;

  private:
    posix::Fd queries_;
    posix::Fd notices_;
    std::array<posix::Fd, 2> groups_;
    posix::Fd lan_;
    std::vector<posix::Fd> ports_;
};

bool has_ipv6();
/// Brings the interfaces up with their addresses and routes, unless they have them.
void configure_interfaces(const Plan& plan);

} // namespace weft::host
