// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Waits for descriptors and calls their handlers. Waiting and dispatching are separate steps, so
// that the fabric's loop can poll doorbells and read the clock in between.
#pragma once

#include "base/posix.hpp"

#include <array>
#include <chrono>
#include <functional>
#include <optional>
#include <sys/epoll.h>

namespace weft::posix {

class Reactor {
  public:
    /// Calls its handler whenever the descriptor is ready. A handler may destroy any watch but its
    /// own.
    class Watch {
      public:
        Watch(Reactor& reactor, Fd fd, std::function<void()> handler);
        Watch(const Watch&) = delete;
        Watch& operator=(const Watch&) = delete;
        ~Watch();

        [[nodiscard]] int fd() const { return fd_.get(); }
        /// Sets the events to wait for: EPOLLIN (the default), EPOLLOUT, or both.
        void wait_for(uint32_t events);

      private:
        friend Reactor;
        Reactor& reactor_;
        Fd fd_;
        std::function<void()> handler_;
        uint32_t events_ = EPOLLIN;
    };

    Reactor();

    /// With no timeout, waits for as long as it takes. Returns whether anything is ready.
    bool wait(std::optional<std::chrono::nanoseconds> timeout);
    void dispatch();
    /// It is readable while anything is ready, so one reactor can watch another.
    [[nodiscard]] const Fd& descriptor() const { return epoll_; }

  private:
    Fd epoll_;
    std::array<epoll_event, 32> events_{};
    std::span<epoll_event> ready_;
};

} // namespace weft::posix
