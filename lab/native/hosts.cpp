// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "native/hosts.hpp"

namespace weft::native {

Hosts::Hosts(posix::Reactor& reactor, link::Scheduler& scheduler, hosts::MadLayers& layers)
    : mad_layers(layers), commons(reactor, endings, scheduler),
      endings_watch_(reactor, endings.descriptor().duplicate(), [this] { collect(); }) {}

Hosts::Known::Known(Hosts& all, pid_t id, uint64_t guard)
    : process(std::make_shared<Process>(id, guard)),
      exit(all.endings, process->handle().duplicate(), [&all, id] { all.exited_.push_back(id); }) {}

void Hosts::collect() {
    for (unsigned rounds = 0; rounds < 1024 && endings.wait(link::Time{}); ++rounds) {
        endings.dispatch();
        commons.files.collect();
        for (const pid_t id : std::exchange(exited_, {})) {
            processes_.erase(id);
        }
        for (auto& [name, host] : by_name) {
            host.collect();
        }
    }
}

/// Another guard means that the process has run another program.
std::shared_ptr<Process> Hosts::identify(pid_t id, uint64_t guard) {
    if (const auto found = processes_.find(id);
        found != processes_.end() && found->second.process->guard() != guard) {
        processes_.erase(found);
    }
    return processes_.try_emplace(id, *this, id, guard).first->second.process;
}

void Hosts::answer(Host& host, int socket) {
    constexpr unsigned calls_at_once = 16;
    for (unsigned count = 0; count < calls_at_once; ++count) {
        Call call{};
        std::vector<posix::Fd> attached;
        pid_t caller = 0;
        const ssize_t size = posix::receive_with_fds(
            socket, as_writable_bytes(std::span{&call.request, 1}), attached, &caller);
        if (size < 0) {
            return;
        }
        if (size == sizeof call.request && attached.size() == 1) {
            const weft_answer reply = answer(host, call, caller);
            posix::send_with_fd(attached.front().get(), as_bytes(std::span{&reply, 1}),
                                call.descriptor.get(), MSG_DONTWAIT);
        }
    }
}

weft_answer Hosts::answer(Host& host, Call& call, pid_t caller) {
    weft_answer reply{};
    collect();
    if (call.request.kind == WEFT_CALL_IOCTL) {
        catch_up();
    }
    try {
        call.process = identify(caller, call.request.guard);
        reply.result = host.serve(call);
    } catch (const std::system_error& error) {
        reply.result = -error.code().value();
    } catch (const std::bad_alloc&) {
        reply.result = -ENOMEM;
    }
    if (reply.result < 0) {
        call.descriptor = {};
        call.errands.resize(reply.result == -WEFT_RESTART ? 1 : 0);
    }
    for (const weft_errand& errand : call.errands) {
        reply.errands[reply.count++] = errand;
    }
    if (call.process) {
        std::deque<weft_errand>& waiting = call.process->errands;
        for (; !waiting.empty() && reply.count < WEFT_MAX_ERRANDS; waiting.pop_front()) {
            reply.errands[reply.count++] = waiting.front();
        }
        reply.has_more = waiting.empty() ? 0 : 1;
    }
    return reply;
}

} // namespace weft::native
