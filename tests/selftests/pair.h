/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The selftests' fixture: two contexts on one port, which reach each other by its loopback. */
#ifndef WEFT_TEST_PAIR_H
#define WEFT_TEST_PAIR_H

#include <kselftest_harness.h>

#include "verbs.h"

#define SIZE (1024 * 1024)

/* An emulated guest on a busy host is slow. */
#define PAIR_TEST(name) TEST_F_TIMEOUT(pair, name, 300)

FIXTURE(pair) {
	struct end a, b;
};

FIXTURE_SETUP(pair)
{
	end_open(&self->a, 0, SIZE);
	end_open(&self->b, 0, SIZE);
	fill_random(self->a.buffer, SIZE, 1);
}

FIXTURE_TEARDOWN(pair)
{
	end_close(&self->a);
	end_close(&self->b);
}

#endif
