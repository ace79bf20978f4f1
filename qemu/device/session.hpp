// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// One QEMU's connection to one HCA: answers its vfio-user requests.
//
// A bad request gets an error reply. Only an invalid message length closes the connection, since
// the start of the next message is then unknown.
#pragma once

#include "base/connection.hpp"
#include "device/pci_function.hpp"
#include "device/vfio_user.hpp"

namespace weft::device {

class Session {
  public:
    Session(posix::Reactor& reactor, posix::Fd socket, hca::Adapter& adapter,
            hca::Seat seat = hca::Seat::alone);

    [[nodiscard]] posix::Connection& connection() { return connection_; }
    [[nodiscard]] PciFunction& function() { return function_; }

  private:
    struct Request;

    void read_requests();
    void answer(const vfio_user::Header& header, Request& request);

    // Each returns 0 or an errno value.
    int dispatch(vfio_user::Command command, Request& request);
    int negotiate(Request& request);
    int map(Request& request);
    int unmap(Request& request);
    static int describe_device(Request& request);
    int describe_region(Request& request);
    int describe_irq(Request& request);
    int set_irqs(Request& request);
    int access_region(Request& request, bool writing);

    PciFunction function_;
    bool negotiated_ = false;
    std::vector<std::byte> reply_;
    posix::Connection connection_;
};

} // namespace weft::device
