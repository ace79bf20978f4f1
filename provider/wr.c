// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The ibv_wr_*() posting API. WQEs are built in place, and published only by
 * ibv_wr_complete(). After an error the remaining calls do nothing, and
 * ibv_wr_complete() returns the error.
 */
#include "wqe.h"

static struct weft_qp *weft_qp_of(struct ibv_qp_ex *ex)
{
	return container_of(ex, struct weft_qp, vqp.qp_ex);
}

static void weft_wr_start(struct ibv_qp_ex *ex)
{
	struct weft_sq *sq = &weft_qp_of(ex)->sq;

	weft_lock(&sq->lock);
	sq->building = sq->head;
	sq->wqe = NULL;
	sq->error = 0;
}

static void weft_wr_abort(struct ibv_qp_ex *ex)
{
	weft_unlock(&weft_qp_of(ex)->sq.lock);
}

static int weft_wr_complete(struct ibv_qp_ex *ex)
{
	struct weft_qp *qp = weft_qp_of(ex);
	struct weft_sq *sq = &qp->sq;
	int err = sq->error ?: weft_injected_error(ex->qp_base.context, WEFT_VERB_POST_SEND);

	while (!err && sq->head != sq->building)
		weft_queue_publish(&sq->queue, sq->head++);
	weft_unlock(&sq->lock);

	if (likely(!err))
		weft_ring_doorbell(ex->qp_base.context, qp->bell);
	return err;
}

/* The WQE being built, or NULL after an error. */
static struct weft_send_wqe *weft_wr_current(struct weft_sq *sq)
{
	if (unlikely(!sq->wqe))
		sq->error = sq->error ?: EINVAL;
	return sq->error ? NULL : sq->wqe;
}

static struct weft_send_wqe *weft_wr_begin(struct ibv_qp_ex *ex, enum weft_opcode opcode)
{
	struct weft_qp *qp = weft_qp_of(ex);
	struct weft_sq *sq = &qp->sq;

	sq->error = sq->error ?:
		    weft_wqe_begin(qp, sq->building++, ex->wr_id, opcode, ex->wr_flags, &sq->wqe);
	return weft_wr_current(sq);
}

static struct weft_send_wqe *weft_wr_begin_remote(struct ibv_qp_ex *ex, enum weft_opcode opcode,
						  uint32_t rkey, uint64_t addr)
{
	struct weft_send_wqe *wqe = weft_wr_begin(ex, opcode);

	if (wqe)
		weft_wqe_set_remote(wqe, rkey, addr);
	return wqe;
}

static void weft_wr_set_sge_list(struct ibv_qp_ex *ex, size_t count, const struct ibv_sge *sges)
{
	struct weft_sq *sq = &weft_qp_of(ex)->sq;

	if (weft_wr_current(sq))
		sq->error = weft_wqe_set_sges(sq, sq->wqe, sges, count);
}

static void weft_wr_set_sge(struct ibv_qp_ex *ex, uint32_t lkey, uint64_t addr, uint32_t length)
{
	struct ibv_sge sge = { .addr = addr, .length = length, .lkey = lkey };

	weft_wr_set_sge_list(ex, 1, &sge);
}

static void weft_wr_set_inline_data_list(struct ibv_qp_ex *ex, size_t count,
					 const struct ibv_data_buf *buffers)
{
	struct weft_sq *sq = &weft_qp_of(ex)->sq;

	if (weft_wr_current(sq))
		sq->error = weft_wqe_begin_inline(sq->wqe);
	for (; count && !sq->error; count--, buffers++)
		sq->error = weft_wqe_add_inline(sq, sq->wqe, buffers->addr, buffers->length);
}

static void weft_wr_set_inline_data(struct ibv_qp_ex *ex, void *addr, size_t length)
{
	struct ibv_data_buf buffer = { .addr = addr, .length = length };

	weft_wr_set_inline_data_list(ex, 1, &buffer);
}

static void weft_wr_set_ud_addr(struct ibv_qp_ex *ex, struct ibv_ah *ah, uint32_t qpn,
				uint32_t qkey)
{
	struct weft_send_wqe *wqe = weft_wr_current(&weft_qp_of(ex)->sq);

	if (wqe && ex->qp_base.qp_type == IBV_QPT_UD)
		weft_wqe_set_datagram(wqe, ah, qpn, qkey);
}

static void weft_wr_set_xrc_srqn(struct ibv_qp_ex *ex, uint32_t srqn)
{
	struct weft_send_wqe *wqe = weft_wr_current(&weft_qp_of(ex)->sq);

	if (wqe)
		wqe->srqn = htole32(srqn);
}

static void weft_wr_send(struct ibv_qp_ex *ex)
{
	weft_wr_begin(ex, WEFT_OP_SEND);
}

