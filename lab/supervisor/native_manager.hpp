// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// OpenSM on the host, as its supervisor looks after it. A lab outlives its manager, as a fabric
// does.
#pragma once

#include "api/lab.hpp"

namespace weft::lab {

class NativeManager {
  public:
    NativeManager(const Lab& lab, const Plan& plan, const ManagerPlan& own)
        : lab_(lab), plan_(plan), own_(own) {}

    /// Where it keeps its cache and its log.
    static Path folder(const Lab& lab, const ManagerPlan& own) {
        return lab.folder() / ("opensm" + own.suffix);
    }
    [[nodiscard]] const ManagerPlan& plan() const { return own_; }

    /// Does nothing if it is running.
    void start();
    /// As abruptly as a crash.
    void stop();
    void reload() const;
    /// Notices if it has ended.
    void tend();
    [[nodiscard]] bool owns(pid_t process) const { return process_ && process_->id() == process; }

  private:
    const Lab& lab_;
    const Plan& plan_;
    const ManagerPlan& own_;
    std::optional<Process> process_;
};

} // namespace weft::lab
