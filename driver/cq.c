// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Completion queues. */
#include "trace.h"
#include "weft.h"

WEFT_ASSERT_SAME(WEFT_WC_RNR_RETRY_EXCEEDED, IB_WC_RNR_RETRY_EXC_ERR);
WEFT_ASSERT_SAME(WEFT_WC_GENERAL, IB_WC_GENERAL_ERR);
WEFT_ASSERT_SAME(WEFT_WC_FLUSHED, IB_WC_WR_FLUSH_ERR);
WEFT_ASSERT_SAME(WEFT_WC_OP_ATOMIC_WRITE, IB_WC_ATOMIC_WRITE);
WEFT_ASSERT_SAME(WEFT_WC_OP_RECV_WRITE_IMM, IB_WC_RECV_RDMA_WITH_IMM);

static int weft_cq_queue_init(struct weft_dev *dev, struct weft_queue *queue, u32 depth,
			      const struct weft_user_ring *user)
{
	if (!depth || depth > BIT(dev->info.max_log_cq_depth))
		return -EINVAL;
	return weft_queue_init(dev, queue, depth, ilog2(sizeof(struct weft_cqe)), user);
}

static int weft_cq_start(struct weft_dev *dev, struct weft_cq *cq, struct ib_udata *udata)
{
	struct weft_create_cq cmd = {
		.ring = weft_queue_describe(&cq->queue),
		.context = cpu_to_le32(weft_context_number(udata)),
		.eq = cq->eq,
	};
	struct weft_create_cq_resp resp = {};
	int err;

	err = weft_cmd(dev, WEFT_CMD_CREATE_CQ, cq->object.number, &cmd, sizeof(cmd));
	if (err)
		return err;
	cq->bell = le16_to_cpu(cmd.bell);

	resp.bell = cq->bell;
	err = udata ? ib_respond_udata(udata, resp) : 0;
	if (err)
		weft_cmd_destroy(dev, WEFT_CMD_DESTROY_CQ, cq->object.number);
	return err;
}

int weft_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
		   struct uverbs_attr_bundle *attrs)
{
	struct ib_udata *udata = attrs ? &attrs->driver_udata : NULL;
	struct weft_dev *dev = to_weft_dev(ibcq->device);
	struct weft_cq *cq = to_weft_cq(ibcq);
	struct weft_create_cq_req req;
	int err;

	/* Every completion has a timestamp, asked for or not. */
	if (attr->flags & ~IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION)
		return -EOPNOTSUPP;

	err = udata ? ib_copy_validate_udata_in(udata, req, ring) : 0;
	if (err)
		return err;

	err = weft_cq_queue_init(dev, &cq->queue, attr->cqe, udata ? &req.ring : NULL);
	if (err)
		return err;
	ibcq->cqe = weft_queue_depth(&cq->queue);
	cq->eq = attr->comp_vector % dev->ibdev.num_comp_vectors + 1;
	spin_lock_init(&cq->lock);
	spin_lock_init(&cq->handler_lock);
	mutex_init(&cq->resize_lock);

	err = weft_object_add(&dev->cqs, &cq->object);
	if (err)
		goto err_queue;

	err = weft_cq_start(dev, cq, udata);
	if (err)
		goto err_object;
	return 0;

err_object:
	weft_object_remove(&dev->cqs, &cq->object);
err_queue:
	weft_queue_cleanup(dev, &cq->queue);
	return err;
}

/* No CQ handler runs after this, so the core can safely cancel work that handlers queue. */
int weft_pre_destroy_cq(struct ib_cq *ibcq)
{
	struct weft_dev *dev = to_weft_dev(ibcq->device);
	struct weft_cq *cq = to_weft_cq(ibcq);
	int err;

	err = weft_cmd_destroy(dev, WEFT_CMD_DESTROY_CQ, cq->object.number);
	if (!err)
		weft_object_remove(&dev->cqs, &cq->object);
	return err;
}

void weft_post_destroy_cq(struct ib_cq *ibcq)
{
	weft_queue_cleanup(to_weft_dev(ibcq->device), &to_weft_cq(ibcq)->queue);
}

