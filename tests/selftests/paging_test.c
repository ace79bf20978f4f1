// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* On-demand paging. */
#include <sys/mman.h>
#include <sys/sysinfo.h>

#include "buffers.h"
#include "pair.h"

#define PAGE ((size_t)getpagesize())

static void drop_pages(struct end *end)
{
	must(!madvise(end->buffer, end->size, MADV_DONTNEED), "madvise");
}

static void both_on_demand(struct end *a, struct end *b, size_t size, bool implicit)
{
	end_use_odp(a, size, implicit);
	end_use_odp(b, size, implicit);
	ends_connect(a, b);
}

static int prefetch(struct end *end, enum ibv_advise_mr_advice advice, uint32_t flags)
{
	struct ibv_sge sge = end_sge(end, 0, end->size);

	return ibv_advise_mr(end->pd, advice, flags, &sge, 1);
}

PAIR_TEST(each_operation_faults_at_both_ends)
{
	struct end *a = &self->a, *b = &self->b;
	const size_t size = 9 * SIZE + 5;
	struct ibv_sge sge;

	for (int implicit = 0; implicit < 2; implicit++) {
		both_on_demand(a, b, size, implicit);
		fill_random(a->buffer, size, 1);
		EXPECT_EQ(IBV_WC_SUCCESS, perform(a, IBV_WR_RDMA_WRITE, size));
		EXPECT_TRUE(is_filled(b->buffer, size, 1));

		drop_pages(a);
		drop_pages(b);
		fill_random(b->buffer, size, 2);
		EXPECT_EQ(IBV_WC_SUCCESS, perform(a, IBV_WR_RDMA_READ, size));
		EXPECT_TRUE(is_filled(a->buffer, size, 2));

		drop_pages(b);
		sge = end_sge(b, 0, size);
		post_recv(b, 0, &sge, 1);
		EXPECT_EQ(IBV_WC_SUCCESS, perform(a, IBV_WR_SEND, size));
		EXPECT_EQ(IBV_WC_SUCCESS, next_status(b));
		EXPECT_TRUE(is_filled(b->buffer, size, 2));

		drop_pages(a);
		drop_pages(b);
		EXPECT_EQ(IBV_WC_SUCCESS, perform(a, IBV_WR_ATOMIC_FETCH_AND_ADD, 8));
		EXPECT_EQ(1, *(uint64_t *)b->buffer);
	}
}

PAIR_TEST(datagrams_wait_for_their_pages_and_keep_their_order)
{
	struct end *a = &self->a, *b = &self->b;
	const size_t mtu = 4096;
	struct ibv_sge sge;

	a->init.qp_type = IBV_QPT_UD;
	b->init.qp_type = IBV_QPT_UD;
	both_on_demand(a, b, SIZE, false);
	for (int i = 0; i < 50; i++) {
		fill_random(a->buffer + i * 2 * mtu, mtu, i);
		sge = end_sge(b, i * 2 * mtu, mtu + 40);
		post_recv(b, i, &sge, 1);
		sge = end_sge(a, i * 2 * mtu, mtu);
		post_send(a, end_request(a, IBV_WR_SEND, &sge, 1));
	}
	for (int i = 0; i < 50; i++) {
		ASSERT_EQ(IBV_WC_SUCCESS, next_status(b));
		EXPECT_TRUE(is_filled(b->buffer + i * 2 * mtu + 40, mtu, i));
	}
}

PAIR_TEST(a_region_can_be_larger_than_the_machine)
{
	struct end *a = &self->a, *b = &self->b;
	struct sysinfo machine;
	size_t size;

	sysinfo(&machine);
	size = 16 * machine.totalram;
	end_use_odp(b, size, false);
	ends_connect(a, b);
	for (size_t offset = 0; offset < size - SIZE; offset += size / 20 + 1) {
		a->peer.addr = (uintptr_t)b->buffer + offset;
		ASSERT_EQ(IBV_WC_SUCCESS, perform(a, IBV_WR_RDMA_WRITE, SIZE));
		EXPECT_TRUE(is_filled(b->buffer + offset, SIZE, 1));
	}
}

