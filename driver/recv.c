// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Receive queues and SRQs: their memory, and posting by kernel clients. */
#include "weft.h"

int weft_rq_init(struct weft_dev *dev, struct weft_rq *rq, u32 max_wr, u32 max_sge,
		 const struct weft_user_ring *user)
{
	int err;

	if (max_wr > BIT(dev->info.max_log_wq_depth) || max_sge > WEFT_MAX_SGE)
		return -EINVAL;

	err = weft_queue_init(dev, &rq->queue, max_wr, weft_recv_log_stride(max_sge), user);
	if (err)
		return err;
	rq->max_sge = weft_sge_room(rq->queue.log_stride, sizeof(struct weft_recv_wqe));
	if (user)
		return 0;

	rq->slots = kvzalloc_objs(*rq->slots, weft_queue_depth(&rq->queue));
	if (!rq->slots) {
		weft_queue_cleanup(dev, &rq->queue);
		return -ENOMEM;
	}
	spin_lock_init(&rq->lock);
	weft_rq_reset(rq);
	return 0;
}

void weft_rq_cleanup(struct weft_dev *dev, struct weft_rq *rq)
{
	kvfree(rq->slots);
	weft_queue_cleanup(dev, &rq->queue);
}

void weft_rq_reset(struct weft_rq *rq)
{
	u32 i;

	weft_queue_clear(&rq->queue);
	rq->head = 0;
	rq->tail = 0;
	for (i = 0; i < weft_queue_depth(&rq->queue); i++)
		rq->slots[i].free_tag = i;
}

static u64 weft_rq_release(struct weft_rq *rq, u16 tag)
{
	u64 wr_id;

	tag = weft_queue_slot(&rq->queue, tag);
	wr_id = rq->slots[tag].wr_id;
	rq->slots[weft_queue_slot(&rq->queue, rq->tail)].free_tag = tag;
	/* Pairs with the load in weft_rq_post_one(), which may then reuse the tag. */
	smp_store_release(&rq->tail, rq->tail + 1);
	return wr_id;
}

/* Frees a completed receive's tag and returns its wr_id. The caller holds the CQ's lock. */
u64 weft_recv_done(struct weft_qp *qp, u16 tag)
{
	struct weft_rq *rq;
	u64 wr_id;

	if (!qp->ibqp.srq)
		return weft_rq_release(&qp->rq, tag);

	rq = &to_weft_srq(qp->ibqp.srq)->rq;
	spin_lock(&rq->lock);
	wr_id = weft_rq_release(rq, tag);
	spin_unlock(&rq->lock);
	return wr_id;
}

static int weft_rq_post_one(struct weft_rq *rq, const struct ib_recv_wr *wr)
{
	struct weft_recv_wqe *wqe = weft_queue_entry(&rq->queue, rq->head);
	u16 tag;

	if ((u32)wr->num_sge > rq->max_sge)
		return -EINVAL;
	/* Pairs with the store in weft_rq_release(). */
	if (rq->head - smp_load_acquire(&rq->tail) == weft_queue_depth(&rq->queue))
		return -ENOMEM;

	tag = rq->slots[weft_queue_slot(&rq->queue, rq->head)].free_tag;
	rq->slots[tag].wr_id = wr->wr_id;
	wqe->num_sge = wr->num_sge;
	wqe->tag = cpu_to_le16(tag);
	weft_set_sges((struct weft_sge *)(wqe + 1), wr->sg_list, wr->num_sge);
	weft_queue_publish(&rq->queue, rq->head);
	WRITE_ONCE(rq->head, rq->head + 1);
	return 0;
}

static int weft_rq_post(struct weft_rq *rq, const struct ib_recv_wr *wr,
			const struct ib_recv_wr **bad)
{
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&rq->lock, flags);
	while (wr && !(err = weft_rq_post_one(rq, wr)))
		wr = wr->next;
	spin_unlock_irqrestore(&rq->lock, flags);
	if (err)
		*bad = wr;
	return err;
}

int weft_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad)
{
	struct weft_dev *dev = to_weft_dev(ibqp->device);
	struct weft_qp *qp = to_weft_qp(ibqp);
	int err;

	if (!qp->rq.slots || READ_ONCE(qp->state) == IB_QPS_RESET) {
		*bad = wr;
		return -EINVAL;
	}
	err = weft_rq_post(&qp->rq, wr, bad);

	/* Pairs with the device's barrier between setting @flushing and looking for receives. */
	mb();
	if (READ_ONCE(qp->rq.queue.record->flushing) || weft_is_dead(dev))
		weft_ring_doorbell(dev, qp->bell);
	return err;
}

int weft_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
		       const struct ib_recv_wr **bad)
{
	return weft_rq_post(&to_weft_srq(ibsrq)->rq, wr, bad);
}
