// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Send queues: their memory, and posting by kernel clients. */
#include "trace.h"
#include "weft.h"

WEFT_ASSERT_SAME(WEFT_OP_SEND_INV, IB_WR_SEND_WITH_INV);
WEFT_ASSERT_SAME(WEFT_OP_REGISTER, IB_WR_REG_MR);
WEFT_ASSERT_SAME(WEFT_OP_LSO, IB_WR_LSO);
WEFT_ASSERT_SAME(WEFT_SEND_INLINE, IB_SEND_INLINE);

/* The longest entry has room for a large send's headers, however many SGEs it has. */
static_assert(sizeof(struct weft_send_wqe) + sizeof(struct weft_address) +
	      WEFT_MAX_SGE * sizeof(struct weft_sge) + WEFT_LSO_HEADERS <=
	      BIT(WEFT_MAX_LOG_STRIDE));

int weft_sq_init(struct weft_dev *dev, struct weft_sq *sq, const struct ib_qp_init_attr *attr,
		 const struct weft_user_ring *user)
{
	bool datagram = weft_is_datagram(attr->qp_type);
	const struct ib_qp_cap *cap = &attr->cap;
	u8 log_stride;
	int err;

	if (cap->max_send_wr > BIT(dev->info.max_log_wq_depth) ||
	    cap->max_send_sge > WEFT_MAX_SGE || cap->max_inline_data > WEFT_MAX_INLINE)
		return -EINVAL;

	log_stride = weft_send_log_stride(datagram, cap->max_send_sge, cap->max_inline_data);
	if (attr->create_flags & IB_QP_CREATE_IPOIB_UD_LSO)
		log_stride = WEFT_MAX_LOG_STRIDE;
	err = weft_queue_init(dev, &sq->queue, cap->max_send_wr, log_stride, user);
	if (err)
		return err;
	sq->max_sge = weft_sge_room(log_stride, weft_send_header_size(datagram));
	sq->max_inline = weft_inline_room(log_stride, weft_send_header_size(datagram));
	if (user)
		return 0;

	sq->wr_ids = kvzalloc_objs(*sq->wr_ids, weft_queue_depth(&sq->queue));
	if (!sq->wr_ids) {
		weft_queue_cleanup(dev, &sq->queue);
		return -ENOMEM;
	}
	spin_lock_init(&sq->lock);
	return 0;
}

void weft_sq_cleanup(struct weft_dev *dev, struct weft_sq *sq)
{
	kvfree(sq->wr_ids);
	weft_queue_cleanup(dev, &sq->queue);
}

void weft_sq_reset(struct weft_sq *sq)
{
	weft_queue_clear(&sq->queue);
	sq->head = 0;
	sq->tail = 0;
}

/* Frees a completed entry, and the unsignaled ones before it. The caller holds the CQ's lock. */
u64 weft_send_done(struct weft_sq *sq, u16 tag)
{
	u64 wr_id = sq->wr_ids[weft_queue_slot(&sq->queue, tag)];

	/* Pairs with the load in weft_post_one(), which may then reuse the entries. */
	smp_store_release(&sq->tail, sq->tail + (u16)(tag - sq->tail) + 1);
	return wr_id;
}

/* Each of these fills in one segment, and returns where the next starts. */

static void *weft_set_datagram(struct weft_send_wqe *wqe, const struct ib_ud_wr *wr)
{
	struct weft_address *address = (void *)(wqe + 1);

	wqe->remote_qpn = cpu_to_le32(wr->remote_qpn);
	wqe->qkey = cpu_to_le32(wr->remote_qkey);
	*address = to_weft_ah(wr->ah)->address;
	return address + 1;
}

static void *weft_set_remote(struct weft_send_wqe *wqe, u64 address, u32 rkey)
{
	wqe->remote_addr = cpu_to_le64(address);
	wqe->rkey = cpu_to_le32(rkey);
	return wqe + 1;
}

static void *weft_set_atomic(struct weft_send_wqe *wqe, const struct ib_atomic_wr *wr)
{
	struct weft_atomic_segment *segment = weft_set_remote(wqe, wr->remote_addr, wr->rkey);
	bool adding = wr->wr.opcode == IB_WR_ATOMIC_FETCH_AND_ADD;

	segment->swap_add = cpu_to_le64(adding ? wr->compare_add : wr->swap);
	segment->compare = cpu_to_le64(wr->compare_add);
	return segment + 1;
}

static void weft_set_register(struct weft_send_wqe *wqe, const struct ib_reg_wr *wr)
{
	*(struct weft_register_segment *)(wqe + 1) = (struct weft_register_segment){
		.iova = cpu_to_le64(wr->mr->iova),
		.length = cpu_to_le64(wr->mr->length),
		.page_list = cpu_to_le64(to_weft_mr(wr->mr)->list.dma),
		.key = cpu_to_le32(wr->key),
		.access = cpu_to_le16(wr->access & WEFT_ACCESS_ALL),
		.page_shift = ilog2(wr->mr->page_size),
	};
}

/* For inline data, an SGE's address is a kernel virtual one. */
static int weft_set_data(struct weft_sq *sq, struct weft_send_wqe *wqe, void *data,
			 const struct ib_send_wr *wr)
{
	u32 header = data - (void *)wqe, length = 0;
	int i;

	if (!(wr->send_flags & IB_SEND_INLINE)) {
		if ((u32)wr->num_sge > weft_sge_room(sq->queue.log_stride, header))
			return -EINVAL;
		wqe->num_sge = wr->num_sge;
		weft_set_sges(data, wr->sg_list, wr->num_sge);
		return 0;
	}

	for (i = 0; i < wr->num_sge; i++) {
		const struct ib_sge *sge = &wr->sg_list[i];

		if (sge->length > weft_inline_room(sq->queue.log_stride, header) - length)
			return -EINVAL;
		memcpy(data + length, (void *)(uintptr_t)sge->addr, sge->length);
		length += sge->length;
	}
	wqe->inline_length = cpu_to_le16(length);
	return 0;
}

