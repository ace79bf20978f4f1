// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The memory of a queue: a ring of entries, then the queue record. */
#include <sys/mman.h>
#include <util/util.h>

#include "weft.h"

#define WEFT_RESOURCE_QUEUE ((uint64_t)WEFT_DRIVER_ID << 32)

static void *weft_queue_alloc(struct weft_queue *queue, size_t page_size)
{
	struct weft_pd *pd = queue->parent;
	void *memory;

	if (pd && pd->parent.alloc) {
		memory = pd->parent.alloc(&pd->ibpd, pd->parent.pd_context, queue->size, page_size,
					  WEFT_RESOURCE_QUEUE);
		if (memory != IBV_ALLOCATOR_USE_DEFAULT) {
			queue->from_allocator = true;
			return memory ? memset(memory, 0, queue->size) : NULL;
		}
	}

	memory = mmap(NULL, queue->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
		      -1, 0);
	if (memory == MAP_FAILED)
		return NULL;
	if (ibv_dontfork_range(memory, queue->size)) {
		munmap(memory, queue->size);
		return NULL;
	}
	return memory;
}

/* The depth is already checked against the device's limit. A failure leaves the queue empty. */
int weft_queue_init(struct weft_queue *queue, struct ibv_context *ibctx, struct ibv_pd *ibpd,
		    uint32_t depth, uint8_t log_stride)
{
	size_t page_size = to_weft_context(ibctx)->page_size;
	uint8_t log_depth = weft_log2(depth, 1);
	size_t ring_size = (size_t)1 << (log_depth + log_stride);

	*queue = (struct weft_queue){
		.mask = (1U << log_depth) - 1,
		.log_depth = log_depth,
		.log_stride = log_stride,
		.size = align(ring_size + sizeof(*queue->record), page_size),
		.parent = ibpd && to_weft_pd(ibpd)->parent.pd ? to_weft_pd(ibpd) : NULL,
	};
	queue->entries = weft_queue_alloc(queue, page_size);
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
