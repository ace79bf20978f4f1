// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hca/resources.hpp"

namespace weft::hca {
namespace {

/// A refusal must outlast the longest RNR timer, so that the retried request finds it and fails.
constexpr link::Time memory_of_a_refusal = std::chrono::seconds{1};

bool is_same_page(const weft_page_fault& a, const weft_page_fault& b) {
    return a.key == b.key && (a.offset ^ b.offset) < HostMemory::page_size &&
           ((a.flags ^ b.flags) & WEFT_FAULT_WRITE) == 0;
}

} // namespace

Paging::~Paging() { qp_.resources().early_packets -= datagrams_.size(); }

bool Paging::await(const weft_page_fault& fault) {
    Resources& resources = qp_.resources();
    if (refused_ && is_same_page(*refused_, fault) &&
        resources.scheduler.running_time() < refused_until_) {
        return false;
    }
    if (!pending_) {
        pending_ = fault;
        naks_ = 0;
        ++resources.keys.record.counters[WEFT_COUNTER_PAGE_FAULTS];
        resources.raise(WEFT_EVENT_QP_PAGE_FAULT, qp_.number());
    }
    return true;
}

void Paging::resolve(const weft_page_fault& answer) {
    Resources& resources = qp_.resources();
    if (!pending_ || !is_same_page(*pending_, answer)) {
        return;
    }
    if ((answer.flags & WEFT_FAULT_FAILED) != 0) {
        refused_ = pending_;
        refused_until_ = resources.scheduler.running_time() + memory_of_a_refusal;
        ++resources.keys.record.counters[WEFT_COUNTER_FAILED_PAGE_FAULTS];
    }
    pending_.reset();
    resources.scheduler.soon(resumer_);
}

unsigned Paging::next_rnr_timer() {
    constexpr std::array<unsigned, 6> codes{12, 16, 20, 24, 27, 30}; // from 0.64 to 328 ms
    return codes[std::min<size_t>(naks_++, codes.size() - 1)];
}

void Paging::keep(const link::Packet& datagram) {
    Resources& resources = qp_.resources();
    if (datagrams_.size() == limits::early_packets_of_a_qp ||
        resources.early_packets == limits::early_packets) {
        qp_.count(WEFT_COUNTER_OUT_OF_BUFFER);
        return;
    }
    datagrams_.push(resources.scheduler.packets().clone(datagram));
    ++resources.early_packets;
}

void Paging::release(const std::function<bool(const link::Packet&)>& take) {
    while (!datagrams_.empty() && take(datagrams_.front())) {
        datagrams_.pop();
        --qp_.resources().early_packets;
    }
}

} // namespace weft::hca
