// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Traps: how a node tells the subnet manager about a change without waiting for the next sweep. A
// trap can be lost, so it is repeated until the manager answers with a TrapRepress.
#pragma once

#include "link/scheduler.hpp"
#include "wire/attributes.hpp"

#include <vector>

namespace weft::management {

class Node;
struct Request;

class Traps {
  public:
    explicit Traps(Node& node) : node_(node) {}

    void link_state_changed();
    void link_integrity_lost(unsigned port);
    void capabilities_changed(unsigned port);
    void description_changed(unsigned port);

    // A key violation is also counted, in PortInfo.
    void bad_mkey(const Request& request);
    void bad_pkey(unsigned port, const wire::Headers& packet);
    void bad_qkey(unsigned port, const wire::Headers& packet);
    void bad_pkey_at_switch(unsigned port, const wire::Headers& packet);

    void repress(uint64_t transaction);
    void forget_all() { pending_.clear(); }

  private:
    struct Pending {
        unsigned port;
        wire::Notice notice;
        uint64_t transaction;
        unsigned attempts_left;
    };

    void local_change(unsigned port, bool description);
    void bad_key(unsigned port, wire::TrapNumber number, const wire::Headers& packet, uint32_t key);
    void violation(unsigned port, wire::TrapNumber number, const wire::Notice& notice);
    void raise(unsigned port, wire::TrapNumber number, wire::NoticeType type, wire::Notice notice);
    void send_all();

    Node& node_;
    std::vector<Pending> pending_;
    uint64_t last_transaction_ = 0;
    std::array<link::Time, 4> quiet_until_{}; ///< rate limit for each of traps 256 to 259
    link::Time integrity_quiet_until_{};
    link::Timer timer_{[this] { send_all(); }};
};

} // namespace weft::management
