// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What has been done to a lab since it started, as a lab file holds it. Each list is a key of that
// file, under its own name with "-" for "_".
#pragma once

#include <string>
#include <vector>

namespace weft::daemon {

struct SavedState {
    using List = std::vector<std::string>;

    List pulled;      ///< a port of each cable that is out
    List disabled;    ///< ports
    List stopped;     ///< nodes
    List unplugged;   ///< HCAs of hosts that run on
    List stopped_sms; ///< the nodes where the lab's OpenSMs are not running
    List faults;
    List hidden_faults; ///< each squeezed, so that a glance at the file gives nothing away
    List untrained; ///< a port of each link that came up when no subnet manager was there to see
    List traffic;   ///< a pattern, its settings as KEY=VALUE, and its HCAs
    List counters;  ///< a port, and each counter as NAME=VALUE
    List routes;    ///< a switch, and its squeezed forwarding table

    bool operator==(const SavedState&) const = default;
};

} // namespace weft::daemon
