// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What "weft run" leaves for somebody who has to find out why it failed: logs and captures.
#pragma once

#include "cli/command.hpp"

#include <list>

namespace weft::cli {

class FailureArtifacts {
  public:
    void add_to(CLI::App& command);
    [[nodiscard]] bool has_folder() const { return !folder_.empty(); }

    /// Returns when they are all running. Their files are in the lab's folder.
    void start_captures(const lab::Lab& lab);
    /// Before the lab stops, since a guest's OpenSM log goes with the guest. It only warns of what
    /// it cannot keep, so as not to hide the failure.
    void keep(const lab::Lab& lab);

  private:
    void copy_out(const lab::Lab& lab) const;

    lab::Arguments ports_;
    std::string folder_;
    std::list<lab::Process> captures_;
    std::vector<lab::Path> files_;
};

} // namespace weft::cli