int weft_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata)
{
	int err = ib_no_udata_io(udata) ?: weft_pre_destroy_cq(ibcq);

	if (!err)
		weft_post_destroy_cq(ibcq);
	return err;
}

int weft_modify_cq(struct ib_cq *ibcq, u16 count, u16 period)
{
	struct weft_moderate_cq cmd = { cpu_to_le16(count), cpu_to_le16(period) };

	return weft_cmd(to_weft_dev(ibcq->device), WEFT_CMD_MODERATE_CQ,
			to_weft_cq(ibcq)->object.number, &cmd, sizeof(cmd));
}

int weft_resize_cq(struct ib_cq *ibcq, unsigned int cqe, struct ib_udata *udata)
{
	struct weft_dev *dev = to_weft_dev(ibcq->device);
	struct weft_cq *cq = to_weft_cq(ibcq);
	struct weft_create_cq cmd = {};
	struct weft_resize_cq_req req;
	struct weft_queue queue;
	int err;

	if (!udata)
		return -EOPNOTSUPP;

	err = ib_copy_validate_udata_in(udata, req, ring) ?: ib_respond_empty_udata(udata) ?:
	      weft_cq_queue_init(dev, &queue, cqe, &req.ring);
	if (err)
		return err;

	guard(mutex)(&cq->resize_lock);
	cmd.ring = weft_queue_describe(&queue);
	err = weft_cmd(dev, WEFT_CMD_RESIZE_CQ, cq->object.number, &cmd, sizeof(cmd));
	if (!err) {
		swap(cq->queue, queue);
		ibcq->cqe = weft_queue_depth(&cq->queue);
	}
	weft_queue_cleanup(dev, &queue);
	return err;
}

static void weft_read_network(const struct weft_cqe *cqe, struct ib_wc *wc)
{
	wc->wc_flags |= IB_WC_WITH_NETWORK_HDR_TYPE;
	wc->network_hdr_type = cqe->network == WEFT_NETWORK_IPV4 ? RDMA_NETWORK_IPV4 :
								   RDMA_NETWORK_IPV6;
	wc->vlan_id = le16_to_cpu(cqe->vlan);
	if (wc->vlan_id != WEFT_NO_VLAN)
		wc->wc_flags |= IB_WC_WITH_VLAN;
}

static void weft_read_receive(const struct weft_cqe *cqe, struct ib_wc *wc)
{
	if (cqe->flags & WEFT_WC_WITH_GRH)
		wc->wc_flags |= IB_WC_GRH;
	if (cqe->flags & WEFT_WC_IP_CSUM_OK)
		wc->wc_flags |= IB_WC_IP_CSUM_OK;
	if (cqe->network != WEFT_NETWORK_INFINIBAND)
		weft_read_network(cqe, wc);
	if (cqe->flags & WEFT_WC_WITH_IMM) {
		wc->wc_flags |= IB_WC_WITH_IMM;
		wc->ex.imm_data = cqe->imm;
	} else if (cqe->flags & WEFT_WC_WITH_INV) {
		wc->wc_flags |= IB_WC_WITH_INVALIDATE;
		wc->ex.invalidate_rkey = le32_to_cpu(cqe->invalidated_key);
	}
	wc->src_qp = le32_to_cpu(cqe->src_qpn);
	wc->slid = le16_to_cpu(cqe->slid);
	wc->pkey_index = le16_to_cpu(cqe->pkey_index);
	wc->sl = cqe->sl;
	wc->dlid_path_bits = cqe->path_bits;
}