static void weft_wr_send_imm(struct ibv_qp_ex *ex, __be32 imm)
{
	struct weft_send_wqe *wqe = weft_wr_begin(ex, WEFT_OP_SEND_IMM);

	if (wqe)
		wqe->imm = imm;
}

static void weft_wr_send_inv(struct ibv_qp_ex *ex, uint32_t key)
{
	struct weft_send_wqe *wqe = weft_wr_begin(ex, WEFT_OP_SEND_INV);

	if (wqe)
		wqe->invalidate_key = htole32(key);
}

static void weft_wr_local_inv(struct ibv_qp_ex *ex, uint32_t key)
{
	struct weft_send_wqe *wqe = weft_wr_begin(ex, WEFT_OP_LOCAL_INV);

	if (wqe)
		wqe->invalidate_key = htole32(key);
}

static void weft_wr_bind_mw(struct ibv_qp_ex *ex, struct ibv_mw *mw, uint32_t key,
			    const struct ibv_mw_bind_info *info)
{
	struct weft_send_wqe *wqe = weft_wr_begin(ex, WEFT_OP_BIND);

	if (wqe)
		weft_wqe_set_bind(wqe, mw, key, info);
}

static void weft_wr_rdma_read(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t addr)
{
	weft_wr_begin_remote(ex, WEFT_OP_READ, rkey, addr);
}

static void weft_wr_rdma_write(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t addr)
{
	weft_wr_begin_remote(ex, WEFT_OP_WRITE, rkey, addr);
}

static void weft_wr_rdma_write_imm(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t addr, __be32 imm)
{
	struct weft_send_wqe *wqe = weft_wr_begin_remote(ex, WEFT_OP_WRITE_IMM, rkey, addr);

	if (wqe)
		wqe->imm = imm;
}

static void weft_wr_atomic_cmp_swp(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t addr,
				   uint64_t compare, uint64_t swap)
{
	struct weft_send_wqe *wqe = weft_wr_begin_remote(ex, WEFT_OP_COMPARE_SWAP, rkey, addr);

	if (wqe)
		weft_wqe_set_atomic(wqe, swap, compare);
}

static void weft_wr_atomic_fetch_add(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t addr,
				     uint64_t add)
{
	struct weft_send_wqe *wqe = weft_wr_begin_remote(ex, WEFT_OP_FETCH_ADD, rkey, addr);

	if (wqe)
		weft_wqe_set_atomic(wqe, add, 0);
}

static void weft_wr_atomic_write(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t addr,
				 const void *value)
{
	if (weft_wr_begin_remote(ex, WEFT_OP_ATOMIC_WRITE, rkey, addr))
		weft_wr_set_inline_data(ex, (void *)value, sizeof(uint64_t));
}

#ifdef WEFT_HAVE_FLUSH
static void weft_wr_flush(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t addr, size_t length,
			  uint8_t placement, uint8_t selectivity)
{
	struct weft_send_wqe *wqe = weft_wr_begin_remote(ex, WEFT_OP_FLUSH, rkey, addr);

	if (wqe && length > UINT32_MAX)
		weft_qp_of(ex)->sq.error = EINVAL;
	else if (wqe)
		*(struct weft_flush_segment *)(wqe + 1) = (struct weft_flush_segment){
			.length = htole32(length),
			.placement = placement,
			.selectivity = selectivity,
		};
}
#endif /* WEFT_HAVE_FLUSH */

void weft_qp_set_ops(struct ibv_qp_ex *qp)
{
	qp->wr_start = weft_wr_start;
	qp->wr_abort = weft_wr_abort;
	qp->wr_complete = weft_wr_complete;
	qp->wr_set_sge = weft_wr_set_sge;
	qp->wr_set_sge_list = weft_wr_set_sge_list;
	qp->wr_set_inline_data = weft_wr_set_inline_data;
	qp->wr_set_inline_data_list = weft_wr_set_inline_data_list;
	qp->wr_set_ud_addr = weft_wr_set_ud_addr;
	qp->wr_set_xrc_srqn = weft_wr_set_xrc_srqn;
	qp->wr_send = weft_wr_send;
	qp->wr_send_imm = weft_wr_send_imm;
	qp->wr_send_inv = weft_wr_send_inv;
	qp->wr_local_inv = weft_wr_local_inv;
	qp->wr_bind_mw = weft_wr_bind_mw;
	qp->wr_rdma_read = weft_wr_rdma_read;
	qp->wr_rdma_write = weft_wr_rdma_write;
	qp->wr_rdma_write_imm = weft_wr_rdma_write_imm;
	qp->wr_atomic_cmp_swp = weft_wr_atomic_cmp_swp;
	qp->wr_atomic_fetch_add = weft_wr_atomic_fetch_add;
	qp->wr_atomic_write = weft_wr_atomic_write;
#ifdef WEFT_HAVE_FLUSH
	qp->wr_flush = weft_wr_flush;
#endif /* WEFT_HAVE_FLUSH */
}
