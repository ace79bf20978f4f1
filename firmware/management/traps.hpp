// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Traps: how a node tells the subnet manager about a change without waiting for the next sweep. A
// trap can be lost, so it is repeated until the manager answers with a TrapRepress.
#pragma once

#include "link/scheduler.hpp"
#include "wire/attributes.hpp"

#include <vector>

namespace weft::management {

class Node;

class Traps {
  public:
    explicit Traps(Node& node) : node_(node) {}

    void link_state_changed();
    void capabilities_changed(unsigned port);
    void description_changed(unsigned port);
    void repress(uint64_t transaction);

  private:
    struct Pending {
        unsigned port;
        wire::Notice notice;
        uint64_t transaction;
        unsigned attempts_left;
    };

    void local_change(unsigned port, bool description);
    void raise(unsigned port, wire::TrapNumber number, wire::NoticeType type, wire::Notice notice);
    void send_all();

    Node& node_;
    std::vector<Pending> pending_;
    uint64_t last_transaction_ = 0;
    link::Timer timer_{[this] { send_all(); }};
};

} // namespace weft::management
