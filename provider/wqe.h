/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Builds a send WQE a segment at a time, for both ibv_post_send() and ibv_wr_*(). */
#ifndef WEFT_WQE_H
#define WEFT_WQE_H

#include "weft.h"

WEFT_ASSERT_SAME(WEFT_OP_SEND_INV, IBV_WR_SEND_WITH_INV);
WEFT_ASSERT_SAME(WEFT_OP_ATOMIC_WRITE, IBV_WR_ATOMIC_WRITE);
WEFT_ASSERT_SAME(WEFT_SEND_INLINE, IBV_SEND_INLINE);
WEFT_ASSERT_SAME(WEFT_SEND_IP_CSUM, IBV_SEND_IP_CSUM);

/* Starts the WQE at index. The device does not see it until weft_queue_publish(). */
static inline int weft_wqe_begin(struct weft_qp *qp, uint32_t index, uint64_t wr_id,
				 unsigned int opcode, unsigned int flags,
				 struct weft_send_wqe **wqe)
{
	struct weft_sq *sq = &qp->sq;
	uint32_t tail = atomic_load_explicit(&sq->tail, memory_order_acquire);

	if (unlikely(opcode >= 32 || !(sq->opcodes >> opcode & 1) || flags & ~sq->flags ||
		     qp->vqp.qp.state < IBV_QPS_RTS))
		return EINVAL;
	if (unlikely(index - tail > sq->queue.mask))
		return ENOMEM;

	sq->wr_ids[index & sq->queue.mask] = wr_id;
	*wqe = weft_queue_entry(&sq->queue, index);
	(*wqe)->opcode = opcode;
	(*wqe)->flags = flags & ~WEFT_SEND_INLINE;
	(*wqe)->num_sge = 0;
	return 0;
}

static inline void weft_wqe_set_remote(struct weft_send_wqe *wqe, uint32_t rkey, uint64_t addr)
{
	wqe->rkey = htole32(rkey);
	wqe->remote_addr = htole64(addr);
}

static inline void weft_wqe_set_datagram(struct weft_send_wqe *wqe, struct ibv_ah *ah, uint32_t qpn,
					 uint32_t qkey)
{
	wqe->remote_qpn = htole32(qpn);
	wqe->qkey = htole32(qkey);
	*(struct weft_address *)(wqe + 1) = to_weft_ah(ah)->address;
}

static inline void weft_wqe_set_atomic(struct weft_send_wqe *wqe, uint64_t swap_add,
				       uint64_t compare)
{
	struct weft_atomic_segment *segment = (void *)(wqe + 1);

	segment->swap_add = htole64(swap_add);
	segment->compare = htole64(compare);
}

static inline void weft_wqe_set_bind(struct weft_send_wqe *wqe, const struct ibv_mw *mw,
				     uint32_t new_key, const struct ibv_mw_bind_info *info)
{
	*(struct weft_bind_segment *)(wqe + 1) = (struct weft_bind_segment){
		.addr = htole64(info->addr),
		.length = htole64(info->length),
		.key = htole32(mw->rkey),
		.new_key = htole32(new_key),
		.region_key = htole32(info->mr ? info->mr->lkey : 0),
		.access = htole32(info->mw_access_flags),
	};
}

static inline bool weft_wqe_is_atomic(const struct weft_send_wqe *wqe)
{
	return wqe->opcode == WEFT_OP_COMPARE_SWAP || wqe->opcode == WEFT_OP_FETCH_ADD;
}

static inline int weft_wqe_set_sges(const struct weft_sq *sq, struct weft_send_wqe *wqe,
				    const struct ibv_sge *sges, size_t count)
{
	uint8_t *data = (uint8_t *)wqe + sq->header_size;
	size_t room = sq->max_sge;

	if (weft_wqe_is_atomic(wqe)) {
		data += sizeof(struct weft_atomic_segment);
		room = 1;
	}
	if (unlikely(count > room))
		return EINVAL;

	wqe->num_sge = count;
	weft_set_sges((struct weft_sge *)data, sges, count);
	return 0;
}

/* Only sends and writes have data to put inline. */
static inline int weft_wqe_begin_inline(struct weft_send_wqe *wqe)
{
	wqe->flags |= WEFT_SEND_INLINE;
	wqe->inline_length = 0;
	return wqe->opcode == WEFT_OP_READ || weft_wqe_is_atomic(wqe) ? EINVAL : 0;
}

static inline int weft_wqe_add_inline(const struct weft_sq *sq, struct weft_send_wqe *wqe,
				      const void *data, size_t length)
{
	uint16_t used = le16toh(wqe->inline_length);

	if (unlikely(length > sq->max_inline - used))
		return ENOMEM;

	memcpy((uint8_t *)wqe + sq->header_size + used, data, length);
	wqe->inline_length = htole16(used + length);
	return 0;
}

#endif
