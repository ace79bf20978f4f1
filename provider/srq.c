// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Making, changing and destroying shared receive queues. */
#include "weft.h"

struct ibv_srq *weft_create_srq_ex(struct ibv_context *ibctx, struct ibv_srq_init_attr_ex *attr)
{
	struct uweft_create_srq_resp resp = {};
	struct uweft_create_srq cmd = {};
	struct weft_srq *srq;
	int err;

	if (attr->comp_mask & IBV_SRQ_INIT_ATTR_TYPE && attr->srq_type == IBV_SRQT_TM)
		return weft_fail(NULL, EOPNOTSUPP);
	if (!(attr->comp_mask & IBV_SRQ_INIT_ATTR_PD))
		return weft_fail(NULL, EINVAL);

	srq = weft_alloc(ibctx, WEFT_VERB_CREATE_SRQ, sizeof(*srq));
	if (!srq)
		return NULL;
	srq->rq.shared = true;
	err = weft_rq_init(&srq->rq, attr->pd, attr->attr.max_wr, attr->attr.max_sge);
	cmd.ring = weft_queue_describe(&srq->rq.queue, &srq->rq);
	err = err ?: ibv_cmd_create_srq_ex(ibctx, &srq->vsrq, attr, &cmd.ibv_cmd, sizeof(cmd),
					   &resp.ibv_resp, sizeof(resp));
	if (err) {
		weft_rq_cleanup(&srq->rq);
		return weft_fail(srq, err);
	}
	srq->number = resp.srqn;
	return &srq->vsrq.srq;
}

struct ibv_srq *weft_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *attr)
{
	struct ibv_srq_init_attr_ex ex = {
		.srq_context = attr->srq_context,
		.attr = attr->attr,
		.comp_mask = IBV_SRQ_INIT_ATTR_PD,
		.pd = pd,
	};
	struct ibv_srq *srq = weft_create_srq_ex(pd->context, &ex);

	attr->attr = ex.attr;
	return srq;
}

static int weft_grow_srq(struct ibv_srq *ibsrq, struct ibv_srq_attr *attr, int mask)
{
	struct weft_rq *rq = &to_weft_srq(ibsrq)->rq, other = {};
	struct uweft_modify_srq cmd = {};
	int err;

	err = weft_rq_init(&other, ibsrq->pd, attr->max_wr, rq->max_sge);
	if (!err) {
		weft_rq_copy(&other, rq);
		cmd.ring = weft_queue_describe(&other.queue, rq);
		err = ibv_cmd_modify_srq(ibsrq, attr, mask, &cmd.ibv_cmd, sizeof(cmd));
	}
	if (!err) {
		struct weft_rq old = { .queue = rq->queue, .slots = rq->slots };

		rq->queue = other.queue;
		rq->slots = other.slots;
		other = old;
	}
	weft_rq_cleanup(&other);
	return err;
}

/* An SRQ may be larger than requested, so a smaller max_wr never shrinks it. */
int weft_modify_srq(struct ibv_srq *ibsrq, struct ibv_srq_attr *attr, int mask)
{
	struct weft_rq *rq = &to_weft_srq(ibsrq)->rq;
	struct ibv_modify_srq cmd;
	int err;

	if (!(mask & IBV_SRQ_MAX_WR))
		return ibv_cmd_modify_srq(ibsrq, attr, mask, &cmd, sizeof(cmd));

	weft_lock(&rq->lock);
	if (attr->max_wr < rq->head - atomic_load(&rq->tail))
		err = EINVAL;
	else if (attr->max_wr > rq->queue.mask + 1)
		err = weft_grow_srq(ibsrq, attr, mask);
	else
		err = ibv_cmd_modify_srq(ibsrq, attr, mask & ~IBV_SRQ_MAX_WR, &cmd, sizeof(cmd));
	if (!err)
		attr->max_wr = rq->queue.mask + 1;
	weft_unlock(&rq->lock);
	return err;
}

int weft_query_srq(struct ibv_srq *ibsrq, struct ibv_srq_attr *attr)
{
	struct ibv_query_srq cmd;

	return ibv_cmd_query_srq(ibsrq, attr, &cmd, sizeof(cmd));
}

int weft_get_srq_num(struct ibv_srq *ibsrq, uint32_t *number)
{
	*number = to_weft_srq(ibsrq)->number;
	return 0;
}

int weft_destroy_srq(struct ibv_srq *ibsrq)
{
	struct weft_srq *srq = to_weft_srq(ibsrq);
	int err = ibv_cmd_destroy_srq(ibsrq);

	if (err)
		return err;
	/* A non-XRC SRQ's CQEs were purged when its QPs were destroyed. */
	if (srq->vsrq.srq_type == IBV_SRQT_XRC)
		weft_cq_purge(srq->vsrq.cq, 0, &srq->rq);
	weft_rq_cleanup(&srq->rq);
	free(srq);
	return 0;
}
