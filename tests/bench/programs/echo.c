// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Times a doorbell's round trip to the echo device, and prints the median and
 * the 99th percentile in microseconds.
 *
 * usage: echo polled|trapped ROUNDS DEVICE-FOLDER
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "verbs.h"

/* As in echo_device.cpp, in words. */
enum { PING = 0, PONG = 16, WANTS_POLLING = 32 };

static uint32_t *map_bar(const char *name)
{
	void *bar = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, open(name, O_RDWR), 0);

	must(bar != MAP_FAILED, name);
	return bar;
}

static int compare(const void *a, const void *b)
{
	const double *x = a, *y = b;

	return (*x > *y) - (*x < *y);
}

int main(int argc, char **argv)
{
	uint32_t *page, *wake, ping;
	int rounds, batch, i, j;
	double *times;
	bool polled;

	must(argc == 4 && !chdir(argv[3]), "usage: echo polled|trapped ROUNDS DEVICE-FOLDER");
	polled = !strcmp(argv[1], "polled");
	rounds = atoi(argv[2]);
	/* Reading an emulated clock takes longer than a polled echo. */
	batch = polled ? 100 : 1;
	times = calloc(rounds, sizeof(*times));
	page = map_bar("resource2");
	wake = map_bar("resource4");
	ping = page[PING];
	page[WANTS_POLLING] = polled;
	__atomic_store_n(wake, 1, __ATOMIC_RELEASE);
	for (i = 0; i < rounds; i++) {
		double start = seconds();

		for (j = 0; j < batch; j++) {
			__atomic_store_n(&page[PING], ++ping, __ATOMIC_RELEASE);
			if (!polled)
				__atomic_store_n(wake, 1, __ATOMIC_RELEASE);
			while (__atomic_load_n(&page[PONG], __ATOMIC_ACQUIRE) != ping)
				;
		}
		times[i] = (seconds() - start) * 1e6 / batch;
	}
	__atomic_store_n(&page[WANTS_POLLING], 0, __ATOMIC_RELEASE);
	qsort(times, rounds, sizeof(*times), compare);
	printf("%f %f\n", times[rounds / 2], times[rounds / 100 * 99]);
	return 0;
}
