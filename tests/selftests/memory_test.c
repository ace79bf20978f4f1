// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Memory registration, and what keys allow. */
#include <sys/mman.h>

#include "pair.h"

#define HUGE_PAGE (2 << 20)

static void aim_at(struct end *end, uint64_t addr, uint32_t rkey)
{
	end->peer.addr = addr;
	end->peer.rkey = rkey;
}

/* The test's runner reserves two huge pages. */
PAIR_TEST(huge_pages_work_across_their_boundary)
{
	uint8_t *huge = mmap(NULL, 2 * HUGE_PAGE, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0);
	uint8_t *start = huge + HUGE_PAGE - 70001;
	struct ibv_mr *mr;

	if (huge == MAP_FAILED)
		SKIP(return, "no huge pages are reserved");
	mr = ibv_reg_mr(self->b.pd, start, SIZE, ALL_ACCESS | IBV_ACCESS_HUGETLB);
	ASSERT_NE(NULL, mr);
	ends_connect(&self->a, &self->b);
	aim_at(&self->a, (uintptr_t)start, mr->rkey);
	EXPECT_EQ(IBV_WC_SUCCESS, perform(&self->a, IBV_WR_RDMA_WRITE, SIZE));
	EXPECT_EQ(0, memcmp(self->a.buffer, start, SIZE));
	EXPECT_EQ(0, start[-1] | start[SIZE]);
}

PAIR_TEST(a_region_answers_to_the_address_of_its_choice)
{
	struct end *a = &self->a, *b = &self->b;
	struct ibv_mr *mr = ibv_reg_mr_iova(b->pd, b->buffer + 5, 10000, 0x70005, ALL_ACCESS);

	ASSERT_NE(NULL, mr);
	ends_connect(a, b);
	aim_at(a, 0x70005, mr->rkey);
	EXPECT_EQ(IBV_WC_SUCCESS, perform(a, IBV_WR_RDMA_WRITE, 10000));
	EXPECT_EQ(0, memcmp(a->buffer, b->buffer + 5, 10000));
	EXPECT_EQ(IBV_WC_REM_ACCESS_ERR, perform(a, IBV_WR_RDMA_WRITE, 10001));
	EXPECT_EQ(0, b->buffer[10005]);
}

PAIR_TEST(another_process_cannot_use_a_local_key)
{
	struct ibv_sge theirs = end_sge(&self->b, 0, 8);

	ends_connect(&self->a, &self->b);
	post_send(&self->a, end_request(&self->a, IBV_WR_RDMA_WRITE, &theirs, 1));
	EXPECT_EQ(IBV_WC_LOC_PROT_ERR, next_status(&self->a));
}

PAIR_TEST(a_deregistered_key_is_dead)
{
	ends_connect(&self->a, &self->b);
	ASSERT_EQ(0, ibv_dereg_mr(self->b.mr));
	EXPECT_EQ(IBV_WC_REM_ACCESS_ERR, perform(&self->a, IBV_WR_RDMA_WRITE, 8));
	EXPECT_EQ(0, *(uint64_t *)self->b.buffer);
}

PAIR_TEST(reregistration_keeps_the_key)
{
	struct end *a = &self->a, *b = &self->b;

	ends_connect(a, b);
	ASSERT_EQ(0, ibv_rereg_mr(b->mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, b->buffer + 9000,
				  5000, 0));
	a->peer.addr += 9000;
	EXPECT_EQ(IBV_WC_SUCCESS, perform(a, IBV_WR_RDMA_WRITE, 5000));
	EXPECT_EQ(0, memcmp(a->buffer, b->buffer + 9000, 5000));
	ASSERT_EQ(0, ibv_rereg_mr(b->mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0,
				  IBV_ACCESS_REMOTE_READ));
	EXPECT_EQ(IBV_WC_SUCCESS, perform(a, IBV_WR_RDMA_READ, 5000));
	EXPECT_EQ(IBV_WC_REM_ACCESS_ERR, perform(a, IBV_WR_RDMA_WRITE, 1));
}

PAIR_TEST(a_bound_window_keeps_its_region)
{
	struct end *a = &self->a, *b = &self->b;
	struct ibv_mw *mw = ibv_alloc_mw(b->pd, IBV_MW_TYPE_1);
	struct ibv_mw_bind bind = {
		.send_flags = IBV_SEND_SIGNALED,
		.bind_info = { b->mr, (uintptr_t)b->buffer, 100, IBV_ACCESS_REMOTE_WRITE },
	};

	ends_connect(a, b);
	ASSERT_EQ(0, ibv_bind_mw(b->qp, mw, &bind));
	EXPECT_EQ(IBV_WC_SUCCESS, next_status(b));
	a->peer.rkey = mw->rkey;
	EXPECT_EQ(IBV_WC_SUCCESS, perform(a, IBV_WR_RDMA_WRITE, 100));
	EXPECT_EQ(0, memcmp(a->buffer, b->buffer, 100));
	EXPECT_EQ(EBUSY, ibv_dereg_mr(b->mr));
	EXPECT_EQ(IBV_WC_REM_ACCESS_ERR, perform(a, IBV_WR_RDMA_READ, 100));
	EXPECT_EQ(0, ibv_dealloc_mw(mw));
	EXPECT_EQ(0, ibv_dereg_mr(b->mr));
}

