// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A lab's logs. They are only for people: no program of weft's learns anything from the files. They
// are in the lab's folder, so that they outlast a lab that has failed.
#pragma once

#include "api/folder.hpp"
#include "api/lab.hpp"

#include <deque>
#include <functional>

namespace weft::lab {

/// Splits a stream into lines, without their newlines. A line over 64 KiB may become several.
class LineSplitter {
  public:
    using Use = std::function<void(const std::string& line)>;

    explicit LineSplitter(Use use) : use_(std::move(use)) {}
    /// An empty `bytes` marks the end of the stream.
    void operator()(std::string_view bytes);

  private:
    Use use_;
    std::string partial_;
};

class Log {
  public:
    /// At this size, the file is rotated. Only one older file is kept.
    static constexpr size_t longest_file = 8 << 20;

    /// `node` is empty for a log that belongs to no guest.
    Log(const LabFolder& lab, const std::string& source, const std::string& node = {});
    Log(const Log&) = delete;
    Log& operator=(const Log&) = delete;

    /// Write errors, such as a full disk, are ignored.
    void write(std::string_view bytes);
    /// Adds a line with a timestamp.
    void note(std::string_view text);
    /// The last lines, at most 80, from memory and with control characters replaced.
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

/// Reads all the lab's logs, or only those of the guest `node`.
api::Logs read_logs(const LabFolder& lab, const api::Text& node);

} // namespace weft::lab
