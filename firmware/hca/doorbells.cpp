// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hca/doorbells.hpp"

#include "hca/host_memory.hpp"

namespace weft::hca {
namespace {

/// A context that is idle this long is no longer polled, so that idle contexts cost nothing.
constexpr link::Time context_idle_time = std::chrono::milliseconds{1};

/// Clears a cache line of flags, and calls `found` with the index of each that was set.
template <class Function> void take_flags(uint8_t* line, Function found) {
    for (unsigned word = 0; word < 8; ++word) {
        const std::atomic_ref flags{reinterpret_cast<uint64_t*>(line)[word]};
        if (flags.load(std::memory_order_acquire) == 0) {
            continue;
        }
        for (uint64_t set = flags.exchange(0); set != 0;) {
            const unsigned byte = std::countr_zero(set) / 8;
            set &= ~(uint64_t{0xff} << (byte * 8));
            found((word * 8) + byte);
        }
    }
}

} // namespace

Context::Context(weft_doorbell_page& page) : page_(page) { page_ = {}; }

uint16_t Context::listen(link::Task& listener) {
    const uint32_t bell = bells_given_++ % WEFT_DOORBELLS;
    if (bell == listeners_.size()) {
        listeners_.emplace_back();
    }
    listeners_[bell].push_back(listener);
    return static_cast<uint16_t>(bell);
}

bool Context::answer() {
    bool rung = false;
    take_flags(page_.group, [&](unsigned group) {
        const unsigned first = group << WEFT_DOORBELL_GROUP_SHIFT;
        if (first >= listeners_.size()) {
            return;
        }
        take_flags(&page_.bell[first], [&](unsigned bell) {
            if (first + bell < listeners_.size()) {
                rung = true;
                for (const link::Task& listener : listeners_[first + bell]) {
                    listener();
                }
            }
        });
    });
    return rung;
}

bool Context::answer_last() {
    unlink();
    has_rung_ = false;
    store_release(page_.awake, 0);
    full_fence();
    return answer();
}

Doorbells::~Doorbells() {
    for (Context& context : awake_) {
        store_release(context.page_.awake, 0);
    }
}

void Doorbells::wake(uint32_t context, link::Time now) {
    if (Context* found = contexts.find(context)) {
        if (!found->is_linked()) {
            awake_.push_back(*found);
        }
        found->last_rung_ = now;
        store_release(found->page_.awake, 1);
    }
}

bool Doorbells::poll(link::Time now) {
    bool rung = false;
    for (auto next = awake_.begin(); next != awake_.end();) {
        Context& context = *next++;
        if (context.answer()) {
            context.last_rung_ = now;
            rung = context.has_rung_ = true;
        } else if (now - context.last_rung_ > context_idle_time) {
            rung |= context.answer_last();
        }
    }
    return rung;
}

bool Doorbells::sleep(std::optional<uint32_t> spared) {
    bool rung = false;
    for (auto next = awake_.begin(); next != awake_.end();) {
        if (Context& context = *next++;
            !spared || !context.has_rung_ || &context != contexts.find(*spared)) {
            rung |= context.answer_last();
        }
    }
    return rung;
}

} // namespace weft::hca
