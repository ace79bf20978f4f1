// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// How the host's kernel should wake the fabric's thread.
#pragma once

namespace weft::daemon {

/// A thread with a short time slice preempts a spinning vCPU as soon as it wakes (Linux 6.12 and
/// later; earlier kernels ignore the request). Timer slack would blur RNR delays of microseconds.
///
/// It also raises the thread's priority, if the user may. Otherwise a thread of QEMU's that it has
/// just woken can take its core, and Linux then leaves it waiting there for a whole time slice,
/// even while another core is idle. Threads that it starts do not inherit that.
void ask_for_prompt_wakeups();

/// For a lab with no guests, where latency matters less: it is cheaper to let a subnet manager
/// finish its batch of requests than to preempt it for each.
void ask_for_lazy_wakeups();

} // namespace weft::daemon
