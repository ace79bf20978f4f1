// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* End a is a process that goes round the provider. Ends b and c have done it no harm. */
#include <rdma/ib_user_verbs.h>
#include <rdma/weft-abi.h>
#include <sys/mman.h>
#include <weft/queues.h>

#include "pair.h"

#define PAGE 4096
#define ROUNDS 300

static uint64_t dice = 6;

static void *map_page(struct end *end, off_t page, size_t size)
{
	return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, end->context->cmd_fd,
		    page * PAGE);
}

PAIR_TEST(only_its_own_two_pages_can_be_mapped)
{
	ASSERT_NE(MAP_FAILED, map_page(&self->a, WEFT_MMAP_DOORBELL_PAGE, PAGE));
	ASSERT_EQ(MAP_FAILED, map_page(&self->a, WEFT_MMAP_DOORBELL_PAGE, 2 * PAGE));
	ASSERT_EQ(MAP_FAILED, map_page(&self->a, WEFT_MMAP_WAKE_PAGE, 2 * PAGE));
	for (off_t page = WEFT_MMAP_WAKE_PAGE + 1; page < 1100; page++)
		ASSERT_EQ(MAP_FAILED, map_page(&self->a, page, PAGE));
}

/* Returns whether the kernel has taken the ring. */
static bool create_cq_on(struct end *end, struct weft_user_ring ring)
{
	struct {
		struct ib_uverbs_create_cq_resp core;
		struct weft_create_cq_resp own;
	} response;
	uint64_t words[(sizeof(struct ib_uverbs_cmd_hdr) + sizeof(struct ib_uverbs_create_cq) +
			sizeof(ring)) / 8];
	struct ib_uverbs_cmd_hdr *header = (void *)words;
	struct ib_uverbs_create_cq core = { .response = (uintptr_t)&response, .cqe = 16,
					    .comp_channel = -1 };

	*header = (struct ib_uverbs_cmd_hdr){ IB_USER_VERBS_CMD_CREATE_CQ, sizeof(words) / 4,
					      sizeof(response) / 4 };
	memcpy(mempcpy(header + 1, &core, sizeof(core)), &ring, sizeof(ring));
	return write(end->context->cmd_fd, words, sizeof(words)) > 0;
}

PAIR_TEST(a_queue_must_be_in_its_own_writable_memory)
{
	struct weft_user_ring good = { (uintptr_t)self->a.buffer, .log_depth = 4, .log_stride = 6 };
	const void *places[] = {
		NULL,
		self->a.buffer + 8,
		(void *)-PAGE,
		(void *)0xffffffff81000000,
		mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
		map_page(&self->a, WEFT_MMAP_DOORBELL_PAGE, PAGE),
	};
	struct weft_user_ring ring = good;

	ASSERT_TRUE(create_cq_on(&self->a, good));
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		ring.addr = (uintptr_t)places[i];
		ASSERT_FALSE(create_cq_on(&self->a, ring));
	}
	for (int value = 21; value < 256; value++) {
		ring = good;
		ring.log_depth = value;
		ASSERT_FALSE(create_cq_on(&self->a, ring));
		ring = good;
		ring.log_stride = value;
		ASSERT_FALSE(create_cq_on(&self->a, ring));
	}
}

/* Of the last QP: its send queue, then its receive queue. */
static uint8_t *queues[2];
static unsigned int num_queues;

static void *allocate_queue(struct ibv_pd *pd, void *context, size_t size, size_t alignment,
			    uint64_t type)
{
	void *bytes = aligned_alloc(alignment, size);

	queues[num_queues++ % ARRAY_SIZE(queues)] = bytes;
	return bytes;
}

static void free_queue(struct ibv_pd *pd, void *context, void *bytes, uint64_t type)
{
	free(bytes);
}

/* The victim's key, or one of the first, which are the kernel's and reach all of memory. */
static uint32_t stolen_key(const struct end *victim)
{
	return next_random(&dice) % 2 ? victim->mr->lkey : next_random(&dice) % 8 << 8;
}

static void forge_request(uint8_t *entry, const struct end *own, const struct end *victim)
{
	struct weft_send_wqe *wqe = (void *)entry;
	struct weft_sge *sge = (void *)(wqe + 1);
	bool steals_locally = next_random(&dice) % 2;

	fill_random(entry, 64, next_random(&dice));
	if (next_random(&dice) % 4) {
		*wqe = (struct weft_send_wqe){
			.opcode = next_random(&dice) % 2 ? WEFT_OP_READ : WEFT_OP_WRITE,
			.num_sge = 1,
			.remote_addr = htole64((uintptr_t)(steals_locally ? own : victim)->buffer),
			.rkey = htole32(steals_locally ? own->mr->rkey : stolen_key(victim)),
		};
		sge->addr = htole64((uintptr_t)(steals_locally ? victim : own)->buffer);
		sge->lkey = htole32(steals_locally ? stolen_key(victim) : own->mr->lkey);
		sge->length = htole32(PAGE);
	}
	__atomic_store_n(&wqe->phase, 1, __ATOMIC_SEQ_CST);
}

PAIR_TEST(forged_requests_fail_and_touch_nothing)
{
	struct ibv_parent_domain_init_attr parent = {
		.pd = self->a.pd,
		.comp_mask = IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS,
		.alloc = allocate_queue,
		.free = free_queue,
	};
	struct weft_doorbell_page *bells = map_page(&self->a, WEFT_MMAP_DOORBELL_PAGE, PAGE);
	uint32_t *wake = map_page(&self->a, WEFT_MMAP_WAKE_PAGE, PAGE);
	struct end *a = &self->a, *b = &self->b, c;
	struct ibv_wc wc;

	end_open(&c, 0, SIZE);
	fill_random(b->buffer, SIZE, 2);
	fill_random(c.buffer, SIZE, 2);
	ends_connect(b, &c);
	memset(a->buffer, 0, SIZE);
	a->pd = ibv_alloc_parent_domain(a->context, &parent);
	ASSERT_NE(NULL, a->pd);

	for (int round = 0; round < ROUNDS; round++) {
		end_make_qp(a);
		end_connect(a, end_address(a));
		forge_request(queues[0], a, b);
		memset(bells->bell, 1, sizeof(bells->bell));
		memset(bells->group, 1, sizeof(bells->group));
		__atomic_store_n(&wake[1 + round], next_random(&dice), __ATOMIC_SEQ_CST);
		__atomic_store_n(wake, htole32(WEFT_WAKE_DOORBELL), __ATOMIC_SEQ_CST);
		ASSERT_TRUE(next_completion(a->cq, &wc, PATIENCE_MS));
		ASSERT_NE(IBV_WC_SUCCESS, wc.status);
		ASSERT_EQ(0, ibv_destroy_qp(a->qp));
	}

	ASSERT_EQ(0, memcmp(b->buffer, c.buffer, SIZE));
	ASSERT_TRUE(!a->buffer[0] && !memcmp(a->buffer, a->buffer + 1, SIZE - 1));
	ASSERT_FALSE(next_completion(b->cq, &wc, QUIET_MS));
	ASSERT_EQ(IBV_WC_SUCCESS, perform(b, IBV_WR_RDMA_WRITE, SIZE));
	end_close(&c);
}

TEST_HARNESS_MAIN
