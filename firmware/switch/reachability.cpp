// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "switch/reachability.hpp"

#include "management/agents.hpp"

namespace weft::switching {
namespace {

using namespace wire;

/// A lost LID is announced at once. A new LID waits this long, so that a subnet coming up port by
/// port is not flooded with updates. Updates that are still unacknowledged by then are resent.
constexpr link::Time gossip_period = std::chrono::milliseconds{20};

template <class Block> Block block_of(const std::vector<Block>& set, unsigned block) {
    return block < set.size() ? set[block] : Block{};
}

/// Returns whether the block has changed.
template <class Block> bool set_block(std::vector<Block>& set, unsigned block, const Block& lids) {
    if (block_of(set, block) == lids) {
        return false;
    }
    set.resize(std::max<size_t>(set.size(), block + 1));
    set[block] = lids;
    return true;
}

} // namespace

Reachability::Reachability(management::Node& node, const LinearTable& table,
                           std::vector<Side> sides, std::function<void()> changed)
    : node_(node), scheduler_(node.scheduler()), table_(table), sides_(std::move(sides)),
      changed_(std::move(changed)), neighbors_(sides_.size()) {
    table_changed();
}

bool Reachability::leads_to(unsigned port, Lid lid) const {
    const LidSet& heard = neighbors_[port].heard;
    const unsigned block = raw(lid) / lids_in_a_block;
    return block < heard.size() && is_active(port) &&
           (heard[block][raw(lid) % lids_in_a_block / 64] >> raw(lid) % 64 & 1) != 0;
}

void Reachability::table_changed() {
    stale_.set();
    tick_later();
}

void Reachability::port_changed(const link::Port& port) {
    Neighbor& neighbor = neighbors_[port.number()];
    if (port.state() == PortState::down) {
        neighbor = {};
        scheduler_.soon(announcer_);
    } else if (port.state() == PortState::init && is_switch(port.number())) {
        for (unsigned block = 0; block < news_for(port.number()).size(); ++block) {
            neighbor.unconfirmed.set(block);
        }
    }
    table_changed();
    changed_();
}

void Reachability::hear(unsigned port, Mad& smp) {
    const unsigned block = smp.get(Mad::modifier);
    if (!is_switch(port) || block >= stale_.size()) {
        return;
    }
    Block lids{};
    for (size_t word = 0; word < lids.size(); ++word) {
        lids[word] = smp.entry<uint64_t>(word);
    }
    if (smp.is_response()) {
        neighbors_[port].unconfirmed[block] = lids != block_of(news_for(port), block);
        tick_later();
        return;
    }
    if (set_block(neighbors_[port].heard, block, lids)) {
        stale_.set(block);
        scheduler_.soon(announcer_);
        changed_();
    }
    smp.set(Mad::method, Method::response);
    management::send_to_neighbor(node_, port, smp);
}

/// The LIDs of the hosts on this switch's own ports, taken from the linear forwarding table.
Reachability::Block Reachability::attached(unsigned block) const {
    Block found{};
    for (unsigned bit = 0; bit < lids_in_a_block; ++bit) {
        const unsigned port = table_.port_for(static_cast<Lid>((block * lids_in_a_block) + bit));
        if (node_.has_port(port) && sides_[port] == Side::host && is_active(port)) {
            found[bit / 64] |= uint64_t{1} << bit % 64;
        }
    }
    return found;
}

/// Returns `found` plus the LIDs that the active neighbours on that side have announced.
Reachability::Block Reachability::heard_from(Side side, unsigned block, Block found) const {
    for (unsigned port = 1; port < sides_.size(); ++port) {
        if (sides_[port] == side && is_active(port)) {
            std::ranges::transform(found, block_of(neighbors_[port].heard, block), found.begin(),
                                   std::bit_or{});
        }
    }
    return found;
}

void Reachability::announce(bool with_gains) {
    const size_t blocks = std::max(reach_.size(), (table_.entries().size() / lids_in_a_block) + 1);
    for (unsigned block = 0; block < std::min(blocks, stale_.size()); ++block) {
        if (stale_[block]) {
            announce_block(block, with_gains);
        }
    }
    if (with_gains) {
        stale_.reset();
    } else {
        tick_later();
    }
}

void Reachability::announce_block(unsigned block, bool with_gains) {
    const auto update = [&](LidSet& told, Block lids, Side to) {
        if (!with_gains) {
            std::ranges::transform(lids, block_of(told, block), lids.begin(), std::bit_and{});
        }
        const bool is_news = set_block(told, block, lids);
        for (unsigned port = 1; is_news && port < sides_.size(); ++port) {
            if (sides_[port] == to) {
                tell(port, block);
            }
        }
    };
    const Block below = heard_from(Side::down, block, attached(block));
    update(below_, below, Side::up);
    update(reach_, heard_from(Side::up, block, below), Side::down);
}

void Reachability::tell(unsigned port, unsigned block) {
    if (node_.port(port).state() == PortState::down) {
        return;
    }
    Mad smp = Mad::of(MadClass::subnet, 1, Method::set);
    smp.set(Mad::sm_attribute, SmAttribute::reachability);
    smp.set(Mad::modifier, block);
    for (size_t word = 0; const uint64_t lids : block_of(news_for(port), block)) {
        smp.set_entry(word++, lids);
    }
    management::send_to_neighbor(node_, port, smp);
    neighbors_[port].unconfirmed.set(block);
    tick_later();
}

void Reachability::tick() {
    for (unsigned port = 1; port < sides_.size(); ++port) {
        for (unsigned block = 0; block < news_for(port).size(); ++block) {
            if (neighbors_[port].unconfirmed[block]) {
                tell(port, block);
            }
        }
    }
    announce(true);
}

void Reachability::tick_later() {
    if (!timer_.is_running()) {
        scheduler_.start(timer_, gossip_period);
    }
}

} // namespace weft::switching
