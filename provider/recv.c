// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Receive queues, both a QP's own and SRQs. */
#include "weft.h"

int weft_rq_init(struct weft_rq *rq, struct ibv_pd *pd, uint32_t max_wr, uint32_t max_sge)
{
	int err;

	if (max_wr > to_weft_context(pd->context)->max_wr || max_sge > WEFT_MAX_SGE)
		return EINVAL;

	err = weft_queue_init(&rq->queue, pd->context, pd, max_wr, weft_recv_log_stride(max_sge));
	if (err)
		return err;
	rq->slots = calloc(rq->queue.mask + 1, sizeof(*rq->slots));
	if (!rq->slots)
		return ENOMEM;

	rq->max_sge = weft_sge_room(rq->queue.log_stride, sizeof(struct weft_recv_wqe));
	weft_lock_init(&rq->lock, pd);
	weft_rq_reset(rq);
	return 0;
}

/* Safe even if weft_rq_init() failed or never ran. */
void weft_rq_cleanup(struct weft_rq *rq)
{
	free(rq->slots);
	weft_queue_cleanup(&rq->queue);
}

void weft_rq_reset(struct weft_rq *rq)
{
	uint32_t i;

	memset(rq->queue.entries, 0, rq->queue.size);
	rq->head = 0;
	atomic_store(&rq->tail, 0);
	for (i = 0; i <= rq->queue.mask; i++)
		rq->slots[i].free_tag = i;
}

/* Copies WQEs, wr_ids and free tags to a deeper queue. Head and tail keep their values. */
void weft_rq_copy(struct weft_rq *to, struct weft_rq *from)
{
	uint32_t tail = atomic_load(&from->tail);
	uint32_t depth = from->queue.mask + 1, next_tag = depth, i;

	for (i = 0; i < depth; i++)
		to->slots[i].wr_id = from->slots[i].wr_id;
	for (i = from->head; i != tail + to->queue.mask + 1; i++)
		to->slots[i & to->queue.mask].free_tag =
			i - tail < depth ? from->slots[i & from->queue.mask].free_tag :
						 next_tag++;

	/* Fill the whole ring, so each slot has the phase that its next post will flip. */
	for (i = from->head - to->queue.mask - 1; i != from->head; i++) {
		memcpy(weft_queue_entry(&to->queue, i), weft_queue_entry(&from->queue, i),
		       1 << from->queue.log_stride);
		weft_queue_publish(&to->queue, i);
	}
}

static int weft_rq_post_one(struct weft_rq *rq, const struct ibv_recv_wr *wr)
{
	struct weft_recv_wqe *wqe = weft_queue_entry(&rq->queue, rq->head);
	uint32_t tail = atomic_load_explicit(&rq->tail, memory_order_acquire);
	uint16_t tag;

	if (unlikely((uint32_t)wr->num_sge > rq->max_sge))
		return EINVAL;
	if (unlikely(rq->head - tail > rq->queue.mask))
		return ENOMEM;

	tag = rq->slots[rq->head & rq->queue.mask].free_tag;
	rq->slots[tag].wr_id = wr->wr_id;
	wqe->num_sge = wr->num_sge;
	wqe->tag = htole16(tag);
	weft_set_sges((struct weft_sge *)(wqe + 1), wr->sg_list, wr->num_sge);
	weft_queue_publish(&rq->queue, rq->head++);
	return 0;
}

static int weft_rq_post(struct weft_rq *rq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	int err = 0;

	weft_lock(&rq->lock);
	while (wr && !(err = weft_rq_post_one(rq, wr)))
		wr = wr->next;
	weft_unlock(&rq->lock);
	if (unlikely(err))
		*bad = wr;
	return err;
}

int weft_post_recv(struct ibv_qp *ibqp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	struct weft_qp *qp = to_weft_qp(ibqp);
	int err = weft_injected_error(ibqp->context, WEFT_VERB_POST_RECV);

	if (unlikely(err || !qp->rq.slots || ibqp->state == IBV_QPS_RESET)) {
		*bad = wr;
		return err ?: EINVAL;
	}
	err = weft_rq_post(&qp->rq, wr, bad);

	/* Pairs with the device's fence between setting "flushing" and looking for receives. */
	weft_fence();
	if (unlikely(weft_load(qp->rq.queue.record->flushing)))
		weft_ring_doorbell(ibqp->context, qp->bell);
	return err;
}

int weft_post_srq_recv(struct ibv_srq *ibsrq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	int err = weft_injected_error(ibsrq->context, WEFT_VERB_POST_SRQ_RECV);

	if (unlikely(err)) {
		*bad = wr;
		return err;
	}
	return weft_rq_post(&to_weft_srq(ibsrq)->rq, wr, bad);
}
