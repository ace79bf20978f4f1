// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Takes one line of a file apart, from the left. Each step skips the space before it.
#pragma once

#include "base/refusal.hpp"
#include "topology/parse.hpp"

namespace weft::fabric {

/// What is not as expected throws std::invalid_argument. `what` names it for the message.
class Cursor {
  public:
    explicit Cursor(std::string_view text) : rest_(text) {}

    std::string_view rest();
    bool at_end() { return rest().empty(); }
    bool at_digit();

    /// Passes over the text if it comes next.
    bool skip(std::string_view text);
    void expect(std::string_view text);
    /// Up to the next space.
    std::string_view word();
    /// In `base`, or in hexadecimal after "0x".
    uint64_t number(std::string_view what, uint64_t most, int base = 10);
    /// What lies between a quotation mark and the next. With `greedy` it is the last, since nothing
    /// escapes those in a description.
    std::string_view quoted(std::string_view what, char mark = '"', bool greedy = false);
    /// As many bytes as there are, space or not.
    std::string_view take(size_t size);

    [[noreturn]] void fail(std::string_view expected);

  private:
    std::string_view rest_;
};

} // namespace weft::fabric
