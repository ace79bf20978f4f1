// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Collects OpenSM's configuration and routing errors, which it reports only in its log.
#pragma once

#include "config/manager_config.hpp"

namespace weft::lab {

class OpenSmComplaints {
  public:
    /// Forgets the complaints about an earlier configuration.
    void start_afresh(const ManagerConfig& config);
    void read(const std::string& line);

    /// The log's configuration errors, without duplicates, followed by fallback().
    [[nodiscard]] Arguments all() const;
    /// A warning, if OpenSM last routed with an engine that its options do not name.
    [[nodiscard]] const std::optional<std::string>& fallback() const { return fallback_; }
    /// Whether a sweep has failed. OpenSM then retries it forever.
    [[nodiscard]] bool has_failed_to_sweep() const { return has_failed_to_sweep_; }

  private:
    void note_engine(std::string used);

    Arguments engines_; ///< from the routing_engine option
    bool has_tables_file_ = false;
    Arguments lines_;
    Arguments errors_; ///< the first 3 since OpenSM last routed
    std::optional<std::string> fallback_;
    bool has_failed_to_sweep_ = false;
};

} // namespace weft::lab
