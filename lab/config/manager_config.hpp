// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The lab's copy of --sm-config, which OpenSM sees as /etc/opensm. Production's options name
// production's paths, port and plug-ins, so the copy is adapted.
#pragma once

#include "api/lab.hpp"

#include <map>

namespace weft::lab {

Path staged_manager_config(const Lab& lab, const std::string& suffix = {});
/// Its value in the copy; empty if it has none.
std::string staged_option(const Lab& lab, const ManagerPlan& plan, const std::string& key);

class ManagerConfig {
  public:
    /// Reads the user's folder, if there is one. Throws std::invalid_argument.
    explicit ManagerConfig(const ManagerPlan& plan);

    /// What was changed or left out, for the user.
    [[nodiscard]] const Arguments& notes() const { return notes_; }

    /// Returns whether that has changed something that OpenSM reads only when it starts.
    [[nodiscard]] bool stage(const Lab& lab) const;

  private:
    void read_folder();
    void read_options(const std::string& text);
    void take_option(const std::string& key, const std::string& value, unsigned line);
    void use_forwarding_dump();
    [[nodiscard]] std::string fixed_part() const;

    Path folder_;
    std::string suffix_;
    std::string prefix_routes_;
    std::map<std::string, Path> files_; ///< by name
    std::map<std::string, std::string> options_;
    Arguments notes_;
};

} // namespace weft::lab
