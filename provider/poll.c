// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Polling and arming completion queues. */
#include "weft.h"

WEFT_ASSERT_SAME(WEFT_WC_RNR_RETRY_EXCEEDED, IBV_WC_RNR_RETRY_EXC_ERR);
WEFT_ASSERT_SAME(WEFT_WC_GENERAL, IBV_WC_GENERAL_ERR);
WEFT_ASSERT_SAME(WEFT_WC_OP_ATOMIC_WRITE, IBV_WC_ATOMIC_WRITE);
WEFT_ASSERT_SAME(WEFT_WC_OP_RECV_WRITE_IMM, IBV_WC_RECV_RDMA_WITH_IMM);
WEFT_ASSERT_SAME(WEFT_WC_IP_CSUM_OK, IBV_WC_IP_CSUM_OK);
WEFT_ASSERT_SAME(WEFT_WC_WITH_INV, IBV_WC_WITH_INV);

/* Frees a completed entry, and the unsignaled ones before it. */
static uint64_t weft_send_done(struct weft_sq *sq, uint16_t tag)
{
	uint32_t tail = atomic_load_explicit(&sq->tail, memory_order_relaxed);
	uint64_t wr_id = sq->wr_ids[tag & sq->queue.mask];

	atomic_store_explicit(&sq->tail, tail + (uint16_t)(tag - tail) + 1, memory_order_release);
	return wr_id;
}

static uint64_t weft_recv_done(struct weft_rq *rq, uint16_t tag)
{
	uint64_t wr_id;
	uint32_t tail;

	if (rq->shared)
		weft_lock(&rq->lock);
	wr_id = rq->slots[tag].wr_id;
	tail = atomic_load_explicit(&rq->tail, memory_order_relaxed);
	rq->slots[tail & rq->queue.mask].free_tag = tag;
	atomic_store_explicit(&rq->tail, tail + 1, memory_order_release);
	if (rq->shared)
		weft_unlock(&rq->lock);
	return wr_id;
}

/* A CQE's cookie points to the weft_sq or weft_rq that held the work request. */
static void *weft_cqe_queue(const struct weft_cqe *cqe)
{
	return (void *)(uintptr_t)le64toh(cqe->cookie);
}

static uint64_t weft_retire(const struct weft_cqe *cqe)
{
	if (cqe->opcode & WEFT_WC_OP_RECV)
		return weft_recv_done(weft_cqe_queue(cqe), le16toh(cqe->tag));
	return weft_send_done(weft_cqe_queue(cqe), le16toh(cqe->tag));
}

/* Lets the device reuse the entries that have been read. */
static void weft_cq_release(struct weft_cq *cq)
{
	weft_store_le32(&cq->queue.record->consumed, cq->consumed);
}

/*
 * Copies the next CQE to cq->current. The CQE is released before its work request is
 * retired, because retiring lets another request be posted and need a CQE.
 */
static bool weft_cq_take(struct weft_cq *cq)
{
	const struct weft_cqe *cqe = weft_queue_peek(&cq->queue, cq->consumed);

	if (!cqe)
		return false;
	memcpy(&cq->current, cqe, offsetof(struct weft_cqe, reserved));
	cq->consumed++;
	weft_cq_release(cq);
	return true;
}

/* One field holds either an invalidated rkey (host order) or immediate data (big-endian). */
static __be32 weft_cqe_imm(const struct weft_cqe *cqe)
{
	if (cqe->flags & WEFT_WC_WITH_INV)
		return (__force __be32)le32toh(cqe->invalidated_key);
	return cqe->imm;
}

/*
 * struct ibv_wc has no field for a RoCE datagram's network header type. mlx5
 * and hns report it in the SL field, and UCX depends on that.
 */
static uint8_t weft_cqe_sl(const struct weft_cqe *cqe)
{
	if (cqe->network == WEFT_NETWORK_INFINIBAND)
		return cqe->sl;
	return cqe->network == WEFT_NETWORK_IPV4 ? 2 : 1;
}

static void weft_read_cqe(const struct weft_cqe *cqe, struct ibv_wc *wc)
{
	wc->wr_id = weft_retire(cqe);
	wc->status = cqe->status;
	wc->opcode = cqe->opcode;
	wc->vendor_err = 0;
	wc->byte_len = le32toh(cqe->byte_len);
	wc->qp_num = le32toh(cqe->qpn);
	wc->wc_flags = cqe->flags;
	if (cqe->opcode & WEFT_WC_OP_RECV) {
		wc->imm_data = weft_cqe_imm(cqe);
		wc->src_qp = le32toh(cqe->src_qpn);
		wc->pkey_index = le16toh(cqe->pkey_index);
		wc->slid = le16toh(cqe->slid);
		wc->sl = weft_cqe_sl(cqe);
		wc->dlid_path_bits = cqe->path_bits;
	}
}

int weft_poll_cq(struct ibv_cq *ibcq, int count, struct ibv_wc *wc)
{
	struct weft_cq *cq = to_weft_cq(ibcq);
	int polled = -weft_injected_error(ibcq->context, WEFT_VERB_POLL_CQ);

	if (unlikely(polled))
		return polled;

	weft_lock(&cq->lock);
	while (polled < count && weft_cq_take(cq))
		weft_read_cqe(&cq->current, &wc[polled++]);
	weft_unlock(&cq->lock);
	return polled;
}

