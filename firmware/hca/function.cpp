// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hca/function.hpp"

#include "hca/commands.hpp"

namespace weft::hca {

Function::~Function() {
    reset();
    std::erase(adapter.functions_, this);
}

void Function::enable() {
    resources_ = std::make_unique<Resources>(adapter, host);
    adapter.functions_changed();
}

weft_cmd_status Function::execute(weft_cmd& command) { return hca::execute(*resources_, command); }

void Function::reset() {
    resources_.reset();
    command_queue_ = 0;
    commands_done_ = 0;
    fatal_ = false;
    if (adapter.fault_hook != nullptr) {
        adapter.fault_hook->note_reset();
    }
    adapter.functions_changed();
    if (host.was_reset) {
        host.was_reset();
    }
}

void Function::fail() {
    reset();
    fatal_ = true;
    host.interrupt(0);
}

void Function::resume_commands() {
    if (resources_ && command_entries() != nullptr) {
        has_commanded_ |= run_commands();
    }
}

uint32_t Function::read_register(uint32_t offset) const {
    switch (offset) {
    case WEFT_REG_VERSION:
        return WEFT_VERSION_MAJOR << 16 | WEFT_VERSION_MINOR;
    case WEFT_REG_STATUS:
        return (resources_ ? WEFT_STATUS_ENABLED : 0) | (fatal_ ? WEFT_STATUS_FATAL : 0) |
               (seat == Seat::lent ? WEFT_STATUS_LENT : 0);
    case WEFT_REG_CMDQ_ADDR_LO:
        return static_cast<uint32_t>(command_queue_);
    case WEFT_REG_CMDQ_ADDR_HI:
        return command_queue_ >> 32;
    default:
        return 0;
    }
}

void Function::write_register(uint32_t offset, uint32_t value) {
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
    } else if (offset == WEFT_REG_CONTROL && value == WEFT_CONTROL_ENABLE && may_start()) {
        enable();
    }
}

bool Function::may_start() const {
    return !fatal_ && adapter.has_power() &&
           (seat == Seat::alone ||
            (seat == Seat::beside_pf && adapter.virtual_of->is_enabled(adapter)));
}

bool Function::poll(link::Time now) {
    // An unmapped command queue is skipped here. It is fatal only if its doorbell is rung.
    if (resources_ && resources_->doorbells.is_awake(WEFT_KERNEL_CONTEXT) &&
        command_entries() != nullptr) {
        adapter.scheduler().advance_clock(now);
        has_commanded_ |= run_commands();
    }
    const bool commanded = std::exchange(has_commanded_, false);
    if (!resources_) {
        return commanded;
    }
    if (commanded) { // more commands usually follow
        resources_->doorbells.wake(WEFT_KERNEL_CONTEXT, now);
    }
    return resources_->doorbells.poll(now) || commanded;
}

weft_cmd* Function::command_entries() {
    return host.memory.object<weft_cmd>(command_queue_, 1U << WEFT_CMDQ_LOG_DEPTH);
}

/// Executes the posted commands. Returns whether there were any.
bool Function::run_commands() {
    constexpr uint32_t depth = 1U << WEFT_CMDQ_LOG_DEPTH;
    weft_cmd* queue = command_entries();
    if (queue == nullptr) {
        // With no way to answer, the HCA can only stop.
        fail();
        return true;
    }
    if (adapter.holds_commands()) {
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

} // namespace weft::hca
