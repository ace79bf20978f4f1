// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * What Linux allows a third process that moves bytes between two others. Prints the MiB/s of 1 MiB
 * copied out of one and into the other, in the best size of piece, and the microseconds of one call
 * that reads 8 bytes.
 */
#include <signal.h>
#include <stdalign.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/uio.h>
#include <unistd.h>

#include "verbs.h"

#define SIZE (1 << 20)
#define ROUNDS 500
#define CALLS 100000

static alignas(4096) char theirs[SIZE], ours[SIZE];

static pid_t start_other(void)
{
	pid_t other = fork();

	must(other >= 0, "fork");
	if (other)
		return other;
	memset(theirs, 1, SIZE);
	alarm(60);
	for (;;)
		pause();
}

static double copy_rate(pid_t from, pid_t to, size_t piece)
{
	double start = seconds();

	for (size_t done = 0; done < ROUNDS * SIZE; done += piece) {
		struct iovec here = { ours, piece }, there = { theirs + done % SIZE, piece };

		must(process_vm_readv(from, &here, 1, &there, 1, 0) == piece &&
		     process_vm_writev(to, &here, 1, &there, 1, 0) == piece, "process_vm");
	}
	return ROUNDS / (seconds() - start);
}

int main(void)
{
	struct iovec here = { ours, 8 }, there = { theirs, 8 };
	pid_t from = start_other(), to = start_other();
	double best = 0, start;

	usleep(100000);
	for (size_t piece = SIZE / 16; piece <= SIZE; piece *= 2) {
		double rate = copy_rate(from, to, piece);

		best = MAX(best, rate);
	}
	start = seconds();
	for (int i = 0; i < CALLS; i++)
		must(process_vm_readv(from, &here, 1, &there, 1, 0) == 8, "process_vm_readv");
	printf("%f %f\n", best, (seconds() - start) / CALLS * 1e6);
	kill(from, SIGKILL);
	kill(to, SIGKILL);
	return 0;
}
