// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Waiting for a lab: until its guests answer and, if it has a subnet manager, its ports are Active,
// its routes are set and IPoIB works.
#pragma once

#include "api/lab.hpp"

#include <functional>

namespace weft::lab {

/// For each step. It is generous, because an emulated guest on a busy host can be very slow, and it
/// grows with the fabric, as OpenSM's time does.
std::chrono::seconds timeout_for(const Plan& plan);

/// Looks ever less often. Returns false if the time passes first.
bool eventually(std::chrono::seconds timeout, const std::function<bool()>& condition);

/// Throws the first failure of the lab or of any guest that was not stopped on purpose.
void check_all(const Lab& lab, const Plan& plan);

struct Waiting {
    bool for_active_ports = true;
    bool after_changes = true; ///< or else the lab has only just started
    std::function<void(const std::string&)> progress;
    std::function<void(const std::string&)> warn;
    std::function<void()> each_look; ///< may throw to end the wait
};

/// Gives up with a Failure if the lab fails, or gets nowhere for minutes.
void wait_until_ready(const Lab& lab, const Plan& plan, const Waiting& waiting);
void wait_for_guest(const Lab& lab, const Guest& guest);

} // namespace weft::lab
