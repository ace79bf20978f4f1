// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The HCAs that take part in traffic or in a simulation, and the service levels of their paths.
#pragma once

#include "api/lab.hpp"
#include "hosts/path_sls.hpp"

#include <nlohmann/json.hpp>

namespace weft::lab {

class Participants {
  public:
    /// Those that the names stand for in the pattern or workload. With `adds_all`, every other HCA
    /// follows that is Active and has no VM.
    Participants(const Lab& lab, const std::string& pattern, const Arguments& names, bool adds_all);

    [[nodiscard]] size_t size() const { return hosts_.size(); }
    /// In the topology, as the fabric takes them in a request.
    [[nodiscard]] std::vector<uint32_t> indexes() const;
    /// For each host that was named and takes part with only the first of several HCAs, a sentence
    /// that says so.
    [[nodiscard]] const Arguments& notes() const { return notes_; }

    struct Sls {
        posix::Fd file; ///< to go with the request
        bool are_known =
            true; ///< or else some subnet manager has not told, and those paths have SL 0
    };
    [[nodiscard]] Sls ask_for_sls(const software::Peers& peers, PKey pkey) const;

  private:
    const Lab& lab_;
    nlohmann::json hosts_;
    Arguments notes_;
};

} // namespace weft::lab
