// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Traffic between two guests' accelerators.
 *
 * usage: accelerate write|move|break|speed [SERVER]    with no SERVER, it is the server
 *
 * write: the client writes, and the server checks the bytes
 * move:  writes, reads and atomics, while both ends keep moving their buffers
 * break: the client writes until that fails, and says how
 * speed: MiB/s from accelerators' memory, and from RAM, in turn
 */
#include <err.h>
#include <misc/weft_accel.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "buffers.h"
#include "peer.h"

#define MIB (1 << 20)
#define SIZE (8 * MIB)

static struct end end;
static bool client;
static int dmabuf;
static atomic_int moves;
static atomic_bool over;

static void write_once(void)
{
	if (client) {
		fill_random(end.buffer, SIZE, 1);
		must(!perform(&end, IBV_WR_RDMA_WRITE, SIZE), "the write");
	}
	peer_meet();
	must(is_filled(end.buffer, SIZE, 1), "the wrong bytes arrived");
}

/* Once for each round, whose number is in the first word at both ends, so that rounds get done. */
static void *keep_moving(void *unused)
{
	for (uint64_t last = 0, round; !atomic_load(&over); last = round) {
		usleep(1000);
		round = __atomic_load_n((uint64_t *)end.buffer, __ATOMIC_RELAXED);
		if (round != last) {
			must(!accelerator_do(WEFT_ACCEL_MOVE, dmabuf), "moving the buffer");
			atomic_fetch_add(&moves, 1);
		}
	}
	return NULL;
}

/* A write that went to a buffer's old place, or an atomic that did, would be lost. */
static void check_round(uint64_t round)
{
	const uint64_t start = end.peer.addr;
	struct ibv_sge sge = end_sge(&end, MIB, 2 * MIB);

	must(!perform(&end, IBV_WR_ATOMIC_FETCH_AND_ADD, 8), "the atomic");
	must(*(uint64_t *)end.buffer == round, "an atomic was lost or repeated");
	end.peer.addr += MIB;
	fill_random(end.buffer + MIB, 2 * MIB, round);
	post_send(&end, end_request(&end, IBV_WR_RDMA_WRITE, &sge, 1));
	sge.addr += 4 * MIB;
	post_send(&end, end_request(&end, IBV_WR_RDMA_READ, &sge, 1));
	must(!next_status(&end) && !next_status(&end), "the write and the read");
	must(is_filled(end.buffer + 5 * MIB, 2 * MIB, round), "the wrong bytes came back");
	end.peer.addr = start;
}

static void move_under_traffic(void)
{
	pthread_t mover;

	pthread_create(&mover, NULL, keep_moving, NULL);
	for (uint64_t round = 0; client && (round < 30 || atomic_load(&moves) < 30); round++)
		check_round(round);
	peer_meet();
	atomic_store(&over, true);
	pthread_join(mover, NULL);
	printf("%d moves\n", atomic_load(&moves));
}

static void write_until_broken(void)
{
	int status = 0;

	while (client && !status) {
		status = perform(&end, IBV_WR_RDMA_WRITE, MIB);
		usleep(1000);
	}
	peer_meet();
	must(!ibv_dereg_mr(end.mr), "ibv_dereg_mr");
	puts(ibv_wc_status_str(status));
}

static double bandwidth(struct end *from)
{
	struct ibv_sge sge = end_sge(from, 0, MIB);
	const int count = 5000, depth = 8;
	double start = seconds();

	for (int i = 0; i < count + depth; i++) {
		must(i < depth || !next_status(from), "a write");
		if (i < count)
			post_send(from, end_request(from, IBV_WR_RDMA_WRITE, &sge, 1));
	}
	return count / (seconds() - start);
}

static void compare_speeds(void)
{
	struct end in_ram;

	end_open(&in_ram, 0, SIZE);
	peer_connect(&in_ram);
	fill_random(in_ram.buffer, SIZE, 1);
	fill_random(end.buffer, SIZE, 1);
	peer_meet();
	for (int round = 0; client && round < 9; round++) {
		printf("%.0f ", bandwidth(&end));
		printf("%.0f\n", bandwidth(&in_ram));
	}
}

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(2, "usage: accelerate write|move|break|speed [SERVER]");
	client = argc > 2;
	end_open(&end, 0, 4096);
	dmabuf = end_use_accelerator(&end, SIZE);
	peer_join(argv[2]);
	peer_connect(&end);
	peer_meet();
	if (!strcmp(argv[1], "write"))
		write_once();
	else if (!strcmp(argv[1], "move"))
		move_under_traffic();
	else if (!strcmp(argv[1], "break"))
		write_until_broken();
	else
		compare_speeds();
	peer_meet();
	return 0;
}
