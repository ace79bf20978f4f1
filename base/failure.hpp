// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The exit statuses that are weft's own, and the exception that carries one to main().
#pragma once

#include <cstdint>
#include <format>
#include <stdexcept>

namespace weft::lab {

enum class Status : uint8_t {
    usage = 2,
    panic = 123,
    timeout = 124,
    lab = 125, ///< it could not be built, started or reached; "git bisect run" skips such a commit
};

class Failure : public std::runtime_error {
  public:
    template <class... Arguments>
    Failure(Status status, std::format_string<Arguments...> message, Arguments&&... arguments)
        : runtime_error(std::format(message, std::forward<Arguments>(arguments)...)),
          status_(status) {}

    [[nodiscard]] Status status() const { return status_; }

  private:
    Status status_;
};

} // namespace weft::lab