static int weft_set_lso(struct weft_qp *qp, struct weft_send_wqe *wqe, const struct ib_ud_wr *wr)
{
	if (!(qp->create_flags & IB_QP_CREATE_IPOIB_UD_LSO) || (u32)wr->hlen > WEFT_LSO_HEADERS ||
	    (u32)wr->mss > U16_MAX)
		return -EINVAL;

	wqe->inline_length = cpu_to_le16(wr->hlen);
	wqe->mss = cpu_to_le16(wr->mss);
	memcpy((void *)wqe + BIT(WEFT_MAX_LOG_STRIDE) - WEFT_LSO_HEADERS, wr->header, wr->hlen);
	return 0;
}

static int weft_build_datagram(struct weft_qp *qp, struct weft_send_wqe *wqe,
			       const struct ib_send_wr *wr)
{
	struct weft_address *address = (void *)(wqe + 1);
	void *data;

	if (wr->opcode == IB_WR_LSO ? weft_set_lso(qp, wqe, ud_wr(wr)) :
	    wr->opcode != IB_WR_SEND && wr->opcode != IB_WR_SEND_WITH_IMM)
		return -EINVAL;
	if (wr->send_flags & IB_SEND_IP_CSUM)
		wqe->flags |= WEFT_SEND_IP_CSUM;

	/* An Ethernet frame carries its own destination, so the WQE's address is unused. */
	if (qp->ibqp.qp_type == IB_QPT_RAW_PACKET) {
		memset(address, 0, sizeof(*address));
		return weft_set_data(&qp->sq, wqe, address + 1, wr);
	}

	data = weft_set_datagram(wqe, ud_wr(wr));
	if (qp->ibqp.qp_type == IB_QPT_GSI)
		address->pkey_index = cpu_to_le16(ud_wr(wr)->pkey_index);
	return weft_set_data(&qp->sq, wqe, data, wr);
}

static int weft_build_connected(struct weft_qp *qp, struct weft_send_wqe *wqe,
				const struct ib_send_wr *wr)
{
	void *data = wqe + 1;

	switch (wr->opcode) {
	case IB_WR_SEND:
	case IB_WR_SEND_WITH_IMM:
		break;
	case IB_WR_SEND_WITH_INV:
		wqe->invalidate_key = cpu_to_le32(wr->ex.invalidate_rkey);
		break;
	case IB_WR_RDMA_WRITE:
	case IB_WR_RDMA_WRITE_WITH_IMM:
	case IB_WR_RDMA_READ:
	case IB_WR_ATOMIC_WRITE:
		weft_set_remote(wqe, rdma_wr(wr)->remote_addr, rdma_wr(wr)->rkey);
		break;
	case IB_WR_ATOMIC_CMP_AND_SWP:
	case IB_WR_ATOMIC_FETCH_AND_ADD:
		data = weft_set_atomic(wqe, atomic_wr(wr));
		break;
	case IB_WR_LOCAL_INV:
		wqe->invalidate_key = cpu_to_le32(wr->ex.invalidate_rkey);
		return 0;
	case IB_WR_REG_MR:
		weft_set_register(wqe, reg_wr(wr));
		return 0;
	default:
		return -EINVAL;
	}
	return weft_set_data(&qp->sq, wqe, data, wr);
}

static int weft_post_one(struct weft_qp *qp, const struct ib_send_wr *wr)
{
	struct weft_sq *sq = &qp->sq;
	struct weft_send_wqe *wqe;
	int err;

	/* Pairs with the store in weft_send_done(). */
	if (sq->head - smp_load_acquire(&sq->tail) == weft_queue_depth(&sq->queue))
		return -ENOMEM;

	wqe = weft_queue_entry(&sq->queue, sq->head);
	memset_after(wqe, 0, phase);
	wqe->opcode = wr->opcode;
	wqe->flags = wr->send_flags & WEFT_SEND_ALL;
	wqe->imm = wr->ex.imm_data;
	if (weft_is_datagram(qp->ibqp.qp_type))
		err = weft_build_datagram(qp, wqe, wr);
	else
		err = weft_build_connected(qp, wqe, wr);
	if (err)
		return err;

	trace_weft_post_send(to_weft_dev(qp->ibqp.device), qp->object.number, sq->head, wqe);
	sq->wr_ids[weft_queue_slot(&sq->queue, sq->head)] = wr->wr_id;
	weft_queue_publish(&sq->queue, sq->head);
	WRITE_ONCE(sq->head, sq->head + 1);
	return 0;
}

int weft_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr, const struct ib_send_wr **bad)
{
	struct weft_qp *qp = to_weft_qp(ibqp);
	unsigned long flags;
	int err = 0;

	if (!qp->sq.wr_ids || READ_ONCE(qp->state) < IB_QPS_RTS) {
		*bad = wr;
		return -EINVAL;
	}
	/* Fail the post: the MAD layer waits for a response even to a flushed request. */
	if (ibqp->qp_type <= IB_QPT_GSI && weft_is_dead(to_weft_dev(ibqp->device))) {
		*bad = wr;
		return -EIO;
	}

	spin_lock_irqsave(&qp->sq.lock, flags);
	while (wr && !(err = weft_post_one(qp, wr)))
		wr = wr->next;
	spin_unlock_irqrestore(&qp->sq.lock, flags);
	if (err)
		*bad = wr;
	weft_ring_doorbell(to_weft_dev(ibqp->device), qp->bell);
	return err;
}
