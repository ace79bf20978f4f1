/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Gives an end another kind of memory in place of its pinned buffer. */
#ifndef WEFT_TEST_BUFFERS_H
#define WEFT_TEST_BUFFERS_H

#include "verbs.h"

/* Untouched, so that each page faults. An implicit region is the whole address space. */
void end_use_odp(struct end *end, size_t size, bool implicit);
/* These return the dma-buf. */
int end_use_udmabuf(struct end *end, size_t size);
int end_use_accelerator(struct end *end, size_t size);

/* One of the ioctls of <misc/weft_accel.h> that take a buffer. Returns 0 or an errno value. */
int accelerator_do(unsigned long request, int buffer);
/* One of the device's hw_counters, as it is now. */
uint64_t device_counter(const char *name);
bool is_filled(const uint8_t *bytes, size_t size, uint64_t seed);

#endif
