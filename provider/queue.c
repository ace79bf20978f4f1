// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The memory of a queue: a ring of entries, then the queue record. */
#include <sys/mman.h>
#include <util/util.h>

#include "weft.h"

#define WEFT_RESOURCE_QUEUE ((uint64_t)WEFT_DRIVER_ID << 32)
#define WEFT_SPARE_SIZE (128 * 1024)

static void *weft_map(size_t size, int flags)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

void weft_release_spare(struct weft_context *ctx)
{
	if (ctx->spare_size)
		munmap(ctx->spare, ctx->spare_size);
}

/* A mapping and a page fault for each small queue would be a third of the cost of a QP. */
static void *weft_take_spare(struct weft_context *ctx, size_t size)
{
	uint8_t *memory;

	pthread_mutex_lock(&ctx->spare_lock);
	if (ctx->spare_size < size) {
		weft_release_spare(ctx);
		ctx->spare = weft_map(WEFT_SPARE_SIZE, MAP_POPULATE);
		ctx->spare_size = ctx->spare ? WEFT_SPARE_SIZE : 0;
	}
	memory = ctx->spare;
	if (memory) {
		ctx->spare += size;
		ctx->spare_size -= size;
	}
	pthread_mutex_unlock(&ctx->spare_lock);
	return memory;
}

static void *weft_queue_alloc(struct weft_queue *queue, struct weft_context *ctx)
{
	struct weft_pd *pd = queue->parent;
	void *memory;

	if (pd && pd->parent.alloc) {
		memory = pd->parent.alloc(&pd->ibpd, pd->parent.pd_context, queue->size,
					  ctx->page_size, WEFT_RESOURCE_QUEUE);
		if (memory != IBV_ALLOCATOR_USE_DEFAULT) {
			queue->from_allocator = true;
			return memory ? memset(memory, 0, queue->size) : NULL;
		}
	}

	if (queue->size <= WEFT_SPARE_SIZE / 8)
		memory = weft_take_spare(ctx, queue->size);
	else
		memory = weft_map(queue->size, 0);
	if (memory && ibv_dontfork_range(memory, queue->size)) {
		munmap(memory, queue->size);
		return NULL;
	}
	return memory;
}

/* The depth is already checked against the device's limit. A failure leaves the queue empty. */
int weft_queue_init(struct weft_queue *queue, struct ibv_context *ibctx, struct ibv_pd *ibpd,
		    uint32_t depth, uint8_t log_stride)
{
	struct weft_context *ctx = to_weft_context(ibctx);
	uint8_t log_depth = weft_log2(depth, 1);
	size_t ring_size = (size_t)1 << (log_depth + log_stride);

	*queue = (struct weft_queue){
		.mask = (1U << log_depth) - 1,
		.log_depth = log_depth,
		.log_stride = log_stride,
		.size = align(ring_size + sizeof(*queue->record), ctx->page_size),
		.parent = ibpd && to_weft_pd(ibpd)->parent.pd ? to_weft_pd(ibpd) : NULL,
	};
	queue->entries = weft_queue_alloc(queue, ctx);
	if (!queue->entries)
		return ENOMEM;

	queue->record = (void *)(queue->entries + ring_size);
	if (queue->parent)
		atomic_fetch_add(&queue->parent->users, 1);
	return 0;
}

/* Safe on an empty queue, so callers need not track which queues they initialised. */
void weft_queue_cleanup(struct weft_queue *queue)
{
	struct weft_pd *pd = queue->parent;

	if (!queue->entries)
		return;

	if (queue->from_allocator) {
		pd->parent.free(&pd->ibpd, pd->parent.pd_context, queue->entries,
				WEFT_RESOURCE_QUEUE);
	} else {
		ibv_dofork_range(queue->entries, queue->size);
		munmap(queue->entries, queue->size);
	}
	if (pd)
		atomic_fetch_sub(&pd->users, 1);
}

struct weft_user_ring weft_queue_describe(const struct weft_queue *queue, void *cookie)
{
	return (struct weft_user_ring){
		.addr = (uintptr_t)queue->entries,
		.cookie = (uintptr_t)cookie,
		.log_depth = queue->log_depth,
		.log_stride = queue->log_stride,
	};
}
