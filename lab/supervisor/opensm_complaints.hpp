// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What OpenSM objects to, which only its log tells. The lines are read as they are written.
#pragma once

#include "config/manager_config.hpp"

namespace weft::lab {

class OpenSmComplaints {
  public:
    /// Forgets those of an earlier configuration.
    void start_afresh(const ManagerConfig& config);
    void read(const std::string& line);

    /// The lines that say that its configuration is wrong, each once, and then fallback().
    [[nodiscard]] Arguments all() const;
    /// If its routes are now of none of the engines that its options name: a message that says so.
    [[nodiscard]] const std::optional<std::string>& fallback() const { return fallback_; }
    /// Whether a sweep has failed, which it then repeats without end.
    [[nodiscard]] bool has_failed_to_sweep() const { return has_failed_to_sweep_; }

  private:
    void note_engine(std::string used);

    Arguments engines_; ///< that its options name
    bool has_tables_file_ = false;
    Arguments lines_;
    Arguments errors_; ///< the first few since it last routed
    std::optional<std::string> fallback_;
    bool has_failed_to_sweep_ = false;
};

} // namespace weft::lab
