// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hca/receive_queue.hpp"

namespace weft::hca {

ReceiveQueue::Taken ReceiveQueue::take(Receive& receive) {
    std::byte* entry = ring_.entry(taken_);
    if (entry == nullptr) {
        return Taken::fault;
    }
    if (!ring_.is_posted(entry, taken_)) {
        return Taken::empty;
    }
    ++taken_;
    counted_ -= counted_ != 0 ? 1 : 0;

    weft_recv_wqe wqe;
    snapshot(&wqe, entry, sizeof wqe);
    const bool fits = wqe.num_sge <= WEFT_MAX_SGE &&
                      sizeof wqe + (wqe.num_sge * sizeof(weft_sge)) <= ring_.stride();
    receive.status = fits ? WEFT_WC_SUCCESS : WEFT_WC_LOCAL_QP_OPERATION;
    receive.buffers.load(entry + sizeof wqe, fits ? wqe.num_sge : 0);
    receive.cookie = ring_.cookie();
    receive.pd = pd_;
    receive.tag = wqe.tag;
    lent_.push_back(receive);
    return Taken::yes;
}

uint32_t ReceiveQueue::available() {
    for (; counted_ < ring_.depth(); ++counted_) {
        std::byte* entry = ring_.entry(taken_ + counted_);
        if (entry == nullptr || !ring_.is_posted(entry, taken_ + counted_)) {
            break;
        }
    }
    return counted_;
}

void ReceiveQueue::start_flushing() {
    if (weft_queue_record* record = ring_.record()) {
        store_release(record->flushing, 1);
        // Orders this store before reading the WQEs; software fences between posting and reading
        // `flushing`.
        full_fence();
    }
}

ReceiveQueue::Taken SharedReceiveQueue::take(Receive& receive) {
    using enum ReceiveQueue::Taken;
    const ReceiveQueue::Taken result = broken_ ? fault : queue.take(receive);
    if (result == fault && !std::exchange(broken_, true)) {
        events_.raise(WEFT_EVENT_SRQ_ERROR, number_);
    } else if (result == yes && limit != 0 && queue.available() < limit) {
        limit = 0;
        events_.raise(WEFT_EVENT_SRQ_LIMIT, number_);
    }
    return result;
}

} // namespace weft::hca