int weft_req_notify_cq(struct ibv_cq *ibcq, int solicited_only)
{
	struct weft_cq *cq = to_weft_cq(ibcq);
	struct weft_queue_record *record;
	uint32_t first, notified;
	bool missed;
	int err;

	err = weft_injected_error(ibcq->context, WEFT_VERB_REQ_NOTIFY_CQ);
	if (unlikely(err))
		return err;

	/* Not the CQ's lock, which the caller holds if it is between start_poll and end_poll. */
	pthread_mutex_lock(&cq->resize_lock);
	record = cq->queue.record;
	if (solicited_only)
		weft_store(record->armed_solicited, 1);
	else
		weft_store(record->armed, 1);
	/* Pairs with the device's fence between writing a completion and reading "armed". */
	weft_fence();

	/* A CQE that has not been polled and has raised no event must raise one too. */
	first = weft_load_le32(&record->consumed);
	notified = weft_load_le32(&record->notified);
	if (notified - first <= cq->queue.mask + 1)
		first = notified;
	missed = weft_queue_peek(&cq->queue, first);
	pthread_mutex_unlock(&cq->resize_lock);

	if (missed)
		weft_ring_doorbell(ibcq->context, cq->bell);
	return 0;
}

/*
 * Removes the CQEs of QP qpn, or of the SRQ rq, after it is reset or destroyed.
 * Other CQEs keep their order. A qpn of 0 matches no user QP.
 */
void weft_cq_purge(struct ibv_cq *ibcq, uint32_t qpn, const struct weft_rq *rq)
{
	struct weft_cq *cq = to_weft_cq(ibcq);
	uint32_t index, removed = 0;

	weft_lock(&cq->lock);
	for (index = cq->consumed; weft_queue_peek(&cq->queue, index); index++)
		;
	while (index-- != cq->consumed) {
		struct weft_cqe *cqe = weft_queue_entry(&cq->queue, index);
		struct weft_cqe *to = weft_queue_entry(&cq->queue, index + removed);

		if (le32toh(cqe->qpn) == qpn || weft_cqe_queue(cqe) == rq) {
			weft_retire(cqe);
			removed++;
		} else if (removed) {
			*to = *cqe;
			to->phase = weft_phase(index + removed, cq->queue.log_depth);
		}
	}
	cq->consumed += removed;
	weft_cq_release(cq);
	weft_unlock(&cq->lock);
}

static struct weft_cq *weft_cq_of(struct ibv_cq_ex *ex)
{
	return container_of(ex, struct weft_cq, vcq.cq_ex);
}

static int weft_next_poll(struct ibv_cq_ex *ex)
{
	struct weft_cq *cq = weft_cq_of(ex);

	if (!weft_cq_take(cq))
		return ENOENT;
	ex->wr_id = weft_retire(&cq->current);
	ex->status = cq->current.status;
	return 0;
}

static int weft_start_poll(struct ibv_cq_ex *ex, struct ibv_poll_cq_attr *attr)
{
	int err = attr->comp_mask ? EINVAL : weft_injected_error(ex->context, WEFT_VERB_POLL_CQ);

	if (unlikely(err))
		return err;

	weft_lock(&weft_cq_of(ex)->lock);
	err = weft_next_poll(ex);
	if (err)
		weft_unlock(&weft_cq_of(ex)->lock);
	return err;
}

static void weft_end_poll(struct ibv_cq_ex *ex)
{
	weft_unlock(&weft_cq_of(ex)->lock);
}

static const struct weft_cqe *weft_current(struct ibv_cq_ex *ex)
{
	return &weft_cq_of(ex)->current;
}

static enum ibv_wc_opcode weft_read_opcode(struct ibv_cq_ex *ex)
{
	return weft_current(ex)->opcode;
}

static uint32_t weft_read_byte_len(struct ibv_cq_ex *ex)
{
	return le32toh(weft_current(ex)->byte_len);
}

static __be32 weft_read_imm_data(struct ibv_cq_ex *ex)
{
	return weft_cqe_imm(weft_current(ex));
}

static uint32_t weft_read_qp_num(struct ibv_cq_ex *ex)
{
	return le32toh(weft_current(ex)->qpn);
}

static uint32_t weft_read_src_qp(struct ibv_cq_ex *ex)
{
	return le32toh(weft_current(ex)->src_qpn);
}

static unsigned int weft_read_wc_flags(struct ibv_cq_ex *ex)
{
	return weft_current(ex)->flags;
}

static uint32_t weft_read_slid(struct ibv_cq_ex *ex)
{
	return le16toh(weft_current(ex)->slid);
}

static uint8_t weft_read_sl(struct ibv_cq_ex *ex)
{
	return weft_cqe_sl(weft_current(ex));
}

static uint8_t weft_read_dlid_path_bits(struct ibv_cq_ex *ex)
{
	return weft_current(ex)->path_bits;
}

static uint64_t weft_read_completion_ts(struct ibv_cq_ex *ex)
{
	return le64toh(weft_current(ex)->timestamp);
}

/* The device has no vendor error codes. */
static uint32_t weft_read_vendor_err(struct ibv_cq_ex *ex)
{
	return 0;
}

void weft_cq_set_ops(struct ibv_cq_ex *cq)
{
	cq->start_poll = weft_start_poll;
	cq->next_poll = weft_next_poll;
	cq->end_poll = weft_end_poll;
	cq->read_opcode = weft_read_opcode;
	cq->read_vendor_err = weft_read_vendor_err;
	cq->read_byte_len = weft_read_byte_len;
	cq->read_imm_data = weft_read_imm_data;
	cq->read_qp_num = weft_read_qp_num;
	cq->read_src_qp = weft_read_src_qp;
	cq->read_wc_flags = weft_read_wc_flags;
	cq->read_slid = weft_read_slid;
	cq->read_sl = weft_read_sl;
	cq->read_dlid_path_bits = weft_read_dlid_path_bits;
	cq->read_completion_ts = weft_read_completion_ts;
}
