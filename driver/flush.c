// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Software flush for a dead device. Kernel clients wait without a timeout for every
 * work request to complete, so the driver completes them with IB_WC_WR_FLUSH_ERR.
 */
#include "weft.h"

/* With no @wc, only says whether there is a request to flush. */
static bool weft_flush_one(struct weft_cq *cq, struct weft_qp *qp, struct ib_wc *wc)
{
	struct weft_sq *sq = &qp->sq;
	struct weft_rq *rq = &qp->rq;
	bool send;

	/* @state becomes RESET before the purge (under the CQ lock) and the queues' reset. */
	if (READ_ONCE(qp->state) == IB_QPS_RESET)
		return false;

	send = qp->ibqp.send_cq == &cq->ibcq && READ_ONCE(sq->head) != sq->tail;
	if (!send && (qp->ibqp.recv_cq != &cq->ibcq || READ_ONCE(rq->head) == rq->tail))
		return false;
	if (!wc)
		return true;

	*wc = (struct ib_wc){
		.qp = &qp->ibqp,
		.status = IB_WC_WR_FLUSH_ERR,
		.opcode = send ? IB_WC_SEND : IB_WC_RECV,
		.port_num = qp->ibqp.port,
	};
	/* Pairs with weft_queue_publish()'s barrier between storing a wr_id and @head. */
	smp_rmb();
	/* Without an SRQ, receives complete in order, so a tag equals its ring index. */
	wc->wr_id = send ? weft_send_done(sq, sq->tail) : weft_recv_done(qp, rq->tail);
	return true;
}

/* The caller holds the CQ's lock. With no @wc, it flushes nothing and only counts. */
int weft_flush_cq(struct weft_cq *cq, int count, struct ib_wc *wc)
{
	struct weft_dev *dev = to_weft_dev(cq->ibcq.device);
	struct weft_object *object;
	unsigned long number;
	struct weft_qp *qp;
	int done = 0;

	xa_for_each(&dev->qps.xa, number, object) {
		object = weft_object_get(&dev->qps, number);
		if (!object)
			continue;
		qp = container_of(object, struct weft_qp, object);
		while (done < count && weft_flush_one(cq, qp, wc ? &wc[done] : NULL))
			done++;
		weft_object_put(object);
	}
	return done;
}

static bool weft_event_is_owed(struct weft_cq *cq)
{
	struct weft_queue_record *record = cq->queue.record;
	bool owed;

	spin_lock_irq(&cq->lock);
	owed = (record->armed || record->armed_solicited) &&
	       (weft_queue_peek(&cq->queue, cq->consumed) || weft_flush_cq(cq, 1, NULL));
	if (owed) {
		record->armed = 0;
		record->armed_solicited = 0;
	}
	spin_unlock_irq(&cq->lock);
	return owed;
}

static void weft_flush_notify_cq(struct weft_object *object)
{
	struct weft_cq *cq = container_of(object, struct weft_cq, object);

	if (cq->queue.umem || !weft_event_is_owed(cq))
		return;

	/* Handlers raise soft interrupts, which must run afterwards. */
	local_bh_disable();
	spin_lock_irq(&cq->handler_lock);
	cq->ibcq.comp_handler(&cq->ibcq, cq->ibcq.cq_context);
	spin_unlock_irq(&cq->handler_lock);
	local_bh_enable();
}

/* ib_drain_qp() waits for this event of a QP that has an SRQ. */
static void weft_flush_last_wqe(struct weft_object *object)
{
	struct weft_qp *qp = container_of(object, struct weft_qp, object);
	struct ib_qp *ibqp = &qp->ibqp;
	struct ib_event event = {
		.device = ibqp->device,
		.event = IB_EVENT_QP_LAST_WQE_REACHED,
		.element.qp = ibqp,
	};

	if (READ_ONCE(qp->state) == IB_QPS_ERR && ibqp->srq && ibqp->event_handler &&
	    !atomic_xchg(&qp->last_wqe_reported, 1))
		ibqp->event_handler(&event, ibqp->qp_context);
}

static void weft_visit_all(struct weft_objects *objects, void (*visit)(struct weft_object *))
{
	struct weft_object *object;
	unsigned long number;

	xa_for_each(&objects->xa, number, object) {
		object = weft_object_get(objects, number);
		if (object) {
			visit(object);
			weft_object_put(object);
		}
	}
}

/* Runs when the device dies, and afterwards whenever the device would have had work to do. */
void weft_flush_work(struct work_struct *work)
{
	struct weft_dev *dev = container_of(work, struct weft_dev, flush_work);

	weft_visit_all(&dev->qps, weft_flush_last_wqe);
	weft_visit_all(&dev->cqs, weft_flush_notify_cq);
}
