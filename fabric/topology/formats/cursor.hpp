// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Parses one line of a file from left to right. Each step skips leading white space.
#pragma once

#include "base/refusal.hpp"
#include "topology/parse.hpp"

namespace weft::fabric {

/// Unexpected input throws std::invalid_argument. `what` names the expected item in the message.
class Cursor {
  public:
    explicit Cursor(std::string_view text) : rest_(text) {}

    std::string_view rest();
    bool at_end() { return rest().empty(); }
    bool at_digit();

    /// Consumes `text` if it comes next, and returns whether it did.
    bool skip(std::string_view text);
    void expect(std::string_view text);
    /// Up to the next space.
    std::string_view word();
    /// In `base`, or in hexadecimal after "0x".
    uint64_t number(std::string_view what, uint64_t most, int base = 10);
    /// The text between a quotation mark and the next, or with `greedy` the last on the line, since
    /// node descriptions may contain unescaped quotes.
    std::string_view quoted(std::string_view what, char mark = '"', bool greedy = false);
    /// Consumes up to `size` bytes, without skipping white space.
    std::string_view take(size_t size);

    [[noreturn]] void fail(std::string_view expected);

  private:
    std::string_view rest_;
};

/// Takes the first line off the text.
Cursor take_line(std::string_view& text);

} // namespace weft::fabric