PAIR_TEST(a_fork_does_not_take_the_pages_away)
{
	struct end *a = &self->a, *b = &self->b;
	pid_t child;

	ends_connect(a, b);
	child = fork();
	if (!child)
		pause();
	/* These would be copied on write, were they not pinned. */
	fill_random(a->buffer, SIZE, 9);
	memset(b->buffer, 1, SIZE);
	EXPECT_EQ(IBV_WC_SUCCESS, perform(a, IBV_WR_RDMA_WRITE, SIZE));
	EXPECT_EQ(0, memcmp(a->buffer, b->buffer, SIZE));
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
}

PAIR_TEST(nothing_is_written_after_a_qp_is_destroyed)
{
	struct ibv_sge sge = end_sge(&self->a, 0, SIZE);
	struct end *a = &self->a, *b = &self->b;
	int status = 0;

	ends_connect(a, b);
	for (uint32_t i = 0; i < a->init.cap.max_send_wr; i++)
		post_send(a, end_request(a, IBV_WR_RDMA_WRITE, &sge, 1));
	ASSERT_EQ(0, ibv_destroy_qp(b->qp));
	memset(b->buffer, 0, SIZE);
	/* At least this one comes too late. */
	while (post_send(a, end_request(a, IBV_WR_RDMA_WRITE, &sge, 1)) && !status)
		status = next_status(a);
	while (!status)
		status = next_status(a);
	EXPECT_EQ(IBV_WC_RETRY_EXC_ERR, status);
	memset(a->buffer, 0, SIZE);
	EXPECT_EQ(0, memcmp(a->buffer, b->buffer, SIZE));
}

PAIR_TEST(a_change_of_access_never_moves_a_region_to_other_pages)
{
	const int prot = PROT_READ | PROT_WRITE, flags = MAP_PRIVATE | MAP_ANONYMOUS;
	struct end *a = &self->a, *b = &self->b;
	uint8_t *pages = mmap(NULL, SIZE, prot, flags, -1, 0);
	struct ibv_mr *kept, *moved;

	memset(pages, 1, SIZE);
	kept = ibv_reg_mr(b->pd, pages, SIZE / 2, IBV_ACCESS_REMOTE_READ);
	moved = ibv_reg_mr(b->pd, pages, SIZE, IBV_ACCESS_REMOTE_READ);
	ASSERT_TRUE(kept && moved);
	ASSERT_NE(MAP_FAILED, mmap(pages + SIZE / 2, SIZE / 2, prot, flags | MAP_FIXED, -1, 0));
	EXPECT_EQ(0, ibv_rereg_mr(kept, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, ALL_ACCESS));
	EXPECT_NE(0, ibv_rereg_mr(moved, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, ALL_ACCESS));

	ends_connect(a, b);
	aim_at(a, (uintptr_t)pages, moved->rkey);
	EXPECT_EQ(IBV_WC_SUCCESS, perform(a, IBV_WR_RDMA_READ, SIZE));
	EXPECT_EQ(1, a->buffer[SIZE - 1]);
}

PAIR_TEST(a_null_region_gives_zeros_and_keeps_nothing)
{
	struct end *a = &self->a, *b = &self->b;
	struct ibv_mr *null = ibv_alloc_null_mr(a->pd);
	struct ibv_sge sge = { .length = 5000 };
	static const uint8_t zeros[5000];

	ASSERT_NE(NULL, null);
	sge.lkey = null->lkey;
	ends_connect(a, b);
	memset(b->buffer, 1, SIZE);
	post_send(a, end_request(a, IBV_WR_RDMA_READ, &sge, 1));
	EXPECT_EQ(IBV_WC_SUCCESS, next_status(a));
	post_send(a, end_request(a, IBV_WR_RDMA_WRITE, &sge, 1));
	EXPECT_EQ(IBV_WC_SUCCESS, next_status(a));
	EXPECT_EQ(0, memcmp(b->buffer, zeros, sizeof(zeros)));
	EXPECT_EQ(1, b->buffer[sizeof(zeros)]);

	aim_at(a, 0, null->lkey);
	EXPECT_EQ(IBV_WC_REM_ACCESS_ERR, perform(a, IBV_WR_RDMA_WRITE, 8));
	EXPECT_EQ(0, ibv_dereg_mr(null));
}

/* While a write is on its way, whoever sees one of its bytes must see all the earlier ones. */
PAIR_TEST(data_arrives_in_order_once_a_program_has_asked)
{
	struct end *a = &self->a, *b = &self->b;
	struct ibv_sge sge = end_sge(a, 0, SIZE - 3);
	size_t at, early = 0;
	int round;

	ends_connect(a, b);
#ifdef __x86_64__
	ASSERT_EQ(1, ibv_query_qp_data_in_order(b->qp, IBV_WR_RDMA_WRITE, 0));
#else
	SKIP(return, "libibverbs promises no order on this architecture");
#endif
	for (round = 1; round <= 20; round++) {
		memset(a->buffer, round, SIZE);
		post_send(a, end_request(a, IBV_WR_RDMA_WRITE, &sge, 1));
		for (at = 4095; at < sge.length; at += 4096) {
			while (__atomic_load_n(&b->buffer[at], __ATOMIC_ACQUIRE) != round)
				;
			early += b->buffer[at - 4095] != round;
		}
		ASSERT_EQ(IBV_WC_SUCCESS, next_status(a));
		ASSERT_EQ(0, memcmp(a->buffer, b->buffer, sge.length));
	}
	EXPECT_EQ(0, early);
	EXPECT_EQ(0, b->buffer[sge.length]);
}

TEST_HARNESS_MAIN
