// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "management/node.hpp"

namespace weft::management {
namespace {

constexpr uint32_t common_capabilities =
    wire::is_trap_supported | wire::is_sl_mapping_supported | wire::is_system_image_guid_supported |
    wire::is_extended_speeds_supported | wire::is_capability_mask2_supported;

constexpr uint32_t adapter_capabilities =
    wire::is_automatic_migration_supported | wire::is_capability_mask_notice_supported |
    wire::is_client_reregistration_supported | wire::is_other_local_changes_notice_supported;

} // namespace

Node::Node(link::Scheduler& scheduler, wire::NodeType type, Identity identity, unsigned ports,
           link::Rates rates)
    : scheduler_(scheduler), type_(type), identity_(std::move(identity)),
      end_ports_(is_switch() ? 1 : ports) {
    for (unsigned number = 1; number <= ports; ++number) {
        ports_.push_back(std::make_unique<link::Port>(scheduler, *this, number, rates));
        reset_end_port(number);
    }
}

void Node::reset_end_port(unsigned number) {
    EndPort& end = end_port(number);
    end = {};
    end.guids[0] = Guid{raw(identity_.guid) + (is_switch() ? 0 : number)};
    end.capabilities = common_capabilities | (is_switch() ? 0 : adapter_capabilities);
}

void Node::set_description(std::string text) {
    identity_.description = std::move(text);
    for (unsigned number = 1; number <= end_ports_.size(); ++number) {
        traps_.description_changed(number);
    }
}

} // namespace weft::management
