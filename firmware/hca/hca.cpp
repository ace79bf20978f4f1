// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The HCA's side towards its host: reset, registers, the command queue and port events.
#include "hca/hca.hpp"

#include "hca/commands.hpp"

namespace weft::hca {

void Hca::power_changed(bool on) {
    reset();
    for (unsigned number = 1; number <= port_count(); ++number) {
        port(number).reset();
        port(number).set_powered(on && !for_a_host_);
    }
}

void Hca::plug_into(Host* host) {
    reset();
    host_ = host;
    for_a_host_ = true;
}

void Hca::embed(Host* host) {
    resources_ =
        host != nullptr ? std::make_unique<Resources>(*this, *host, fault_hooks_) : nullptr;
}

weft_cmd_status Hca::execute(weft_cmd& command) { return hca::execute(*resources_, command); }

void Hca::reset() {
    resources_.reset();
    command_queue_ = 0;
    commands_done_ = 0;
    fatal_ = false;
    std::ranges::for_each(fault_hooks_, &HcaFaultHook::note_reset);
    for (unsigned number = 1; number <= port_count(); ++number) {
        port(number).set_powered(false);
        reset_end_port(number);
    }
}

void Hca::fail() {
    reset();
    fatal_ = true;
    if (host_ != nullptr) {
        host_->interrupt(0);
    }
}

void Hca::resume_commands() {
    if (resources_ && command_entries() != nullptr) {
        has_commanded_ |= run_commands();
    }
}

uint32_t Hca::read_register(uint32_t offset) const {
    switch (offset) {
    case WEFT_REG_VERSION:
        return WEFT_VERSION_MAJOR << 16 | WEFT_VERSION_MINOR;
    case WEFT_REG_STATUS:
        return (resources_ ? WEFT_STATUS_ENABLED : 0) | (fatal_ ? WEFT_STATUS_FATAL : 0);
    case WEFT_REG_CMDQ_ADDR_LO:
        return static_cast<uint32_t>(command_queue_);
    case WEFT_REG_CMDQ_ADDR_HI:
        return command_queue_ >> 32;
    default:
        return 0;
    }
}

void Hca::write_register(uint32_t offset, uint32_t value) {
    constexpr uint64_t low_half = UINT32_MAX;
    if (offset == WEFT_REG_CONTROL && value == WEFT_CONTROL_RESET) {
        reset();
    } else if (resources_) {
        if (offset == WEFT_REG_CMDQ_DOORBELL) {
            has_commanded_ |= run_commands();
        }
    } else if (offset == WEFT_REG_CMDQ_ADDR_LO) {
        command_queue_ = (command_queue_ & ~low_half) | (value & ~(HostMemory::page_size - 1));
    } else if (offset == WEFT_REG_CMDQ_ADDR_HI) {
        command_queue_ = (command_queue_ & low_half) | uint64_t{value} << 32;
    } else if (offset == WEFT_REG_CONTROL && value == WEFT_CONTROL_ENABLE && host_ != nullptr &&
               !fatal_) {
        resources_ = std::make_unique<Resources>(*this, *host_, fault_hooks_);
    }
}

bool Hca::poll(link::Time now) {
    // While the memory is away, only a command that is asked for is fatal.
    if (resources_ && resources_->doorbells.is_awake(WEFT_KERNEL_CONTEXT) &&
        command_entries() != nullptr) {
        scheduler().advance_clock(now);
        has_commanded_ |= run_commands();
    }
    const bool commanded = std::exchange(has_commanded_, false);
    if (!resources_) {
        return commanded;
    }
    if (commanded) { // commands come in runs
        resources_->doorbells.wake(WEFT_KERNEL_CONTEXT, now);
    }
    return resources_->doorbells.poll(now) || commanded;
}

weft_cmd* Hca::command_entries() const {
    return host_->memory.object<weft_cmd>(command_queue_, 1U << WEFT_CMDQ_LOG_DEPTH);
}

/// Returns whether there were any.
bool Hca::run_commands() {
    constexpr uint32_t depth = 1U << WEFT_CMDQ_LOG_DEPTH;
    weft_cmd* queue = command_entries();
    if (queue == nullptr) {
        // With no way to answer, the HCA can only stop.
        fail();
        return true;
    }
    if (std::ranges::any_of(fault_hooks_, &HcaFaultHook::holds_commands)) {
        return false;
    }
    for (uint32_t count = 0; count < depth; ++count, ++commands_done_) {
        weft_cmd& entry = queue[commands_done_ % depth];
        if (load_acquire(entry.phase) != weft_phase(commands_done_, WEFT_CMDQ_LOG_DEPTH)) {
            return count != 0;
        }
        weft_cmd command;
        snapshot(&command, reinterpret_cast<const std::byte*>(&entry), sizeof command);
        const weft_cmd_status status = execute(command);
        std::ranges::copy(command.body, entry.body);
        store_release(entry.status, status);
    }
    return true;
}

void Hca::port_changed(link::Port& port, link::PortState previous) {
    const bool active = port.state() == link::PortState::active;
    if (resources_ && (active || previous == link::PortState::active)) {
        resources_->raise(active ? WEFT_EVENT_PORT_ACTIVE : WEFT_EVENT_PORT_ERROR, port.number());
    }
}

void Hca::changed(unsigned port, management::Change what) {
    constexpr std::array events{WEFT_EVENT_PORT_LID, WEFT_EVENT_PORT_PKEY, WEFT_EVENT_PORT_GID,
                                WEFT_EVENT_PORT_SM, WEFT_EVENT_PORT_REREGISTER};
    if (resources_) {
        resources_->raise(events[raw(what)], port);
    }
}

} // namespace weft::hca
