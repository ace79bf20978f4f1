// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The keeper's part in the faults that the fabric cannot bring about alone. It kills the subnet
// manager, and it stands in for the slot that tells a guest's kernel of an HCA that has come or
// gone.
#pragma once

#include "lab/native_manager.hpp"

#include <fstream>
#include <map>

namespace weft::lab {

class Accomplice {
  public:
    Accomplice(const Lab& lab, const Plan& plan, NativeManager& native)
        : lab_(lab), plan_(plan), native_(native) {}

    /// Acts on what is new in the fabric's fault log, and returns when that is done.
    void tend();

  private:
    /// Returns whether that changes whether `node` has any fault of the kind.
    bool count(const std::string& kind, uint32_t node, bool starts);
    void order_manager(bool stop) const;
    void tell_guest(uint32_t adapter, bool is_out) const;
    void run(const Guest& guest, const std::string& script) const;

    const Lab& lab_;
    const Plan& plan_;
    NativeManager& native_;
    std::ifstream log_;
    std::string partial_line_;
    std::map<std::pair<std::string, uint32_t>, unsigned> active_;
};

} // namespace weft::lab
