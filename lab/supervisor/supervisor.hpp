// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The one owner of a lab. It holds the lab's state, and the fabric, the QEMUs and
// OpenSM are its children, which end when it does. The files *_handlers.cpp answer
// the API from it.
#pragma once

#include "api/openapi.hpp"
#include "supervisor/activity.hpp"
#include "supervisor/fabric_link.hpp"
#include "supervisor/host_files.hpp"
#include "supervisor/native_host.hpp"
#include "supervisor/opensm.hpp"
#include "supervisor/vm.hpp"

#include <list>
#include <set>

namespace weft::lab {

class Execution;

/// The timeout for each step of a wait. An emulated guest on a busy host can be very slow.
constexpr std::chrono::seconds step_timeout{300};

class Supervisor {
  public:
    static constexpr size_t most_events = 4096;

    Supervisor(const asio::any_io_executor& executor, LabFolder where, Plan wanted);

    /// Starts the lab, and returns when it has ended. If `fabric_socket` is given, it leads to a
    /// fabric that the caller has started.
    Task<> run(posix::Fd fabric_socket = {});
    /// Ends the lab. Returns the guests that had not flushed their files in time.
    Task<Arguments> end();

    /// Throws if the lab has failed or ended.
    void check() const;
    /// Like check(), but also throws if any guest has failed.
    void check_all() const;
    [[nodiscard]] bool has_ended() const { return has_ended_; }
    [[nodiscard]] api::LabStatus status() const;
    /// Waits up to 1 min for pending hotplug commands, and for OpenSMs to start or stop.
    Task<> settle();

    /// Null if that host has no guest here.
    Machine* machine_of(const std::string& host);
    /// Finds a guest by any name of its host. Throws if the host has no guest here.
    Task<Machine*> find_machine(std::string node);
    /// Throws if another rank runs the VM or the programs of the host with that name.
    void check_is_here(const std::string& name) const;

    /// Output streams that are not given go to the lab's log.
    Child spawn(const Arguments& command, Process::Options streams);
    void report_guest(const std::string& name, std::string_view news);
    /// The guest marks a command's processes by setting an rlimit to this ID, so it must be large.
    unsigned next_command_id() { return 1'000'000'000 + ++commands_; }

    EventLoop loop;
    const LabFolder folder;
    const Plan plan;
    Log log{folder, "lab"};
    FabricLink fabric{loop, [this] { check(); }};
    std::list<Vm> vms;
    std::list<NativeHost> natives;
    link::List<Machine> machines; ///< both kinds, in the topology's order
    HostFiles host_files{*this};
    std::list<OpenSm> managers;
    std::multimap<unsigned, Execution*> executions; ///< running commands, by id
    std::deque<api::TimelineEvent> timeline;
    /// What the fabric has found wrong with VMs, until "weft serve" has printed it.
    std::set<std::string> vm_warnings;
    PortActivity activity{*this};
    /// Describes every operation. The fabric's own are added when its Hello arrives.
    api::OpenApi openapi;
    bool has_fabric = false;
    bool has_restored_state = false; ///< or has begun to
    unsigned diagnoses = 0;          ///< how many diagnoses are running

    /// How the subnet was when the lab was first ready, or last reset.
    struct Baseline {
        uint64_t inactive_ports = 0;
        uint64_t sweep_steps = 0;
    };
    std::optional<Baseline> baseline;

  private:
    Task<> start(posix::Fd fabric_socket);
    Task<> watch(Child process, std::string name);
    void fail(const Failure& failure);
    void add_event(api::TimelineEvent event);
    void do_host_fault(const daemon::FaultChanged& fault);

    posix::Fd log_pipe_ = loop.pipe_to(std::bind_front(&Log::write, &log));
    Child fabric_process_;
    std::optional<Failure> failure_;
    Arguments unsaved_;
    unsigned commands_ = 0;
    bool is_ending_ = false;
    bool has_ended_ = false;
};

} // namespace weft::lab
