// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Coroutines, by Boost.Asio. They all run on one thread, and are interrupted only at a co_await.
#pragma once

#include "base/posix.hpp"

#include <boost/asio/awaitable.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/steady_timer.hpp>

namespace weft {

namespace asio = boost::asio;

template <class Result = void> using Task = asio::awaitable<Result>;
using Duration = std::chrono::nanoseconds;
/// A socket or a pipe. Programs that use one must block SIGPIPE.
using Stream = asio::posix::stream_descriptor;

inline Stream make_stream(const asio::any_io_executor& executor, posix::Fd fd) {
    return {executor, fd.release()};
}

inline Task<> sleep_for(Duration time) {
    asio::steady_timer timer{co_await asio::this_coro::executor, time};
    co_await timer.async_wait();
}

/// The next connection to a non-blocking listener.
Task<posix::Fd> accept(Stream& listener);

} // namespace weft