static bool weft_read_cqe(struct weft_dev *dev, const struct weft_cqe *cqe, struct ib_wc *wc)
{
	struct weft_object *object;
	struct weft_qp *qp;

	trace_weft_completion(dev, cqe);
	/* No reference needed: a QP's CQEs are purged under the CQ lock before it is freed. */
	object = xa_load(&dev->qps.xa, le32_to_cpu(cqe->qpn));
	if (!object)
		return false;
	qp = container_of(object, struct weft_qp, object);

	*wc = (struct ib_wc){
		.qp = &qp->ibqp,
		.status = cqe->status,
		.opcode = cqe->opcode == WEFT_WC_OP_REGISTER ? IB_WC_REG_MR : cqe->opcode,
		.byte_len = le32_to_cpu(cqe->byte_len),
		.port_num = qp->ibqp.port,
	};
	if (cqe->opcode & WEFT_WC_OP_RECV) {
		wc->wr_id = weft_recv_done(qp, le16_to_cpu(cqe->tag));
		weft_read_receive(cqe, wc);
	} else {
		wc->wr_id = weft_send_done(&qp->sq, le16_to_cpu(cqe->tag));
	}
	return true;
}

int weft_poll_cq(struct ib_cq *ibcq, int count, struct ib_wc *wc)
{
	struct weft_cq *cq = to_weft_cq(ibcq);
	bool dead = weft_is_dead(to_weft_dev(ibcq->device));
	const struct weft_cqe *entry;
	unsigned long flags;
	int polled = 0;

	spin_lock_irqsave(&cq->lock, flags);
	while (polled < count && (entry = weft_queue_peek(&cq->queue, cq->consumed))) {
		struct weft_cqe cqe = *entry;

		/* Release the CQE first: freeing its WQE allows another completion. */
		weft_queue_consume(&cq->queue, ++cq->consumed);
		if (weft_read_cqe(to_weft_dev(ibcq->device), &cqe, &wc[polled]))
			polled++;
	}
	if (unlikely(dead))
		polled += weft_flush_cq(cq, count - polled, wc + polled);
	spin_unlock_irqrestore(&cq->lock, flags);
	return polled;
}

/*
 * Once armed, the device raises an event for any CQE that no event has covered
 * yet. So only CQEs written before its last event can be missed.
 */
int weft_req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags)
{
	struct weft_dev *dev = to_weft_dev(ibcq->device);
	struct weft_cq *cq = to_weft_cq(ibcq);
	struct weft_queue_record *record = cq->queue.record;
	u32 consumed = READ_ONCE(cq->consumed);
	u32 announced = le32_to_cpu(READ_ONCE(record->notified)) - consumed;
	bool solicited = (flags & IB_CQ_SOLICITED_MASK) == IB_CQ_SOLICITED;

	if (solicited)
		WRITE_ONCE(record->armed_solicited, 1);
	else
		WRITE_ONCE(record->armed, 1);
	/* Pairs with the device's barrier between writing a completion and reading @armed. */
	mb();
	if (!weft_queue_peek(&cq->queue, consumed) && !weft_is_dead(dev))
		return 0;

	if (flags & IB_CQ_REPORT_MISSED_EVENTS && !weft_is_dead(dev) &&
	    (solicited || (announced && announced <= weft_queue_depth(&cq->queue))))
		return 1;
	weft_ring_doorbell(dev, cq->bell);
	return 0;
}

/* Removes the CQEs of a QP that has been reset or destroyed. Other CQEs keep their order. */
void weft_cq_purge(struct weft_cq *cq, struct weft_qp *qp)
{
	struct weft_cqe *cqe, *to;
	u32 index, removed = 0;

	spin_lock_irq(&cq->lock);
	for (index = cq->consumed; weft_queue_peek(&cq->queue, index); index++)
		;
	while (index-- != cq->consumed) {
		cqe = weft_queue_entry(&cq->queue, index);
		if (le32_to_cpu(cqe->qpn) == qp->object.number) {
			if (cqe->opcode & WEFT_WC_OP_RECV)
				weft_recv_done(qp, le16_to_cpu(cqe->tag));
			removed++;
		} else if (removed) {
			to = weft_queue_entry(&cq->queue, index + removed);
			*to = *cqe;
			to->phase = weft_phase(index + removed, cq->queue.log_depth);
		}
	}
	cq->consumed += removed;
	weft_queue_consume(&cq->queue, cq->consumed);
	spin_unlock_irq(&cq->lock);
}
