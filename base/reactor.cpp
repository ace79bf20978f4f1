// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/reactor.hpp"

namespace weft::posix {

Reactor::Watch::Watch(Reactor& reactor, Fd fd, std::function<void()> handler)
    : reactor_(reactor), fd_(std::move(fd)), handler_(std::move(handler)) {
    epoll_event event{.events = events_, .data = {.ptr = this}};
    check(epoll_ctl(reactor_.epoll_.get(), EPOLL_CTL_ADD, fd_.get(), &event), "epoll_ctl");
}

Reactor::Watch::~Watch() {
    epoll_ctl(reactor_.epoll_.get(), EPOLL_CTL_DEL, fd_.get(), nullptr);
    for (epoll_event& event : reactor_.ready_) {
        if (event.data.ptr == this) {
            event.data.ptr = nullptr;
        }
    }
}

void Reactor::Watch::wait_for(uint32_t events) {
    if (std::exchange(events_, events) != events) {
        epoll_event event{.events = events, .data = {.ptr = this}};
        check(epoll_ctl(reactor_.epoll_.get(), EPOLL_CTL_MOD, fd_.get(), &event), "epoll_ctl");
    }
}

Reactor::Reactor() : epoll_(check(epoll_create1(EPOLL_CLOEXEC), "epoll_create1")) {}

bool Reactor::wait(std::optional<std::chrono::nanoseconds> timeout) {
    const int64_t nanoseconds =
        std::max<int64_t>(timeout.value_or(std::chrono::nanoseconds{}).count(), 0);
    const timespec limit{.tv_sec = nanoseconds / std::nano::den,
                         .tv_nsec = nanoseconds % std::nano::den};
    const int count = epoll_pwait2(epoll_.get(), events_.data(), static_cast<int>(events_.size()),
                                   timeout ? &limit : nullptr, nullptr);
    ready_ =
        std::span{events_}.first(count < 0 && errno == EINTR ? 0 : check(count, "epoll_pwait2"));
    return !ready_.empty();
}

void Reactor::dispatch() {
    for (const epoll_event& event : ready_) {
        if (const auto* watch = static_cast<Watch*>(event.data.ptr)) {
            watch->handler_();
        }
    }
    ready_ = {};
}

} // namespace weft::posix
