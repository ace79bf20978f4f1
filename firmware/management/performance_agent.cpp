// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "management/performance_agent.hpp"

namespace weft::management {
namespace {

using namespace wire;
using link::Counters;

/// Adds one port's counter to the attribute, after clearing it if this is a set whose select mask
/// has its bit.
template <class Attribute> class Report {
  public:
    Report(Attribute& attribute, Counters& counters, uint32_t clear)
        : attribute_(attribute), counters_(counters), clear_(clear) {}

    template <class Field> void operator()(unsigned bit, Field field, link::Counter counter) const {
        if ((clear_ >> bit & 1) != 0) {
            counters_.*counter = 0;
        }
        const uint64_t so_far = attribute_.get(field);
        attribute_.set(field, so_far + std::min(counters_.*counter, Field::max - so_far));
    }

  private:
    Attribute& attribute_;
    Counters& counters_;
    uint32_t clear_;
};

/// PortCounters and PortCountersExtended share these 12 error counters, from select bit `first` on.
template <class A> void report_errors(const Report<A>& report, unsigned first) {
    report(first, A::symbol_errors, &Counters::symbol_errors);
    report(first + 1, A::link_recoveries, &Counters::link_recoveries);
    report(first + 2, A::link_downs, &Counters::link_downs);
    report(first + 3, A::receive_errors, &Counters::receive_errors);
    report(first + 4, A::remote_physical_errors, &Counters::remote_physical_errors);
    report(first + 5, A::relay_errors, &Counters::relay_errors);
    report(first + 6, A::transmit_discards, &Counters::transmit_discards);
    report(first + 7, A::transmit_constraint_errors, &Counters::transmit_constraint_errors);
    report(first + 8, A::receive_constraint_errors, &Counters::receive_constraint_errors);
    report(first + 9, A::link_integrity_errors, &Counters::link_integrity_errors);
    report(first + 10, A::buffer_overruns, &Counters::buffer_overruns);
    report(first + 11, A::vl15_dropped, &Counters::vl15_dropped);
}

void fill(PortCounters& out, const PortCounters& asked, Counters& counters, bool is_set) {
    using A = PortCounters;
    out.set(A::select2, asked.get(A::select2));
    const Report report{out, counters,
                        is_set ? asked.get(A::select) | asked.get(A::select2) << 16 : 0};
    report_errors(report, 0);
    report(12, A::transmit_words, &Counters::transmit_words);
    report(13, A::receive_words, &Counters::receive_words);
    report(14, A::transmit_packets, &Counters::transmit_packets);
    report(15, A::receive_packets, &Counters::receive_packets);
    report(16, A::transmit_wait, &Counters::transmit_wait);
}

void fill(PortCountersExtended& out, const PortCountersExtended& asked, Counters& counters,
          bool is_set) {
    using A = PortCountersExtended;
    out.set(A::select2, asked.get(A::select2));
    const Report report{out, counters,
                        is_set ? asked.get(A::select) | asked.get(A::select2) << 16 : 0};
    report(0, A::transmit_words, &Counters::transmit_words);
    report(1, A::receive_words, &Counters::receive_words);
    report(2, A::transmit_packets, &Counters::transmit_packets);
    report(3, A::receive_packets, &Counters::receive_packets);
    report(4, A::unicast_transmit_packets, &Counters::unicast_transmit_packets);
    report(5, A::unicast_receive_packets, &Counters::unicast_receive_packets);
    report(6, A::multicast_transmit_packets, &Counters::multicast_transmit_packets);
    report(7, A::multicast_receive_packets, &Counters::multicast_receive_packets);
    report_errors(report, 16);
    report(28, A::transmit_wait, &Counters::transmit_wait);
}

void fill(TransmitDiscardDetails& out, const TransmitDiscardDetails& asked, Counters& counters,
          bool is_set) {
    using A = TransmitDiscardDetails;
    const Report report{out, counters, is_set ? asked.get(A::select) : 0};
    report(0, A::inactive, &Counters::inactive_discards);
    report(1, A::mtu, &Counters::mtu_discards);
    report(2, A::lifetime, &Counters::lifetime_discards);
    report(3, A::head_of_queue, &Counters::head_of_queue_discards);
}

void fill(ReceiveErrorDetails& out, const ReceiveErrorDetails& asked, Counters& counters,
          bool is_set) {
    using A = ReceiveErrorDetails;
    const Report report{out, counters, is_set ? asked.get(A::select) : 0};
    report(0, A::damaged, &Counters::damaged);
    report(1, A::malformed, &Counters::malformed);
    report(3, A::unrouted, &Counters::unrouted);
    report(4, A::no_vl, &Counters::vl_discards);
    report(5, A::looping, &Counters::looping);
}

template <class Attribute> MadStatus port_counters(Node& node, Request request) {
    const auto asked = request.mad.attribute<Attribute>();
    // On an HCA, port 0 means the port that the MAD arrived at.
    const unsigned selected = asked.get(Attribute::port);
    const unsigned number = selected == 0 && !node.is_switch() ? request.arrival : selected;
    const bool sums_all_ports = number == 255;
    if (!sums_all_ports && number > node.port_count()) {
        return MadStatus::invalid_field;
    }
    Attribute out;
    out.set(Attribute::port, selected);
    out.set(Attribute::select, asked.get(Attribute::select));
    const unsigned last = sums_all_ports ? node.port_count() : number;
    for (unsigned each = sums_all_ports ? 1 : number; each <= last; ++each) {
        fill(out, asked, node.port(each).current_counters(), request.is_set());
    }
    request.mad.set_attribute(out);
    return MadStatus::ok;
}

MadStatus class_port_info(Request request) {
    if (request.is_set()) {
        return MadStatus::unsupported;
    }
    ClassPortInfo info;
    info.set(ClassPortInfo::base_version, 1);
    info.set(ClassPortInfo::class_version, 1);
    info.set(ClassPortInfo::has_extended_counters, true);
    info.set(ClassPortInfo::has_extended_error_counters, true);
    info.set(ClassPortInfo::can_select_all_ports, true);
    info.set(ClassPortInfo::has_xmit_wait, true);
    info.set(ClassPortInfo::response_time, 16);
    request.mad.set_attribute(info);
    return MadStatus::ok;
}

} // namespace

MadStatus performance_agent(Node& node, Request request) {
    switch (request.mad.get(Mad::pm_attribute)) {
    case PmAttribute::class_port_info:
        return class_port_info(request);
    case PmAttribute::port_counters:
        return port_counters<PortCounters>(node, request);
    case PmAttribute::receive_error_details:
        return port_counters<ReceiveErrorDetails>(node, request);
    case PmAttribute::transmit_discard_details:
        return port_counters<TransmitDiscardDetails>(node, request);
    case PmAttribute::port_counters_extended:
        return port_counters<PortCountersExtended>(node, request);
    }
    return MadStatus::unsupported;
}

} // namespace weft::management
