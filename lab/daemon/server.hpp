// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The live fabric: one thread that runs the firmware by the real clock, and serves HCAs to QEMUs.
#pragma once

#include "daemon/control.hpp"
#include "daemon/operations.hpp"
#include "daemon/poll_policy.hpp"
#include "daemon/umad_server.hpp"
#include "device/nic_socket.hpp"
#include "device/session.hpp"

namespace weft::device {

class Server {
  public:
    /// Offers the HCAs and NICs with these indexes to QEMUs. The others run with no host.
    Server(fabric::Fabric& fabric, const std::filesystem::path& folder,
           const std::vector<size_t>& adapters, PciId id, PollPolicy policy);

    /// Returns when `stop` becomes readable.
    void run(posix::Fd stop);

  private:
    /// Where one QEMU at a time can plug in an HCA.
    struct Slot {
        Slot(Server& server, hca::Adapter& hca, const std::filesystem::path& socket);

        hca::Adapter& adapter;
        std::unique_ptr<Session> session;
        posix::Reactor::Watch listener;
    };

    void run_in_real_time(const bool& stopping);
    void answer_last_requests();
    void accept_client(Slot& slot);
    template <class Look> bool any_function(Look look);
    [[nodiscard]] unsigned blocked_vcpus() const;
    bool send_replies();
    std::optional<link::Time> time_to_sleep(link::Time now);
    void work(link::Time now, bool dispatched);
    void release_memory();

    fabric::Fabric& fabric_;
    PciId id_;
    PollPolicy policy_;
    posix::Reactor reactor_;
    std::list<Slot> slots_;
    std::list<NicSocket> nics_;
    UmadServer umad_;
    Operations operations_;
    link::Time deadline_{};
    link::Time release_at_ = link::Time::max(); ///< a while after there has been work
    ControlServer control_; ///< answers only once run() has begun, when every socket is there
};

} // namespace weft::device
