// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hca/function.hpp"

namespace weft::hca {

void Adapter::await_driver() {
    awaits_driver_ = true;
    functions_changed();
}

QueuePair* Adapter::find_qp(uint32_t number) const {
    for (const Resources* each : enabled_) {
        if (QueuePair* qp = each->qps.find(number)) {
            return qp;
        }
    }
    return nullptr;
}

void Adapter::update_power(unsigned number) {
    const bool is_started = std::ranges::any_of(
        enabled_, [=](const Resources* each) { return each->started_ports[number]; });
    port(number).set_powered(has_power() && (is_started || !awaits_driver_));
}

uint32_t Adapter::failing_verbs() const {
    return fault_hook != nullptr ? fault_hook->failing_verbs() : 0;
}

void Adapter::announce_failing_verbs() const {
    for (const Resources* each : enabled_) {
        for (uint32_t context = 0; context < each->doorbells.contexts.bound(); ++context) {
            store_release(each->host.doorbell_pages[context].failing_verbs, failing_verbs());
        }
    }
}

int Adapter::errno_for(weft_verb verb) const {
    return fault_hook != nullptr ? fault_hook->errno_for(verb) : 0;
}

/// Most adapters of a large fabric never have a function, so egresses exist only while needed.
void Adapter::functions_changed() {
    enabled_.clear();
    for (const Function* function : functions_) {
        if (function->resources() != nullptr) {
            enabled_.push_back(function->resources());
        }
    }
    if (enabled_.empty()) {
        std::exchange(egresses_, {}).clear();
        if (virtual_of != nullptr) {
            virtual_of->apply_guids(*this);
        }
    }
    for (unsigned number = 1; number <= port_count(); ++number) {
        if (!enabled_.empty() && egresses_.size() < number) {
            egresses_.push_back(std::make_unique<Egress>(*this, number));
        }
    }
    for (unsigned number = 1; awaits_driver_ && number <= port_count(); ++number) {
        update_power(number);
        if (enabled_.empty()) {
            reset_end_port(number);
        }
    }
}

bool Adapter::is_unused_vf() const {
    return virtual_of != nullptr && awaits_driver_ && enabled_.empty() &&
           std::ranges::count(functions_, Seat::alone, &Function::seat) == 0;
}

void Adapter::power_changed(bool on) {
    if (sriov) {
        sriov->set_power(on);
    }
    std::ranges::for_each(functions_, &Function::reset);
    for (unsigned number = 1; number <= port_count(); ++number) {
        port(number).set_powered(false);
        reset_end_port(number);
        port(number).reset();
        update_power(number);
    }
}

void Adapter::raise(weft_event_type event, unsigned port) const {
    for (const Resources* each : enabled_) {
        each->raise(event, port);
    }
}

void Adapter::port_changed(link::Port& port, link::PortState previous) {
    const bool active = port.state() == link::PortState::active;
    if (active || previous == link::PortState::active) {
        raise(active ? WEFT_EVENT_PORT_ACTIVE : WEFT_EVENT_PORT_ERROR, port.number());
    }
}

void Adapter::changed(unsigned port, management::Change what) {
    constexpr std::array events{WEFT_EVENT_PORT_LID, WEFT_EVENT_PORT_PKEY, WEFT_EVENT_PORT_GID,
                                WEFT_EVENT_PORT_SM, WEFT_EVENT_PORT_REREGISTER};
    raise(events[raw(what)], port);
}

} // namespace weft::hca
