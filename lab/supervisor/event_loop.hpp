// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The supervisor's one thread: its coroutines, its child processes, and how they wait.
//
// Whoever changes the lab's state calls notify(), and whoever waits for a state calls until().
// Nothing else on this thread waits. Work that takes long, or that blocks, goes to offload().
#pragma once

#include "base/process.hpp"
#include "http/task.hpp"

#include <future>
#include <map>
#include <thread>

namespace weft::lab {

/// A shared handle to a child process or to a session in a guest, which is ended when the last copy
/// is destroyed.
class Child {
  public:
    struct State {
        State() = default;
        State(const State&) = delete;
        State& operator=(const State&) = delete;
        virtual ~State() = default;
        virtual void signal(int number) = 0;

        std::optional<int> status;
    };

    Child() = default;
    explicit Child(std::shared_ptr<State> state) : state_(std::move(state)) {}

    [[nodiscard]] bool is_running() const { return state_ && !state_->status; }
    /// The exit status as a shell would report it, or nullopt if the process has not ended.
    [[nodiscard]] std::optional<int> status() const {
        return state_ ? state_->status : std::nullopt;
    }
    void signal(int number) const;

  private:
    std::shared_ptr<State> state_;
};

class EventLoop {
  public:
    using Consumer = std::function<void(std::string_view bytes)>;

    explicit EventLoop(asio::any_io_executor on) : executor(std::move(on)) {}

    void notify() { changes_.cancel(); }
    /// Returns false on timeout. A suspension of this process counts as at most 1 s.
    Task<bool> until(std::function<bool()> condition, std::optional<Duration> timeout = {});
    /// For state that no notify() announces: polls at an interval that grows from 10 to 100 ms.
    static Task<bool> poll(std::function<Task<bool>()> condition, Duration timeout);

    /// Runs a task in the background. Its exceptions go to `on_error`.
    void start(Task<> task);
    std::function<void(const std::exception&)> on_error;

    /// Runs `work` on a new thread. `work` must own all that it uses, since it keeps running if the
    /// caller is cancelled.
    template <class Work> Task<std::invoke_result_t<Work>> offload(Work work) {
        std::packaged_task<std::invoke_result_t<Work>()> task{std::move(work)};
        auto result = task.get_future();
        auto [done, working] = posix::pipe();
        std::thread{[task = std::move(task), open = std::move(working)]() mutable {
            task();
        }}.detach();
        co_await make_stream(executor, std::move(done)).async_wait(Stream::wait_read);
        co_return result.get();
    }

    Child spawn(const Arguments& command, const Process::Options& options);
    /// Call it for each SIGCHLD.
    void reap();

    /// Passes all input to `consume`, and an empty view at the end.
    /// A child's last output is consumed before anyone sees that the child has ended.
    Task<> read_all(posix::Fd from, Consumer consume);
    /// Starts read_all() on a new pipe, and returns the pipe's write end.
    posix::Fd pipe_to(Consumer consume);

    const asio::any_io_executor executor;

  private:
    asio::steady_timer changes_{executor, asio::steady_timer::time_point::max()};
    std::map<pid_t, std::weak_ptr<Child::State>> children_;
};

/// Cancels the work, and throws a Failure, if it takes longer than the user's `timeout`.
Task<> within(std::optional<std::string> timeout, Task<> work);

} // namespace weft::lab
