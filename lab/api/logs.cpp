// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "api/logs.hpp"

#include <fcntl.h>
#include <set>
#include <unistd.h>

namespace weft::lab {
namespace {

constexpr const char* older_suffix = "~";

} // namespace

void LineSplitter::operator()(std::string_view bytes) {
    constexpr size_t longest = 64 << 10;
    if (bytes.empty() && !partial_.empty()) {
        use_(std::exchange(partial_, {}));
    }
    while (!bytes.empty()) {
        const size_t end = bytes.find('\n');
        partial_ += bytes.substr(0, end);
        bytes.remove_prefix(end == std::string_view::npos ? bytes.size() : end + 1);
        if (end != std::string_view::npos || partial_.size() >= longest) {
            use_(std::exchange(partial_, {}));
        }
    }
}

Log::Log(const LabFolder& lab, const std::string& source, const std::string& node)
    : path_(lab.logs() / weft::format("{}@{}", node, source)),
      lines_([this](const std::string& line) {
          constexpr size_t most_lines = 80;
          constexpr size_t longest_line = 4096;
          recent_.push_back(
              line.substr(0, std::min(longest_line, line.find_last_not_of('\r') + 1)));
          if (recent_.size() > most_lines) {
              recent_.pop_front();
          }
          if (on_line) {
              on_line(recent_.back());
          }
      }) {
    open();
}

void Log::open() {
    std::error_code no_room;
    std::filesystem::create_directory(path_.parent_path(), no_room);
    file_ = posix::Fd{::open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)};
    size_ = 0;
}

void Log::write(std::string_view bytes) {
    if (size_ + bytes.size() > longest_file) {
        (void)rename(path_.c_str(), (path_.string() + older_suffix).c_str());
        open();
    }
    size_ += bytes.size();
    std::ignore = ::write(file_.get(), bytes.data(), bytes.size());
    lines_(bytes);
}

void Log::note(std::string_view text) {
    write(weft::format("{:%T} {}\n",
                       floor<std::chrono::milliseconds>(std::chrono::system_clock::now()), text));
}

std::string Log::tail(size_t lines) const {
    std::string text;
    for (size_t index = recent_.size() - std::min(lines, recent_.size()); index < recent_.size();
         ++index) {
        text += recent_[index] + '\n';
    }
    return printable(last_lines(text, lines), true);
}

api::Logs read_logs(const LabFolder& lab, const api::Text& node) {
    std::error_code missing;
    const std::set<Path> files{std::filesystem::directory_iterator{lab.logs(), missing}, {}};
    if (missing) {
        throw lab.not_running();
    }
    api::Logs all;
    for (const Path& file : files) {
        const std::string name = file.filename();
        const std::string owner = name.substr(0, name.find('@'));
        if (!name.ends_with(older_suffix) && node.value_or(owner) == owner) {
            all.logs.push_back({owner.empty() ? api::Text{} : owner, name.substr(owner.size() + 1),
                                read_file(file.string() + older_suffix) + read_file(file)});
        }
    }
    std::ranges::stable_partition(all.logs, [](const api::LogText& log) { return !log.node; });
    return all;
}

} // namespace weft::lab
