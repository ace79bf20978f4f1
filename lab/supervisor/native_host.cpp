// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "supervisor/native_host.hpp"

#include "config/native_hosts.hpp"
#include "supervisor/supervisor.hpp"

#include <sys/utsname.h>

namespace weft::lab {

std::string NativeHost::kernel_release() const {
    utsname names{};
    uname(&names);
    return names.release;
}

Task<> NativeHost::live() {
    EventLoop& loop = lab_.loop;
    const posix::Fd log = loop.pipe_to(std::bind_front(&Log::write, &console_));
    const auto is_ready = std::make_shared<bool>();
    posix::Fd notice = loop.pipe_to([is_ready, &loop](std::string_view bytes) {
        *is_ready |= !bytes.empty();
        loop.notify();
    });
    auto [input, agents_input] = posix::socket_pair();
    auto [output, agents_output] = posix::socket_pair();
    Arguments command{"env", "-i"};
    append(command, native_environment(lab_.plan));
    append(command, {qemu::installation() / "lib/weft/weft-host", "run",
                     lab_.folder.path() / daemon::host_folder(name())});
    const Child first =
        lab_.spawn(command, {.output = log.get(),
                             .errors = log.get(),
                             .more = {agents_input.get(), agents_output.get(), notice.get()}});
    agents_input = {};
    agents_output = {};
    notice = {};

    co_await loop.until([&] { return *is_ready || !first.is_running(); });
    if (*is_ready) {
        ++boots_;
        agent_.connect(std::move(input), std::move(output));
        lab_.report_guest(name(), "answers");
    }
    co_await loop.until([&] { return !first.is_running() || is_stopped_; });
    if (!is_stopped_) {
        const std::string said = console_.tail(10);
        failure_ = Failure(Status::lab, "{}'s first process ended with status {}{}{}", name(),
                           first.status().value_or(0), said.empty() ? "" : ":\n", said);
    }
    lab_.report_guest(name(), failure_ ? "has failed" : "is stopped");

    // The agent then ends, and with it every process of the host's.
    agent_.disconnect();
    co_await loop.until([&] { return !first.is_running(); }, std::chrono::seconds{5});
    first.signal(SIGKILL);
    co_await loop.until([&] { return !first.is_running(); });
    is_on_ = false;
    loop.notify();
}

void NativeHost::raise_pcie_error(uint32_t adapter, bool is_fatal) {
    if (is_fatal && slot_of(adapter) != 0) {
        lab_.fabric.tell(daemon::FailHca{adapter});
    }
}

void NativeHost::move_hca(uint32_t adapter, bool is_out) {
    if (is_out || !is_stopped_) {
        lab_.fabric.tell(daemon::SetPower{{adapter}, !is_out});
    }
}

} // namespace weft::lab