PAIR_TEST(a_hole_fails_the_request_and_changes_nothing)
{
	struct end *a = &self->a, *b = &self->b;

	end_use_odp(b, SIZE, false);
	fill_random(b->buffer, SIZE, 7);
	munmap(b->buffer + SIZE - PAGE, PAGE);
	ends_connect(a, b);
	EXPECT_EQ(IBV_WC_REM_ACCESS_ERR, perform(a, IBV_WR_RDMA_WRITE, SIZE));
	EXPECT_EQ(IBV_EVENT_QP_ACCESS_ERR, next_event(b, TIMEOUT_MS));
	EXPECT_TRUE(is_filled(b->buffer, SIZE - PAGE, 7));

	ends_connect(a, b);
	EXPECT_EQ(IBV_WC_REM_ACCESS_ERR, perform(a, IBV_WR_RDMA_READ, SIZE));
	EXPECT_TRUE(is_filled(a->buffer, SIZE, 1));
	ends_connect(a, b);
	EXPECT_EQ(IBV_WC_LOC_PROT_ERR, perform(b, IBV_WR_RDMA_WRITE, SIZE));
	EXPECT_TRUE(is_filled(a->buffer, SIZE, 1));
	ends_connect(a, b);
	EXPECT_EQ(IBV_WC_LOC_PROT_ERR, perform(b, IBV_WR_RDMA_READ, SIZE));
	EXPECT_TRUE(is_filled(b->buffer, SIZE - PAGE, 7));
}

PAIR_TEST(a_page_that_is_made_read_only_is_not_written)
{
	struct end *a = &self->a, *b = &self->b;

	end_use_odp(b, SIZE, true);
	ends_connect(a, b);
	EXPECT_EQ(IBV_WC_SUCCESS, perform(a, IBV_WR_RDMA_WRITE, SIZE));
	mprotect(b->buffer, SIZE, PROT_READ);
	EXPECT_EQ(IBV_WC_SUCCESS, perform(a, IBV_WR_RDMA_READ, SIZE));
	fill_random(a->buffer, SIZE, 2);
	EXPECT_EQ(IBV_WC_REM_ACCESS_ERR, perform(a, IBV_WR_RDMA_WRITE, 8));
	EXPECT_TRUE(is_filled(b->buffer, SIZE, 1));
}

PAIR_TEST(a_prefetch_spares_the_faults)
{
	struct end *a = &self->a, *b = &self->b;
	uint64_t faults = device_counter("page_faults");

	both_on_demand(a, b, 8 * SIZE, false);
	fill_random(a->buffer, a->size, 3);
	EXPECT_EQ(0, prefetch(a, IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT, IBV_ADVISE_MR_FLAG_FLUSH));
	EXPECT_EQ(0, prefetch(b, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, IBV_ADVISE_MR_FLAG_FLUSH));
	EXPECT_EQ(IBV_WC_SUCCESS, perform(a, IBV_WR_RDMA_WRITE, a->size));
	EXPECT_TRUE(is_filled(b->buffer, b->size, 3));
	EXPECT_EQ(faults, device_counter("page_faults"));

	drop_pages(b);
	EXPECT_EQ(IBV_WC_SUCCESS, perform(a, IBV_WR_RDMA_WRITE, 8));
	EXPECT_EQ(faults + 1, device_counter("page_faults"));
	for (int i = 0; i < 100; i++)
		EXPECT_EQ(0, prefetch(b, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, 0));
	b->pd = a->pd;
	EXPECT_NE(0, prefetch(b, IBV_ADVISE_MR_ADVICE_PREFETCH, IBV_ADVISE_MR_FLAG_FLUSH));
}

/* Keeps writes going while @disturb is called, and then checks that a last one arrives whole. */
static bool survives(struct end *a, struct end *b, void (*disturb)(struct end *))
{
	struct ibv_sge sge = end_sge(a, 0, SIZE);

	for (int round = 0; round < 20; round++) {
		for (int i = 0; i < 64; i++)
			post_send(a, end_request(a, IBV_WR_RDMA_WRITE, &sge, 1));
		disturb(b);
		for (int i = 0; i < 64; i++) {
			if (next_status(a))
				return false;
		}
		fill_random(a->buffer, SIZE, round);
		if (perform(a, IBV_WR_RDMA_WRITE, SIZE) || !is_filled(b->buffer, SIZE, round))
			return false;
	}
	return true;
}

