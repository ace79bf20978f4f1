// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "management/performance_agent.hpp"

namespace weft::management {
namespace {

using namespace wire;
using link::Counters;

/// Reports one counter, after clearing it if this is a set whose select mask has its bit.
template <class Attribute> class Report {
  public:
    Report(Attribute& attribute, Counters& counters, uint32_t clear)
        : attribute_(attribute), counters_(counters), clear_(clear) {}

    template <class Field>
    void operator()(unsigned bit, Field field, uint64_t Counters::* counter) const {
        if ((clear_ >> bit & 1) != 0) {
            counters_.*counter = 0;
        }
        attribute_.set(field, std::min(counters_.*counter, Field::max));
    }

  private:
    Attribute& attribute_;
    Counters& counters_;
    uint32_t clear_;
};

void fill(PortCounters& out, const PortCounters& asked, Counters& counters, bool is_set) {
    using A = PortCounters;
    out.set(A::select2, asked.get(A::select2));
    const Report report{out, counters,
                        is_set ? asked.get(A::select) | asked.get(A::select2) << 16 : 0};
    report(2, A::link_downs, &Counters::link_downs);
    report(3, A::receive_errors, &Counters::receive_errors);
    report(5, A::relay_errors, &Counters::relay_errors);
    report(6, A::transmit_discards, &Counters::transmit_discards);
    report(11, A::vl15_dropped, &Counters::vl15_dropped);
    report(12, A::transmit_words, &Counters::transmit_words);
    report(13, A::receive_words, &Counters::receive_words);
    report(14, A::transmit_packets, &Counters::transmit_packets);
    report(15, A::receive_packets, &Counters::receive_packets);
    report(16, A::transmit_wait, &Counters::transmit_wait);
}

void fill(PortCountersExtended& out, const PortCountersExtended& asked, Counters& counters,
          bool is_set) {
    using A = PortCountersExtended;
    const Report report{out, counters, is_set ? asked.get(A::select) : 0};
    report(0, A::transmit_words, &Counters::transmit_words);
    report(1, A::receive_words, &Counters::receive_words);
    report(2, A::transmit_packets, &Counters::transmit_packets);
    report(3, A::receive_packets, &Counters::receive_packets);
    report(4, A::unicast_transmit_packets, &Counters::unicast_transmit_packets);
    report(5, A::unicast_receive_packets, &Counters::unicast_receive_packets);
    report(6, A::multicast_transmit_packets, &Counters::multicast_transmit_packets);
    report(7, A::multicast_receive_packets, &Counters::multicast_receive_packets);
}

template <class Attribute> MadStatus port_counters(Node& node, Request request) {
    const auto asked = request.mad.attribute<Attribute>();
    const unsigned number = asked.get(Attribute::port);
    if (!node.has_port(number)) {
        return MadStatus::invalid_field;
    }
    Attribute out;
    out.set(Attribute::port, number);
    out.set(Attribute::select, asked.get(Attribute::select));
    fill(out, asked, node.port(number).current_counters(), request.is_set());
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
    case PmAttribute::port_counters_extended:
        return port_counters<PortCountersExtended>(node, request);
    }
    return MadStatus::unsupported;
}

} // namespace weft::management
