// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The exit statuses that are weft's own, and the exception that carries one to main().
#pragma once

#include "base/format.hpp"

#include <cstdint>
#include <stdexcept>

namespace weft {

enum class Status : uint8_t {
    usage = 2,
    panic = 123,
    timeout = 124,
    lab = 125, ///< the lab could not be built, started or reached; "git bisect run" skips on 125
};

class Failure : public std::runtime_error {
  public:
    template <class... Arguments>
    Failure(Status status, std::format_string<Arguments...> message, Arguments&&... arguments)
        : runtime_error(weft::format(message, std::forward<Arguments>(arguments)...)),
          status_(status) {}

    [[nodiscard]] Status status() const { return status_; }

  private:
    Status status_;
};

/// Converts any exception to a Failure: std::invalid_argument is a usage error, and any other
/// exception that is not a Failure already gets Status::lab.
inline Failure failure_of(const std::exception& error) {
    const auto* failure = dynamic_cast<const Failure*>(&error);
    const bool is_mistake = dynamic_cast<const std::invalid_argument*>(&error) != nullptr;
    return failure != nullptr
               ? *failure
               : Failure{is_mistake ? Status::usage : Status::lab, "{}", error.what()};
}

/// `limit` is as the user gave it.
inline Failure time_is_up(const std::string& limit) {
    return {Status::timeout, "the time limit of {}{} has passed", limit,
            limit.back() <= '9' ? " s" : ""};
}

} // namespace weft
