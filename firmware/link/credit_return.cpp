// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "link/credit_return.hpp"

namespace weft::link {

void CreditReturn::carry(Credits& credits, uint32_t blocks) {
    if (updates_.empty()) {
        scheduler_.start(arrival_, delay);
    }
    updates_.push_back({scheduler_.running_time() + delay, &credits, blocks});
}

void CreditReturn::deliver_due() {
    for (; !updates_.empty(); updates_.pop_front()) {
        const Update& update = updates_.front();
        if (const Time wait = update.due - scheduler_.running_time(); wait > Time{}) {
            scheduler_.start(arrival_, wait);
            return;
        }
        update.credits->add(update.blocks);
    }
}

} // namespace weft::link
