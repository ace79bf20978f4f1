// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Making, changing and destroying completion queues. */
#include "weft.h"

#define WEFT_CQ_INIT_ATTRS (IBV_CQ_INIT_ATTR_MASK_FLAGS | IBV_CQ_INIT_ATTR_MASK_PD)
#define WEFT_WC_FIELDS (IBV_WC_STANDARD_FLAGS | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP)

static int weft_cq_queue_init(struct weft_queue *queue, struct ibv_context *ibctx,
			      struct ibv_pd *pd, uint32_t cqe)
{
	if (!cqe || cqe > to_weft_context(ibctx)->max_cqe)
		return EINVAL;
	return weft_queue_init(queue, ibctx, pd, cqe, weft_log2(sizeof(struct weft_cqe), 0));
}

struct ibv_cq_ex *weft_create_cq_ex(struct ibv_context *ibctx, struct ibv_cq_init_attr_ex *attr)
{
	struct ibv_pd *pd = attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_PD ? attr->parent_domain : NULL;
	uint32_t flags = attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS ? attr->flags : 0;
	struct uweft_create_cq_resp resp = {};
	struct uweft_create_cq cmd = {};
	struct weft_cq *cq;
	int err;

	if (!check_comp_mask(attr->comp_mask, WEFT_CQ_INIT_ATTRS) ||
	    !check_comp_mask(attr->wc_flags, WEFT_WC_FIELDS) ||
	    !check_comp_mask(flags, IBV_CREATE_CQ_ATTR_SINGLE_THREADED))
		return weft_fail(NULL, EOPNOTSUPP);

	cq = weft_alloc(ibctx, WEFT_VERB_CREATE_CQ, sizeof(*cq));
	if (!cq)
		return NULL;
	err = weft_cq_queue_init(&cq->queue, ibctx, pd, attr->cqe);
	if (err)
		return weft_fail(cq, err);

	cmd.ring = weft_queue_describe(&cq->queue, NULL);
	err = ibv_cmd_create_cq_ex(ibctx, attr, NULL, &cq->vcq, &cmd.ibv_cmd, sizeof(cmd),
				   &resp.ibv_resp, sizeof(resp), 0);
	if (err) {
		weft_queue_cleanup(&cq->queue);
		return weft_fail(cq, err);
	}
	cq->bell = resp.bell;
	pthread_mutex_init(&cq->resize_lock, NULL);
	weft_lock_init(&cq->lock, pd);
	if (flags & IBV_CREATE_CQ_ATTR_SINGLE_THREADED)
		cq->lock.needed = false;
	weft_cq_set_ops(&cq->vcq.cq_ex);
	return &cq->vcq.cq_ex;
}

struct ibv_cq *weft_create_cq(struct ibv_context *ibctx, int cqe, struct ibv_comp_channel *channel,
			      int vector)
{
	struct ibv_cq_init_attr_ex attr = { .cqe = cqe, .channel = channel, .comp_vector = vector };

	return ibv_cq_ex_to_cq(weft_create_cq_ex(ibctx, &attr));
}

int weft_modify_cq(struct ibv_cq *ibcq, struct ibv_modify_cq_attr *attr)
{
	struct ibv_modify_cq cmd = {};

	return ibv_cmd_modify_cq(ibcq, attr, &cmd, sizeof(cmd));
}

/* The device moves the unpolled completions to the start of the new ring. */
int weft_resize_cq(struct ibv_cq *ibcq, int cqe)
{
	struct weft_cq *cq = to_weft_cq(ibcq);
	struct weft_pd *pd = cq->queue.parent;
	struct uweft_resize_cq_resp resp = {};
	struct uweft_resize_cq cmd = {};
	struct weft_queue queue;
	int err;

	err = weft_injected_error(ibcq->context, WEFT_VERB_RESIZE_CQ) ?:
	      weft_cq_queue_init(&queue, ibcq->context, pd ? &pd->ibpd : NULL, cqe);
	if (err)
		return err;

	cmd.ring = weft_queue_describe(&queue, NULL);
	weft_lock(&cq->lock);
	pthread_mutex_lock(&cq->resize_lock);
	err = ibv_cmd_resize_cq(ibcq, cqe, &cmd.ibv_cmd, sizeof(cmd), &resp.ibv_resp, sizeof(resp));
	if (!err) {
		struct weft_queue old = cq->queue;

		cq->queue = queue;
		cq->consumed = 0;
		queue = old;
	}
	pthread_mutex_unlock(&cq->resize_lock);
	weft_unlock(&cq->lock);
	weft_queue_cleanup(&queue);
	return err;
}

int weft_destroy_cq(struct ibv_cq *ibcq)
{
	struct weft_cq *cq = to_weft_cq(ibcq);
	int err = weft_injected_destroy_error(ibcq->context, WEFT_VERB_DESTROY_CQ) ?:
		  ibv_cmd_destroy_cq(ibcq);

	if (err)
		return err;
	weft_queue_cleanup(&cq->queue);
	free(cq);
	return 0;
}
