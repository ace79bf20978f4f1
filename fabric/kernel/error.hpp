// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// How a program's request fails: by an exception with the errno value that Linux would give. It is
// caught where the request came in. Nothing that a packet or a timer starts throws.
#pragma once

#include <cerrno>
#include <system_error>

namespace weft::kernel {

[[noreturn]] inline void fail(int error) {
    throw std::system_error(error, std::generic_category());
}

inline void require(bool condition, int error = EINVAL) {
    if (!condition) {
        fail(error);
    }
}

} // namespace weft::kernel
