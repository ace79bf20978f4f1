// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The lab's copy of --sm-config, which OpenSM sees as /etc/opensm. A production configuration names
// paths, a port and plug-ins that the lab lacks, so the copy is adapted.
#pragma once

#include "api/folder.hpp"
#include "config/plan.hpp"

#include <map>

namespace weft::lab {

Path staged_manager_config(const LabFolder& lab, const std::string& suffix = {});

/// The user's files as they were when the lab last took them, by name.
std::map<std::string, std::string> applied_manager_files(const LabFolder& lab);

/// The text of the partitions file that the lab's OpenSM reads; empty if there is none.
std::string partitions_in_use(const LabFolder& lab);

class ManagerConfig {
  public:
    /// Reads the user's folder, if there is one. Throws std::invalid_argument.
    explicit ManagerConfig(const ManagerPlan& plan);

    /// What was changed or left out, for the user.
    [[nodiscard]] const Arguments& notes() const { return notes_; }

    /// Empty if the option is not set.
    [[nodiscard]] std::string option(const std::string& key) const;
    /// The settings that OpenSM reads only at startup. If they change, it must be restarted.
    [[nodiscard]] const std::string& read_only_at_start() const { return read_only_at_start_; }

    /// Has OpenSM load these forwarding tables for as long as the copy has them, and then go on
    /// from them with its own engine. Returns false if that engine would not keep them.
    bool start_from_tables(std::string dump);

    /// Writes the copy.
    void stage(const LabFolder& lab) const;

  private:
    void read_folder();
    void read_options(const std::string& text);
    void take_option(const std::string& key, const std::string& value, unsigned line);
    void use_forwarding_dump();

    Path folder_;
    std::string suffix_;
    std::string prefix_routes_;
    bool has_full_mtu_;
    std::map<std::string, Path> files_; ///< by name
    std::map<std::string, std::string> options_;
    std::string users_options_;
    std::string first_tables_;
    Arguments notes_;
    std::string read_only_at_start_;
};

} // namespace weft::lab
