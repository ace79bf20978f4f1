// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A lab's logs. They are only for people: no program of weft's learns anything from the files. They
// are in the lab's folder, so that they outlast a lab that has failed.
#pragma once

#include "api/folder.hpp"
#include "api/lab.hpp"

#include <deque>
#include <functional>

namespace weft::lab {

/// Cuts a stream into lines, without their ends. A line that is too long becomes several.
class LineSplitter {
  public:
    using Use = std::function<void(const std::string& line)>;

    explicit LineSplitter(Use use) : use_(std::move(use)) {}
    /// No bytes mean the end of the stream.
    void operator()(std::string_view bytes);

  private:
    Use use_;
    std::string partial_;
};

class Log {
  public:
    /// When a file reaches this size, it replaces the one before, and a new one starts.
    static constexpr size_t longest_file = 8 << 20;

    /// `node` is empty for one of the lab as a whole.
    Log(const LabFolder& lab, const std::string& source, const std::string& node = {});
    Log(const Log&) = delete;
    Log& operator=(const Log&) = delete;

    /// What the disk has no room for is lost, and that is no error.
    void write(std::string_view bytes);
    /// Adds a line, after the time.
    void note(std::string_view text);
    /// Up to 80 lines, from memory, and fit for a terminal.
    [[nodiscard]] std::string tail(size_t lines) const;

    LineSplitter::Use on_line;

  private:
    void open();

    Path path_;
    posix::Fd file_;
    size_t size_ = 0;
    std::deque<std::string> recent_;
    LineSplitter lines_;
};

/// All of them, or one guest's.
api::Logs read_logs(const LabFolder& lab, const api::Text& node);

} // namespace weft::lab
