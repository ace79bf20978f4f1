// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// All of a lab's native hosts, and the processes that call them. libraries/verbs/protocol.h has
// the protocol.
#pragma once

#include "native/host.hpp"

namespace weft::native {

class Hosts {
  public:
    Hosts(posix::Reactor& reactor, link::Scheduler& scheduler, hosts::MadLayers& layers);
    Hosts(const Hosts&) = delete;
    Hosts& operator=(const Hosts&) = delete;
    ~Hosts() { commons.files.close_all(); }

    void add(const std::string& name, std::span<hca::Adapter* const> adapters,
             const std::filesystem::path& socket) {
        by_name.try_emplace(name, *this, adapters, socket);
    }

    /// Calls `look` for each function that has a context awake. Returns whether any call was true.
    template <class Look> bool any_function(Look look) {
        bool result = false;
        for (kernel::Device* device : commons.awake) {
            result |= look(device->function);
        }
        std::erase_if(commons.awake, [](kernel::Device* device) {
            return !device->is_present() || device->function.doorbells()->is_asleep();
        });
        return result;
    }

    /// Answers the calls that wait at a host's socket.
    void answer(Host& host, int socket);
    /// Returns the answer, and in `call.descriptor` what goes with it. A process with no `process`
    /// yet is found by its ID.
    weft_answer answer(Host& host, Call& call, pid_t caller);

    /// Watches for files that are closed, and for processes that exit. It is asked before each
    /// call, so that a call never finds what its process has already closed.
    posix::Reactor endings;
    /// Called before a command, which must find the work requests that its process has posted.
    std::function<void()> catch_up = [] {};
    hosts::MadLayers& mad_layers;
    Commons commons;
    Lan lan;
    std::map<std::string, Host> by_name;

  private:
    struct Known {
        Known(Hosts& all, pid_t id, uint64_t guard);
        Known(const Known&) = delete;
        Known& operator=(const Known&) = delete;
        ~Known() { process->forget(); }

        std::shared_ptr<Process> process;
        posix::Reactor::Watch exit;
    };

    void collect();
    std::shared_ptr<Process> identify(pid_t id, uint64_t guard);

    std::map<pid_t, Known> processes_;
    std::vector<pid_t> exited_;
    posix::Reactor::Watch endings_watch_;
};

} // namespace weft::native
