// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* ibv_post_send(). */
#include "wqe.h"

static int weft_set_data(const struct weft_sq *sq, struct weft_send_wqe *wqe,
			 const struct ibv_send_wr *wr)
{
	const struct ibv_sge *sge;
	int err;

	/* Programs set IBV_SEND_INLINE on reads and atomics too; hardware ignores it there. */
	if (!(wr->send_flags & IBV_SEND_INLINE) || wr->opcode == IBV_WR_RDMA_READ ||
	    weft_wqe_is_atomic(wqe))
		return weft_wqe_set_sges(sq, wqe, wr->sg_list, wr->num_sge);

	err = weft_wqe_begin_inline(wqe);
	for (sge = wr->sg_list; !err && sge < wr->sg_list + wr->num_sge; sge++)
		err = weft_wqe_add_inline(sq, wqe, (void *)(uintptr_t)sge->addr, sge->length);
	return err;
}

static int weft_build(struct weft_qp *qp, struct weft_send_wqe *wqe, const struct ibv_send_wr *wr)
{
	wqe->imm = wr->imm_data;
	wqe->srqn = htole32(wr->qp_type.xrc.remote_srqn);

	switch (wr->opcode) {
	case IBV_WR_SEND:
	case IBV_WR_SEND_WITH_IMM:
		if (qp->vqp.qp.qp_type == IBV_QPT_UD)
			weft_wqe_set_datagram(wqe, wr->wr.ud.ah, wr->wr.ud.remote_qpn,
					      wr->wr.ud.remote_qkey);
		break;
	case IBV_WR_SEND_WITH_INV:
		wqe->invalidate_key = htole32(wr->invalidate_rkey);
		break;
	case IBV_WR_RDMA_WRITE:
	case IBV_WR_RDMA_WRITE_WITH_IMM:
	case IBV_WR_RDMA_READ:
	case IBV_WR_ATOMIC_WRITE:
		weft_wqe_set_remote(wqe, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
		break;
	case IBV_WR_ATOMIC_CMP_AND_SWP:
		weft_wqe_set_remote(wqe, wr->wr.atomic.rkey, wr->wr.atomic.remote_addr);
		weft_wqe_set_atomic(wqe, wr->wr.atomic.swap, wr->wr.atomic.compare_add);
		break;
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		weft_wqe_set_remote(wqe, wr->wr.atomic.rkey, wr->wr.atomic.remote_addr);
		weft_wqe_set_atomic(wqe, wr->wr.atomic.compare_add, 0);
		break;
	case IBV_WR_LOCAL_INV:
		wqe->invalidate_key = htole32(wr->invalidate_rkey);
		return 0;
	case IBV_WR_BIND_MW:
		weft_wqe_set_bind(wqe, wr->bind_mw.mw, wr->bind_mw.rkey, &wr->bind_mw.bind_info);
		return 0;
	default: /* struct ibv_send_wr has no fields for a flush */
		return EINVAL;
	}
	return weft_set_data(&qp->sq, wqe, wr);
}

int weft_post_send(struct ibv_qp *ibqp, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	struct weft_qp *qp = to_weft_qp(ibqp);
	struct weft_sq *sq = &qp->sq;
	struct ibv_send_wr *first = wr;
	struct weft_send_wqe *wqe;
	int err = weft_injected_error(ibqp->context, WEFT_VERB_POST_SEND);

	if (unlikely(err)) {
		*bad = wr;
		return err;
	}

	weft_lock(&sq->lock);
	for (; wr; wr = wr->next) {
		err = weft_wqe_begin(qp, sq->head, wr->wr_id, wr->opcode, wr->send_flags, &wqe) ?:
		      weft_build(qp, wqe, wr);
		if (unlikely(err)) {
			*bad = wr;
			break;
		}
		weft_queue_publish(&sq->queue, sq->head++);
	}
	weft_unlock(&sq->lock);

	if (likely(wr != first))
		weft_ring_doorbell(ibqp->context, qp->bell);
	return err;
}

int weft_bind_mw(struct ibv_qp *ibqp, struct ibv_mw *mw, struct ibv_mw_bind *bind)
{
	struct ibv_send_wr *bad, wr = {
		.wr_id = bind->wr_id,
		.opcode = IBV_WR_BIND_MW,
		.send_flags = bind->send_flags,
		.bind_mw.mw = mw,
		.bind_mw.rkey = ibv_inc_rkey(mw->rkey),
		.bind_mw.bind_info = bind->bind_info,
	};
	int err = weft_post_send(ibqp, &wr, &bad);

	if (!err)
		mw->rkey = wr.bind_mw.rkey;
	return err;
}
