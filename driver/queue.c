// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Ring memory for kernel and user queues, and the doorbell for kernel queues. */
#include "weft.h"

static size_t weft_ring_size(const struct weft_queue *queue)
{
	return BIT(queue->log_depth + queue->log_stride);
}

static unsigned long weft_queue_pages(const struct weft_queue *queue)
{
	return PFN_UP(weft_ring_size(queue) + sizeof(struct weft_queue_record));
}

static int weft_queue_alloc(struct weft_dev *dev, struct weft_queue *queue)
{
	unsigned long i, count = weft_queue_pages(queue);
	int err;

	queue->pages = weft_dma_pages_alloc(dev, count, PAGE_SIZE);
	if (!queue->pages)
		return -ENOMEM;

	err = weft_page_table_init(dev, &queue->table, count, PAGE_SHIFT);
	if (err) {
		weft_dma_pages_free(dev, queue->pages, count, PAGE_SIZE);
		return err;
	}
	for (i = 0; i < count; i++)
		weft_page_table_set(&queue->table, i, queue->pages[i].dma);
	queue->record = queue->pages[count - 1].cpu + offset_in_page(weft_ring_size(queue));
	return 0;
}

static int weft_queue_pin(struct weft_dev *dev, struct weft_queue *queue, u64 addr)
{
	struct ib_umem *umem;
	int err;

	umem = ib_umem_get_va(&dev->ibdev, addr, weft_queue_pages(queue) * PAGE_SIZE,
			      IB_ACCESS_LOCAL_WRITE);
	if (IS_ERR(umem))
		return PTR_ERR(umem);

	err = weft_page_table_from_umem(dev, &queue->table, umem, PAGE_SIZE, addr);
	if (err) {
		ib_umem_release(umem);
		return err;
	}
	queue->umem = umem;
	return 0;
}

/**
 * weft_queue_init() - get the memory for a queue
 * @dev: the device
 * @queue: to fill in; after a failure it is left empty
 * @depth: the least number of entries, already checked against the device's limit
 * @log_stride: log2 of an entry's size in bytes
 * @user: the user-space ring, whose depth and stride must match; NULL for a kernel queue
 *
 * Return: 0 or a negative errno.
 */
int weft_queue_init(struct weft_dev *dev, struct weft_queue *queue, u32 depth, u8 log_stride,
		    const struct weft_user_ring *user)
{
	int err;

	*queue = (struct weft_queue){ .log_depth = weft_log2(depth, 1), .log_stride = log_stride };
	if (!user) {
		err = weft_queue_alloc(dev, queue);
	} else if (memchr_inv(user->reserved, 0, sizeof(user->reserved))) {
		err = -EOPNOTSUPP;
	} else if (user->log_depth != queue->log_depth || user->log_stride != log_stride ||
		   !PAGE_ALIGNED(user->addr)) {
		err = -EINVAL;
	} else {
		queue->cookie = user->cookie;
		err = weft_queue_pin(dev, queue, user->addr);
	}
	if (err)
		*queue = (struct weft_queue){};
	return err;
}

/* Safe on a zeroed @queue, so callers need not track which queues they initialised. */
void weft_queue_cleanup(struct weft_dev *dev, struct weft_queue *queue)
{
	weft_page_table_cleanup(dev, &queue->table);
	ib_umem_release(queue->umem);
	if (queue->pages)
		weft_dma_pages_free(dev, queue->pages, weft_queue_pages(queue), PAGE_SIZE);
}

/* Zeroes a kernel queue's ring and queue record. */
void weft_queue_clear(struct weft_queue *queue)
{
	unsigned long i;

	for (i = 0; i < weft_queue_pages(queue); i++)
		memset(queue->pages[i].cpu, 0, PAGE_SIZE);
}

struct weft_ring weft_queue_describe(const struct weft_queue *queue)
{
	return (struct weft_ring){
		.pages = queue->table.desc,
		.cookie = cpu_to_le64(queue->cookie),
		.log_depth = queue->log_depth,
		.log_stride = queue->log_stride,
	};
}

void weft_ring_doorbell(struct weft_dev *dev, u16 bell)
{
	struct weft_doorbell_page __iomem *page = dev->doorbells;

	if (unlikely(weft_is_dead(dev))) {
		schedule_work(&dev->flush_work);
		return;
	}

	writeb(1, &page->bell[bell]);
	writeb(1, &page->group[bell >> WEFT_DOORBELL_GROUP_SHIFT]);
	/* Pairs with the device's barrier between clearing @awake and its last doorbell scan. */
	mb();
	if (!readb(&page->awake))
		writel(WEFT_WAKE_DOORBELL, dev->wake);
}
