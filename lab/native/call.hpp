// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// One call of a process's, while it is being answered.
#pragma once

#include "native/process.hpp"

namespace weft::native {

struct Call {
    /// Has the process populate the pages and call again, unless it has. It fails the call itself
    /// if they are not there.
    void populate(Range range, bool for_writing) {
        if (request.has_populated == 0) {
            errands = {{WEFT_ERRAND_POPULATE, range.start, range.size, for_writing ? 1U : 0U}};
            fail(WEFT_RESTART);
        }
    }

    /// Has the process wait a little and call again. Returns only once it has waited for `limit`.
    void wait_up_to(std::chrono::milliseconds limit) {
        if (std::cmp_less(request.waited_ms, limit.count())) {
            errands = {{WEFT_ERRAND_WAIT, 0, std::min(1 + (request.waited_ms / 4), 100U)}};
            fail(WEFT_RESTART);
        }
    }

    weft_call request;
    std::shared_ptr<Process> process;
    /// If the call fails, these are dropped, unless it is with WEFT_RESTART.
    std::vector<weft_errand> errands;
    posix::Fd descriptor;
};

} // namespace weft::native
