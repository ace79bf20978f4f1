// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* End a is a process that goes round the provider. Ends b and c have done it no harm. */
#include <rdma/ib_user_verbs.h>
#include <rdma/weft-abi.h>
#include <sys/mman.h>
#include <weft/queues.h>

#include "pair.h"

#define PAGE ((size_t)getpagesize())
#define ENTRY 64
#define IN_RAM (32 << 20)
#define ROUNDS 100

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

struct place {
	uint64_t address;
	uint32_t key;
};

static struct place place_of(const struct end *end)
{
	return (struct place){ (uintptr_t)end->buffer, end->mr->lkey };
}

/* Puts the entry in a new QP that is connected to itself, and rings every bell there is. */
static int submit(struct end *end, const uint8_t *entry)
{
	struct weft_doorbell_page *bells = map_page(end, WEFT_MMAP_DOORBELL_PAGE, PAGE);
	uint32_t *wake = map_page(end, WEFT_MMAP_WAKE_PAGE, PAGE);
	struct ibv_wc wc;

	end_make_qp(end);
	end_connect(end, end_address(end));
	memcpy(queues[0] + 1, entry + 1, ENTRY - 1);
	__atomic_store_n(queues[0], 1, __ATOMIC_SEQ_CST);
	/* Not memset(), whose unaligned stores fault on arm64's device memory. */
	for (size_t i = 0; i < sizeof(bells->bell); i++)
		__atomic_store_n(&bells->bell[i], 1, __ATOMIC_RELAXED);
	for (size_t i = 0; i < sizeof(bells->group); i++)
		__atomic_store_n(&bells->group[i], 1, __ATOMIC_RELAXED);
	__atomic_store_n(&wake[1 + next_random(&dice) % 1023], next_random(&dice),
			 __ATOMIC_SEQ_CST);
	__atomic_store_n(wake, (uint32_t)WEFT_WAKE_DOORBELL, __ATOMIC_SEQ_CST);
	if (!next_completion(end->cq, &wc, TIMEOUT_MS) || ibv_destroy_qp(end->qp))
		abort();
	munmap(bells, PAGE);
	munmap(wake, PAGE);
	return wc.status;
}

static int forge(struct end *end, uint8_t opcode, struct place local, struct place remote)
{
	union {
		struct weft_send_wqe wqe;
		uint8_t bytes[ENTRY];
	} entry = { .wqe = {
		.opcode = opcode,
		.flags = WEFT_SEND_SIGNALED,
		.num_sge = 1,
		.remote_addr = htole64(remote.address),
		.rkey = htole32(remote.key),
	} };
	struct weft_sge sge = {
		.addr = htole64(local.address),
		.length = htole32(PAGE),
		.lkey = htole32(local.key),
	};

	memcpy(entry.bytes + sizeof(entry.wqe), &sge, sizeof(sge));
	return submit(end, entry.bytes);
}

PAIR_TEST(forged_requests_fail_and_touch_nothing)
{
	struct ibv_parent_domain_init_attr parent = {
		.pd = self->a.pd,
		.comp_mask = IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS,
		.alloc = allocate_queue,
		.free = free_queue,
	};
	struct end *a = &self->a, *b = &self->b, c;
	struct place own = place_of(a), victims = place_of(b);
	uint8_t noise[ENTRY];
	struct ibv_wc wc;

	end_open(&c, 0, SIZE);
	fill_random(b->buffer, SIZE, 2);
	fill_random(c.buffer, SIZE, 2);
	ends_connect(b, &c);
	memset(a->buffer, 0, SIZE);
	a->pd = ibv_alloc_parent_domain(a->context, &parent);
	ASSERT_NE(NULL, a->pd);

	ASSERT_EQ(IBV_WC_SUCCESS, forge(a, WEFT_OP_WRITE, own, own));
	ASSERT_EQ(IBV_WC_LOC_PROT_ERR, forge(a, WEFT_OP_WRITE, victims, own));
	ASSERT_EQ(IBV_WC_LOC_PROT_ERR, forge(a, WEFT_OP_READ, victims, own));
	/* The QP is its own responder, so it has failed before its NAK comes. */
	ASSERT_EQ(IBV_WC_WR_FLUSH_ERR, forge(a, WEFT_OP_WRITE, own, victims));
	ASSERT_EQ(IBV_WC_WR_FLUSH_ERR, forge(a, WEFT_OP_READ, own, victims));
	/* The first key is the kernel's, and reaches all of memory. Its low byte is random. */
	for (uint32_t key = 1 << 8; key < 2 << 8; key++)
		ASSERT_EQ(IBV_WC_LOC_PROT_ERR,
			  forge(a, WEFT_OP_WRITE, (struct place){ IN_RAM, key }, own));
	for (int round = 0; round < ROUNDS; round++) {
		fill_random(noise, sizeof(noise), next_random(&dice));
		ASSERT_NE(IBV_WC_SUCCESS, submit(a, noise));
	}

	ASSERT_EQ(0, memcmp(b->buffer, c.buffer, SIZE));
	ASSERT_TRUE(!a->buffer[0] && !memcmp(a->buffer, a->buffer + 1, SIZE - 1));
	ASSERT_FALSE(next_completion(b->cq, &wc, QUIET_MS));
	ASSERT_EQ(IBV_WC_SUCCESS, perform(b, IBV_WR_RDMA_WRITE, SIZE));
	end_close(&c);
}

TEST_HARNESS_MAIN
