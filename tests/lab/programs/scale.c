// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The largest sizes that weft promises, from a guest's first HCA to its second. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "verbs.h"

#define OBJECTS 65536
#define DEPTH 16384
#define MESSAGE (1UL << 31)
#define PIECE (64UL << 20)

static struct end a, b;

/* 2 GiB of addresses: one piece of memory many times over, then a last piece of its own. */
static struct ibv_mr *huge_region(struct end *end)
{
	uint8_t *start = mmap(NULL, MESSAGE, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	int file = memfd_create("piece", 0);

	must(start != MAP_FAILED && !ftruncate(file, PIECE), "making 2 GiB");
	for (size_t at = 0; at < MESSAGE - PIECE; at += PIECE)
		must(mmap(start + at, PIECE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file,
			  0) != MAP_FAILED, "mmap");
	return ibv_reg_mr(end->pd, start, MESSAGE, ALL_ACCESS);
}

static void longest_message(void)
{
	struct end from = a, to = b;
	uint8_t *source, *target;

	from.mr = huge_region(&a);
	to.mr = huge_region(&b);
	must(from.mr && to.mr, "registering 2 GiB");
	source = from.mr->addr;
	target = to.mr->addr;
	from.buffer = source;
	to.buffer = target;
	fill_random(source + MESSAGE - 2 * PIECE, 2 * PIECE, 1);
	ends_connect(&from, &to);

	must(perform(&from, IBV_WR_RDMA_WRITE, MESSAGE) == IBV_WC_SUCCESS, "writing 2 GiB");
	must(!memcmp(source + MESSAGE - 2 * PIECE, target + MESSAGE - 2 * PIECE, 2 * PIECE),
	     "the wrong bytes arrived");
	must(perform(&from, IBV_WR_RDMA_WRITE, MESSAGE + 1) == IBV_WC_LOC_LEN_ERR, "one byte more");
	must(!ibv_dereg_mr(from.mr) && !ibv_dereg_mr(to.mr), "ibv_dereg_mr");
}

static void deepest_queues(void)
{
	struct end from = a, to = b;
	struct ibv_sge sge;

	from.cq = ibv_create_cq(a.context, DEPTH, NULL, NULL, 0);
	to.cq = ibv_create_cq(b.context, DEPTH, NULL, NULL, 0);
	from.init.send_cq = from.cq;
	to.init.recv_cq = to.cq;
	from.init.cap.max_send_wr = DEPTH;
	to.init.cap.max_recv_wr = DEPTH;
	ends_connect(&from, &to);
	fill_random(a.buffer, DEPTH * 8, 2);
	for (int i = 0; i < DEPTH; i++) {
		sge = end_sge(&to, i * 8, 8);
		must(!post_recv(&to, i, &sge, 1), "ibv_post_recv");
	}
	for (int i = 0; i < DEPTH; i++) {
		sge = end_sge(&from, i * 8, 8);
		must(!post_send(&from, end_request(&from, IBV_WR_SEND, &sge, 1)), "ibv_post_send");
	}
	for (int i = 0; i < DEPTH; i++)
		must(!next_status(&from) && !next_status(&to), "a completion");
	must(!memcmp(a.buffer, b.buffer, DEPTH * 8), "the wrong bytes arrived");
}

/* The last QP and the last region made are the ones used. */
static void most_objects(void)
{
	b.init.cap = (struct ibv_qp_cap){ 1, 1, 1, 1 };
	for (int i = 0; i < OBJECTS; i++) {
		end_make_qp(&b);
		b.mr = ibv_reg_mr(b.pd, b.buffer, 4096, ALL_ACCESS);
		must(b.mr, "ibv_reg_mr");
	}
	ends_connect(&a, &b);
	fill_random(a.buffer, 4096, 3);
	must(!perform(&b, IBV_WR_RDMA_READ, 4096) && !memcmp(a.buffer, b.buffer, 4096), "reading");
}

static void past_the_last_queue(void)
{
	struct ibv_srq_init_attr init = { .attr = { 1, 1 } };
	struct ibv_device_attr limits;
	int made = 0;

	must(!ibv_query_device(a.context, &limits), "ibv_query_device");
	while (ibv_create_srq(a.pd, &init))
		made++;
	/* The kernel has a few of its own. */
	must(errno == ENOMEM && made <= limits.max_srq && made > limits.max_srq - 8,
	     "the last SRQ");
}

int main(void)
{
	end_open(&a, 0, DEPTH * 8);
	end_open(&b, 1, DEPTH * 8);
	longest_message();
	deepest_queues();
	most_objects();
	past_the_last_queue();
	return 0;
}
