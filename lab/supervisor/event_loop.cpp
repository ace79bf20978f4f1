// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "supervisor/event_loop.hpp"

#include "base/failure.hpp"
#include "base/parse.hpp"

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/cancel_after.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <sys/wait.h>

namespace weft::lab {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

namespace {

struct ChildProcess : Child::State {
    explicit ChildProcess(pid_t own) : id(own) {}
    ~ChildProcess() override {
        if (!status) {
            kill(id, SIGKILL);
        }
    }
    /// Signals the process's first child, since bubblewrap forwards no signal, or else the process.
    void signal(int number) override { signal_command(id, number); }

    pid_t id;
};

} // namespace

void Child::signal(int number) const {
    if (is_running()) {
        state_->signal(number);
    }
}

Task<bool> EventLoop::until(std::function<bool()> condition, std::optional<Duration> timeout) {
    while (!condition()) {
        if (!timeout) {
            co_await changes_.async_wait(asio::as_tuple);
            continue;
        }
        if (*timeout <= 0s) {
            co_return false;
        }
        const Duration step = std::min<Duration>(*timeout, 1s);
        const Clock::time_point start = Clock::now();
        co_await changes_.async_wait(asio::cancel_after(step, asio::as_tuple));
        *timeout -= std::min<Duration>(Clock::now() - start, step);
    }
    co_return true;
}

Task<bool> EventLoop::poll(std::function<Task<bool>()> condition, Duration timeout) {
    for (const Clock::time_point start = Clock::now(); !co_await condition();) {
        const Duration waited = Clock::now() - start;
        if (waited > timeout) {
            co_return false;
        }
        co_await sleep_for(std::clamp<Duration>(waited / 50, 10ms, 100ms));
    }
    co_return true;
}

void EventLoop::start(Task<> task) {
    co_spawn(executor, std::move(task), [this](const std::exception_ptr& thrown) {
        try {
            if (thrown) {
                std::rethrow_exception(thrown);
            }
        } catch (const std::exception& error) {
            on_error(error);
        }
    });
}

Child EventLoop::spawn(const Arguments& command, const Process::Options& options) {
    const auto process = std::make_shared<ChildProcess>(weft::spawn(command, options));
    children_[process->id] = process;
    return Child{process};
}

/// Also reaps adopted orphans. __WNOTHREAD leaves other threads' children to those threads.
void EventLoop::reap() {
    int status = 0;
    for (pid_t id = 0; (id = waitpid(-1, &status, WNOHANG | __WNOTHREAD)) > 0;) {
        const auto known = children_.extract(id);
        if (const std::shared_ptr<Child::State> state = known ? known.mapped().lock() : nullptr) {
            state->status = exit_status_of(status);
        }
    }
    notify();
}

Task<> EventLoop::read_all(posix::Fd from, Consumer consume) {
    Stream stream = make_stream(executor, std::move(from));
    stream.non_blocking(true);
    for (boost::system::error_code error; !error || error == asio::error::would_block;) {
        co_await stream.async_wait(Stream::wait_read);
        std::string bytes(64 << 10, 0); // as much as a pipe holds
        if (const size_t size = stream.read_some(asio::buffer(bytes), error); size != 0) {
            consume(std::string_view{bytes}.substr(0, size));
        }
    }
    consume({});
}

posix::Fd EventLoop::pipe_to(Consumer consume) {
    auto [reader, writer] = posix::pipe();
    start(read_all(std::move(reader), std::move(consume)));
    return std::move(writer);
}

Task<> within(std::optional<std::string> timeout, Task<> work) {
    if (!timeout) {
        co_return co_await std::move(work);
    }
    const Duration limit = parse_time(*timeout, "timeout");
    const asio::any_io_executor executor = co_await asio::this_coro::executor;
    try {
        co_await co_spawn(executor, std::move(work),
                          asio::cancel_after(limit, asio::use_awaitable));
    } catch (const boost::system::system_error& error) {
        if (error.code() != asio::error::operation_aborted) {
            throw;
        }
        throw time_is_up(*timeout);
    }
}

} // namespace weft::lab
