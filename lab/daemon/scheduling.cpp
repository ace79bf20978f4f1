// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "daemon/scheduling.hpp"

#include <linux/sched.h>
#include <linux/sched/types.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <tuple>
#include <unistd.h>

namespace weft::daemon {

void ask_for_prompt_wakeups() {
    constexpr int boost = -10;
    std::ignore = nice(boost);
    sched_attr attributes{.size = sizeof attributes,
                          .sched_flags = SCHED_FLAG_RESET_ON_FORK,
                          .sched_nice = nice(0),
                          .sched_runtime = 100'000};
    syscall(SYS_sched_setattr, 0, &attributes, 0);
    prctl(PR_SET_TIMERSLACK, 1000);
}

void ask_for_lazy_wakeups() {
    const sched_param none{};
    sched_setscheduler(0, SCHED_BATCH, &none);
}

} // namespace weft::daemon
