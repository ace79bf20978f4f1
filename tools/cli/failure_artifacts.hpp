// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What "weft run" leaves for somebody who has to find out why it failed: logs, captures and cores.
#pragma once

#include "cli/command.hpp"

namespace weft::cli {

class FailureArtifacts {
  public:
    void add_to(CLI::App& command);
    [[nodiscard]] bool has_folder() const { return !folder_.empty(); }

    /// Starts the --capture captures, which write to files in the lab's folder.
    void start_captures(const lab::LabFolder& lab);
    /// Saves the artifacts; call it before the lab stops. Errors are only warnings, so that they do
    /// not hide the run's own failure.
    void keep(const lab::LabFolder& lab, bool has_cores);

  private:
    struct Capture {
        unsigned id;
        Path file;
        std::unique_ptr<Process> writer;
    };

    void copy_cores(const lab::LabFolder& lab) const;

    Arguments ports_;
    std::string folder_;
    std::vector<Capture> captures_;
};

} // namespace weft::cli
