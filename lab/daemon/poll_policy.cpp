// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "daemon/poll_policy.hpp"

#include "base/posix.hpp"

#include <charconv>
#include <fcntl.h>
#include <memory>
#include <unistd.h>

namespace weft::daemon {
namespace {

/// The number before the slash in "0.10 0.20 0.30 2/150 4242".
unsigned count_runnable(const posix::Fd& loadavg) {
    std::array<char, 128> buffer{};
    const ssize_t size = pread(loadavg.get(), buffer.data(), buffer.size(), 0);
    std::string_view text{buffer.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
    text = text.substr(0, text.find('/'));
    text.remove_prefix(text.rfind(' ') + 1);
    unsigned count = 0;
    std::from_chars(text.begin(), text.end(), count);
    return count;
}

} // namespace

PollPolicy PollPolicy::for_this_host() {

    const auto loadavg = std::make_shared<posix::Fd>(posix::open("/proc/loadavg", O_RDONLY));
    return {posix::count_cores(), [loadavg] { return count_runnable(*loadavg); }};
}

} // namespace weft::daemon
