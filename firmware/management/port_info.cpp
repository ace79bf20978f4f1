// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "management/port_info.hpp"

namespace weft::management {
namespace {

using namespace wire;

/// One of PortInfo's three speed fields: LinkSpeed, LinkSpeedExt or LinkSpeedExt2.
struct SpeedField {
    unsigned shift;
    unsigned mask;
    unsigned all;  ///< the value that, in a Set, enables every supported speed
    unsigned none; ///< the value that, in a Set, disables them all; 0 if there is none

    [[nodiscard]] constexpr unsigned of(link::Rates rates) const {
        return rates.speeds >> shift & mask;
    }
};
constexpr SpeedField legacy_speeds{.shift = 0, .mask = 7, .all = 15, .none = 0};
constexpr SpeedField extended_speeds{.shift = 4, .mask = 15, .all = 31, .none = 30};
constexpr SpeedField extended_speeds2{.shift = 8, .mask = 1, .all = 7, .none = 6};

/// 4.096 µs * 2^16 = 268 ms.
constexpr unsigned response_time = 16;

/// PortInfo counts VLs as 1 for one, 2 for two, 3 for four and 4 for eight.
constexpr unsigned vls_code(unsigned vls) { return std::bit_width(vls); }

void describe_rates(PortInfo& info, link::Rates supported, link::Rates enabled,
                    link::Rates active) {
    info.set(PortInfo::width_supported, supported.widths);
    info.set(PortInfo::width_enabled, enabled.widths);
    info.set(PortInfo::width_active, active.widths);
    info.set(PortInfo::speed_supported, legacy_speeds.of(supported));
    info.set(PortInfo::speed_enabled, legacy_speeds.of(enabled));
    info.set(PortInfo::extended_speed_supported, extended_speeds.of(supported));
    info.set(PortInfo::extended_speed_enabled, extended_speeds.of(enabled));
    info.set(PortInfo::extended_speed2_supported, extended_speeds2.of(supported));
    info.set(PortInfo::extended_speed2_enabled, extended_speeds2.of(enabled));
    // A speed too new for a field is reported there as that field's fastest, for older software.
    info.set(PortInfo::speed_active, std::min<unsigned>(active.speeds, link::qdr));
    info.set(PortInfo::extended_speed_active,
             std::min<unsigned>(active.speeds, link::ndr) >> extended_speeds.shift);
    info.set(PortInfo::extended_speed2_active, extended_speeds2.of(active));
}

void describe_link(PortInfo& info, const link::Port& port) {
    const link::Port::Settings& settings = port.settings;
    describe_rates(info, port.supported(), settings.enabled, port.active());
    info.set(PortInfo::state, port.state());
    info.set(PortInfo::physical_state, port.physical_state());
    info.set(PortInfo::neighbor_mtu, settings.neighbor_mtu);
    info.set(PortInfo::operational_vls, vls_code(settings.operational_vls));
    info.set(PortInfo::vl_high_limit, port.arbiter.high_limit);
    info.set(PortInfo::vl_arbitration_high_cap, link::Arbiter::table_size);
    info.set(PortInfo::vl_arbitration_low_cap, link::Arbiter::table_size);
    info.set(PortInfo::vl_stall_count, port.lifetimes().stall_count);
    info.set(PortInfo::head_of_queue_life, port.lifetimes().at_head);
    info.set(PortInfo::checks_inbound, settings.checks_inbound);
    info.set(PortInfo::checks_outbound, settings.checks_outbound);
    info.set(PortInfo::local_physical_errors, settings.local_physical_errors);
    info.set(PortInfo::overrun_errors, settings.overrun_errors);
    info.set(PortInfo::link_round_trip_latency,
             std::min<uint64_t>(port.round_trip().count() / 4, mask24));
}

/// A switch's port 0 has no cable. It is always up, and as fast as the switch's other ports.
void describe_internal_link(PortInfo& info, link::Rates supported) {
    describe_rates(info, supported, supported, supported.best());
    info.set(PortInfo::state, PortState::active);
    info.set(PortInfo::physical_state, PhysicalState::link_up);
    info.set(PortInfo::neighbor_mtu, Mtu::b4096);
    info.set(PortInfo::operational_vls, vls_code(link::data_vls));
}

void describe_end_port(PortInfo& info, const EndPort& end, link::Rates supported) {
    info.set(PortInfo::mkey, end.mkey);
    info.set(PortInfo::gid_prefix, end.gid_prefix);
    info.set(PortInfo::lid, end.lid);
    info.set(PortInfo::lmc, end.lmc);
    info.set(PortInfo::sm_lid, end.sm_lid);
    info.set(PortInfo::sm_sl, end.sm_sl);
    info.set(PortInfo::capabilities, end.capabilities);
    info.set(PortInfo::capabilities2,
             ((supported.widths & link::x2) != 0 ? is_link_width_2x_supported : 0) |
                 ((supported.speeds & link::hdr) != 0 ? is_link_speed_hdr_supported : 0) |
                 ((supported.speeds & link::ndr) != 0 ? is_link_speed_ndr_supported : 0) |
                 ((supported.speeds & link::xdr) != 0
                      ? is_extended_speeds2_supported | is_link_speed_xdr_supported
                      : 0));
    info.set(PortInfo::mkey_lease, end.mkey_lease);
    info.set(PortInfo::mkey_protection, end.mkey_protection);
    info.set(PortInfo::mkey_violations, end.mkey_violations);
    info.set(PortInfo::pkey_violations, end.pkey_violations);
    info.set(PortInfo::qkey_violations, end.qkey_violations);
    info.set(PortInfo::guid_cap, EndPort::guid_capacity);
    info.set(PortInfo::subnet_timeout, end.subnet_timeout);
    info.set(PortInfo::response_time, response_time);
}

/// In a set, 0 leaves a mask alone and all ones selects everything that is supported.
std::optional<unsigned> select(unsigned wanted, unsigned all_ones, unsigned supported,
                               unsigned current) {
    if (wanted == 0) {
        return current;
    }
    if (wanted == all_ones) {
        return supported;
    }
    return (wanted & ~supported) == 0 ? std::optional{wanted} : std::nullopt;
}

std::optional<unsigned> select_speeds(SpeedField field, unsigned wanted, const link::Port& port) {
    if (wanted != 0 && wanted == field.none) {
        return 0;
    }
    const auto speeds =
        select(wanted, field.all, field.of(port.supported()), field.of(port.settings.enabled));
    return speeds ? std::optional{*speeds << field.shift} : std::nullopt;
}

std::optional<link::Rates> requested_rates(const PortInfo& info, const link::Port& port) {
    const link::Rates now = port.settings.enabled;
    const auto widths =
        select(info.get(PortInfo::width_enabled), 255, port.supported().widths, now.widths);
    const auto legacy = select_speeds(legacy_speeds, info.get(PortInfo::speed_enabled), port);
    const auto extended =
        select_speeds(extended_speeds, info.get(PortInfo::extended_speed_enabled), port);
    const auto newest =
        select_speeds(extended_speeds2, info.get(PortInfo::extended_speed2_enabled), port);
    if (!widths || !legacy || !extended || !newest) {
        return std::nullopt;
    }
    return link::Rates{.widths = static_cast<uint8_t>(*widths),
                       .speeds = static_cast<uint16_t>(*legacy | (now.speeds & link::fdr10) |
                                                       *extended | *newest)};
}

/// The settings that a set asks for, or nothing if any part of it is invalid.
std::optional<link::Port::Settings> requested_settings(const PortInfo& info,
                                                       const link::Port& port) {
    const auto rates = requested_rates(info, port);
    const Mtu mtu = info.get(PortInfo::neighbor_mtu);
    const unsigned vls = info.get(PortInfo::operational_vls);
    if (!rates || !is_valid(mtu) || mtu > port.mtu_capacity() || vls > vls_code(link::data_vls) ||
        !port.may_enter(info.get(PortInfo::state)) ||
        info.get(PortInfo::physical_state) > PhysicalState::disabled) {
        return std::nullopt;
    }
    return link::Port::Settings{
        .enabled = *rates,
        .neighbor_mtu = mtu,
        .operational_vls =
            vls == 0 ? port.settings.operational_vls : static_cast<uint8_t>(1U << (vls - 1)),
        .checks_inbound = info.get(PortInfo::checks_inbound),
        .checks_outbound = info.get(PortInfo::checks_outbound),
        .local_physical_errors = info.get(PortInfo::local_physical_errors),
        .overrun_errors = info.get(PortInfo::overrun_errors),
    };
}

void set_end_port(Node& node, unsigned number, const PortInfo& info) {
    EndPort& end = node.end_port(number);
    const EndPort old = end;
    end.mkey = info.get(PortInfo::mkey);
    end.mkey_lease = info.get(PortInfo::mkey_lease);
    end.mkey_protection = info.get(PortInfo::mkey_protection);
    end.gid_prefix = info.get(PortInfo::gid_prefix);
    if (const Lid lid = info.get(PortInfo::lid); lid != Lid::none) { // reserved, and no address
        (end.given_lid ? *end.given_lid : end.lid) = lid;
    }
    end.lmc = info.get(PortInfo::lmc);
    end.sm_lid = info.get(PortInfo::sm_lid);
    end.sm_sl = info.get(PortInfo::sm_sl);
    end.subnet_timeout = info.get(PortInfo::subnet_timeout);
    // Writing zero clears a counter; other values are what the manager read a moment ago.
    end.mkey_violations = info.get(PortInfo::mkey_violations) == 0 ? 0 : end.mkey_violations;
    end.pkey_violations = info.get(PortInfo::pkey_violations) == 0 ? 0 : end.pkey_violations;
    end.qkey_violations = info.get(PortInfo::qkey_violations) == 0 ? 0 : end.qkey_violations;

    if (end.lid != old.lid || end.lmc != old.lmc) {
        node.changed(number, Change::lid);
    }
    if (end.gid_prefix != old.gid_prefix) {
        node.changed(number, Change::gids);
    }
    if (end.sm_lid != old.sm_lid || end.sm_sl != old.sm_sl) {
        node.changed(number, Change::manager);
    }
    if (info.get(PortInfo::client_reregister)) {
        node.changed(number, Change::reregister);
    }
}

void set_link(link::Port& port, const link::Port::Settings& settings, const PortInfo& info) {
    port.settings = settings;
    port.arbiter.high_limit = info.get(PortInfo::vl_high_limit);
    port.enter(info.get(PortInfo::state));
    if (const PhysicalState wanted = info.get(PortInfo::physical_state);
        wanted != PhysicalState::no_change) {
        port.set_disabled(wanted == PhysicalState::disabled);
    }
}

bool is_end_port(const Node& node, unsigned number) { return !node.is_switch() || number == 0; }

unsigned port_asked_for(const Node& node, Request request) {
    // The modifier's top bit only says that the manager knows of extended speeds.
    const unsigned number = request.modifier() & 0x7fffffff;
    return number == 0 && !node.is_switch() ? request.arrival : number;
}

/// Changes nothing unless the whole attribute is valid.
bool set_port(Node& node, unsigned number, const PortInfo& info) {
    std::optional<link::Port::Settings> settings;
    if (number != 0) {
        settings = requested_settings(info, node.port(number));
        if (!settings) {
            return false;
        }
    }
    if (is_end_port(node, number)) {
        if (std::max(info.get(PortInfo::lid), info.get(PortInfo::sm_lid)) >= Lid::first_multicast) {
            return false;
        }
        set_end_port(node, number, info);
    }
    if (settings) {
        set_link(node.port(number), *settings, info);
    }
    if (!is_end_port(node, number)) { // an HCA never discards what it was asked to send
        link::Lifetimes lifetimes = node.port(number).lifetimes();
        lifetimes.at_head = info.get(PortInfo::head_of_queue_life);
        lifetimes.stall_count = info.get(PortInfo::vl_stall_count);
        node.port(number).set_lifetimes(lifetimes);
    }
    return true;
}

} // namespace

PortInfo describe_port(Node& node, unsigned number) {
    const link::Rates supported = node.port(number).supported();
    PortInfo info;
    info.set(PortInfo::link_down_default, PhysicalState::polling);
    info.set(PortInfo::mtu_cap, node.port(number).mtu_capacity());
    info.set(PortInfo::vl_cap, vls_code(link::data_vls));
    if (number == 0) {
        describe_internal_link(info, supported);
    } else {
        describe_link(info, node.port(number));
    }
    if (is_end_port(node, number)) {
        describe_end_port(info, node.end_port(number), supported);
    }
    return info;
}

MadStatus port_info(Node& node, Request request) {
    const unsigned number = port_asked_for(node, request);
    if (number > node.port_count()) {
        return MadStatus::invalid_field;
    }
    // Each port of an HCA has its own M_Key, so one cannot be set, or its key read, through
    // another.
    const bool through_other_port = !node.is_switch() && number != request.arrival;
    const auto wanted = request.mad.attribute<PortInfo>();
    const bool valid = !request.is_set() || (!through_other_port && set_port(node, number, wanted));

    PortInfo info = describe_port(node, number);
    info.set(PortInfo::local_port, request.arrival);
    info.set(PortInfo::client_reregister,
             request.is_set() && wanted.get(PortInfo::client_reregister));
    if (through_other_port) {
        info.set(PortInfo::mkey, 0);
    }
    request.mad.set_attribute(info);
    if (!request.is_set()) {
        node.port_was_read(number);
    }
    return valid ? MadStatus::ok : MadStatus::invalid_field;
}

MadStatus fdr10_port_info(Node& node, Request request) {
    const unsigned number = port_asked_for(node, request);
    if (number > node.port_count()) {
        return MadStatus::invalid_field;
    }
    link::Port& port = node.port(number);
    uint16_t& enabled = port.settings.enabled.speeds;
    if (request.is_set()) {
        const bool wanted = request.mad.attribute<Fdr10PortInfo>().get(Fdr10PortInfo::enabled);
        enabled = (enabled & ~link::fdr10) | (wanted ? port.supported().speeds & link::fdr10 : 0);
    }
    Fdr10PortInfo info;
    info.set(Fdr10PortInfo::supported, (port.supported().speeds & link::fdr10) != 0);
    info.set(Fdr10PortInfo::enabled, (enabled & link::fdr10) != 0);
    info.set(Fdr10PortInfo::active, port.active().speeds == link::fdr10);
    request.mad.set_attribute(info);
    return MadStatus::ok;
}

} // namespace weft::management