static void map_anew(struct end *end)
{
	must(mmap(end->buffer, end->size, PROT_READ | PROT_WRITE,
		  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED, "mmap");
}

static void fork_briefly(struct end *end)
{
	pid_t child = fork();

	if (!child)
		_exit(0);
	must(waitpid(child, NULL, 0) == child, "fork");
}

/* The child only reads, so it keeps the very pages that the HCA was writing to. */
PAIR_TEST(a_child_keeps_what_was_there_at_the_fork)
{
	struct end *a = &self->a, *b = &self->b;
	int written[2], status;
	pid_t child;

	end_use_odp(b, SIZE, false);
	ends_connect(a, b);
	ASSERT_EQ(IBV_WC_SUCCESS, perform(a, IBV_WR_RDMA_WRITE, SIZE));
	ASSERT_EQ(0, pipe(written));
	child = fork();
	if (!child)
		_exit(read(written[0], &status, 1) != 1 || !is_filled(b->buffer, SIZE, 1));
	fill_random(a->buffer, SIZE, 2);
	EXPECT_EQ(IBV_WC_SUCCESS, perform(a, IBV_WR_RDMA_WRITE, SIZE));
	EXPECT_TRUE(is_filled(b->buffer, SIZE, 2));
	EXPECT_EQ(1, write(written[1], "", 1));
	EXPECT_EQ(child, waitpid(child, &status, 0));
	EXPECT_EQ(0, status);
}

/* The child registers through the context that it shares with us, and ends. */
PAIR_TEST(a_region_that_outlives_its_process_has_no_pages)
{
	struct end *a = &self->a, *b = &self->b;
	int key[2];

	ends_connect(a, b);
	ASSERT_EQ(0, pipe(key));
	if (!fork()) {
		struct ibv_mr *mr = ibv_reg_mr(b->pd, NULL, SIZE_MAX,
					       ALL_ACCESS | IBV_ACCESS_ON_DEMAND);

		_exit(write(key[1], mr ? &mr->rkey : NULL, 4) != 4);
	}
	close(key[1]);
	ASSERT_EQ(4, read(key[0], &a->peer.rkey, 4));
	wait(NULL);
	EXPECT_EQ(IBV_WC_REM_ACCESS_ERR, perform(a, IBV_WR_RDMA_WRITE, 8));
}

/* Far more chunks than the driver keeps for a small machine, so the first must come back. */
PAIR_TEST(a_sparse_region_gives_tables_up_and_gets_them_again)
{
	struct end *a = &self->a, *b = &self->b;
	uint64_t invalidations = device_counter("page_invalidations");
	struct sysinfo machine;
	struct ibv_sge sge;

	sysinfo(&machine);
	end_use_odp(b, 17 * machine.totalram, false);
	ends_connect(a, b);
	ASSERT_EQ(IBV_WC_SUCCESS, perform(a, IBV_WR_RDMA_WRITE, PAGE));
	for (size_t offset = 0; offset < b->size; offset += 2 << 20) {
		sge = end_sge(b, offset, 1);
		ASSERT_EQ(0, ibv_advise_mr(b->pd, IBV_ADVISE_MR_ADVICE_PREFETCH,
					   IBV_ADVISE_MR_FLAG_FLUSH, &sge, 1));
	}
	EXPECT_LT(invalidations + 100, device_counter("page_invalidations"));
	memset(a->buffer, 0, PAGE);
	EXPECT_EQ(IBV_WC_SUCCESS, perform(a, IBV_WR_RDMA_READ, PAGE));
	EXPECT_TRUE(is_filled(a->buffer, PAGE, 1));
}

PAIR_TEST(a_window_faults_for_its_region)
{
	struct end *a = &self->a, *b = &self->b;
	struct ibv_mw *mw = ibv_alloc_mw(b->pd, IBV_MW_TYPE_1);
	struct ibv_mw_bind bind = { .send_flags = IBV_SEND_SIGNALED };

	end_use_odp(b, 2 * SIZE, false);
	ends_connect(a, b);
	a->peer.addr += 12345;
	bind.bind_info = (struct ibv_mw_bind_info){ b->mr, a->peer.addr, SIZE,
						    IBV_ACCESS_REMOTE_WRITE };
	ASSERT_EQ(0, ibv_bind_mw(b->qp, mw, &bind));
	ASSERT_EQ(IBV_WC_SUCCESS, next_status(b));
	a->peer.rkey = mw->rkey;
	EXPECT_EQ(IBV_WC_SUCCESS, perform(a, IBV_WR_RDMA_WRITE, SIZE));
	EXPECT_TRUE(is_filled(b->buffer + 12345, SIZE, 1));
}

PAIR_TEST(memory_can_change_under_traffic)
{
	uint64_t invalidations = device_counter("page_invalidations");
	struct end *a = &self->a, *b = &self->b;

	both_on_demand(a, b, SIZE, false);
	EXPECT_TRUE(survives(a, b, drop_pages));
	EXPECT_TRUE(survives(a, b, map_anew));
	EXPECT_TRUE(survives(a, b, fork_briefly));
	EXPECT_LE(invalidations + 50, device_counter("page_invalidations"));
}

/* The pages live on under another mapping, where a late write would show. */
PAIR_TEST(nothing_is_written_once_munmap_has_returned)
{
	struct end *a = &self->a, *b = &self->b;
	struct ibv_sge sge = end_sge(a, 0, SIZE);
	int fd = memfd_create("pages", 0), status = 0;
	uint8_t *other;

	ASSERT_EQ(0, ftruncate(fd, SIZE));
	end_use_odp(b, SIZE, false);
	other = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	mmap(b->buffer, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0);
	ends_connect(a, b);
	ASSERT_EQ(IBV_WC_SUCCESS, perform(a, IBV_WR_RDMA_WRITE, SIZE));
	EXPECT_TRUE(is_filled(other, SIZE, 1));
	for (int i = 0; i < 100; i++)
		post_send(a, end_request(a, IBV_WR_RDMA_WRITE, &sge, 1));
	munmap(b->buffer, SIZE);
	fill_random(other, SIZE, 2);
	post_send(a, end_request(a, IBV_WR_RDMA_WRITE, &sge, 1));
	while (!status)
		status = next_status(a);
	EXPECT_EQ(IBV_WC_REM_ACCESS_ERR, status);
	EXPECT_TRUE(is_filled(other, SIZE, 2));
}

/* Each region is small, so only a bound on them all together holds the kernel's memory down. */
PAIR_TEST(many_regions_take_a_bounded_share_of_the_kernels_memory)
{
	enum { chunks = 16 };
	const size_t chunk = 2 << 20, total = sysconf(_SC_PHYS_PAGES);
	uint8_t *range = mmap(NULL, chunks * chunk, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const long before = sysconf(_SC_AVPHYS_PAGES);
	struct ibv_sge sges[chunks];
	struct ibv_mr *mr;
	size_t count, i;

	for (count = 0; (mr = ibv_reg_mr(self->b.pd, range, chunks * chunk, IBV_ACCESS_ON_DEMAND));
	     count++) {
		ASSERT_LT(count, total);
		for (i = 0; i < chunks; i++)
			sges[i] = (struct ibv_sge){ (uintptr_t)range + i * chunk, 1, mr->lkey };
		if (count * chunks < total / 16)
			ASSERT_EQ(0, ibv_advise_mr(self->b.pd, IBV_ADVISE_MR_ADVICE_PREFETCH,
						   IBV_ADVISE_MR_FLAG_FLUSH, sges, chunks));
	}
	EXPECT_EQ(ENOMEM, errno);
	EXPECT_GT(count, total / 64);
	EXPECT_LT(before - sysconf(_SC_AVPHYS_PAGES), (long)total / 5);
}

TEST_HARNESS_MAIN
