// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The live fabric: the thread that runs the firmware's turns by the real clock, and serves HCAs to
// QEMUs and to native hosts.
#pragma once

#include "daemon/daemon.hpp"
#include "daemon/poll_policy.hpp"
#include "daemon/umad_server.hpp"
#include "device/nic_socket.hpp"
#include "device/session.hpp"

namespace weft::daemon {

class Server {
  public:
    /// The sockets for QEMUs and for management programs are created in `folder`.
    Server(FabricPlan plan, const std::filesystem::path& folder, posix::Fd supervisor,
           PollPolicy policy);

    /// Returns when the supervisor has closed its socket.
    void run();

  private:
    /// The socket of one HCA, to which one QEMU at a time can connect.
    struct Slot {
        Slot(Server& server, uint32_t node, hca::Seat place, const std::filesystem::path& socket);

        uint32_t index; ///< in the topology
        hca::Seat seat;
        hca::Adapter& adapter;
        std::unique_ptr<device::Session> session;
        posix::Reactor::Watch listener;
    };

    void add_natives(const FabricPlan& plan, const std::filesystem::path& folder);
    bool is_held(link::Time now);
    void run_in_real_time();
    void await_request();
    bool hear_ranks();
    bool work_unless_held(link::Time now, bool dispatched);
    [[nodiscard]] bool may_sleep() const { return !daemon_->ranks || daemon_->ranks->may_sleep(); }
    void read_requests();
    void send(const Message& message);
    void answer_last_requests();
    void accept_client(Slot& slot);
    template <class Look> bool any_function(Look look);
    [[nodiscard]] unsigned blocked_vcpus() const;
    bool send_replies();
    std::optional<link::Time> time_to_sleep(link::Time now);
    void work(link::Time now, bool dispatched);
    void release_memory();

    fabric::Fabric fabric_;
    PollPolicy policy_;
    posix::Reactor reactor_;
    std::list<Slot> slots_;
    std::list<device::NicSocket> nics_;
    hosts::MadLayers mad_layers_;
    native::Hosts natives_{reactor_, fabric_.scheduler(), mad_layers_};
    UmadServer umad_;
    posix::Connection supervisor_;
    std::unique_ptr<Daemon> daemon_; ///< made last, since its Hello says that all sockets listen
    link::Time deadline_{};
    link::Time release_at_ = link::Time::max(); ///< when to call release_memory(): 1 s after work
};

} // namespace weft::daemon
