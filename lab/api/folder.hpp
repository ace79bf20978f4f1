// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Where a lab is, by its name: a private folder with its sockets, its logs and the files that its
// programs read. The lab's state is not there, but in its supervisor, which answers on api.sock.
//
// A lab is running exactly while its lock is held. The kernel drops the lock when the supervisor
// ends in any way, so nothing that a crash leaves behind can be mistaken for a lab.
#pragma once

#include "base/failure.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace weft::lab {

class LabFolder {
  public:
    explicit LabFolder(std::string name);
    /// The running labs, sorted by name.
    static std::vector<LabFolder> all();

    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] const Path& path() const { return path_; }
    /// For advice in messages: a weft command about this lab, in quotes.
    [[nodiscard]] std::string command(const std::string& words) const {
        return weft::format("\"weft {}{}\"", words, name_ == "default" ? "" : " --lab " + name_);
    }

    [[nodiscard]] Path api_socket() const { return path_ / "api.sock"; }
    [[nodiscard]] Path logs() const { return path_ / "logs"; }
    /// A link to the layer that the lab's programs run in.
    [[nodiscard]] Path layer() const { return path_ / "layer"; }
    // The plan files that weft-supervisor and weft-fabric read at startup.
    [[nodiscard]] Path plan() const { return path_ / "plan"; }
    [[nodiscard]] Path fabric_plan() const { return path_ / "fabric"; }

    [[nodiscard]] bool is_running() const;
    [[nodiscard]] Failure not_running() const;
    /// Takes the lock, and replaces any files of an earlier lab. Throws if the lab is running.
    [[nodiscard]] posix::Fd claim() const;
    /// Removes the folder, unless the lab is running.
    void remove() const;

  private:
    [[nodiscard]] Path lock_file() const;
    [[nodiscard]] posix::Fd try_lock() const;
    void remove_files() const;

    std::string name_;
    Path path_;
};

} // namespace weft::lab
