// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Shared receive queues. */
#include "weft.h"

static int weft_srq_start(struct weft_dev *dev, struct weft_srq *srq, struct ib_udata *udata)
{
	struct weft_create_srq_resp resp = { .srqn = srq->object.number };
	struct ib_srq *ibsrq = &srq->ibsrq;
	struct weft_create_srq cmd = {
		.ring = weft_queue_describe(&srq->rq.queue),
		.pd = cpu_to_le32(to_weft_pd(ibsrq->pd)->number),
	};
	int err;

	if (ibsrq->srq_type == IB_SRQT_XRC) {
		cmd.flags = cpu_to_le32(WEFT_SRQ_XRC);
		cmd.xrcd = cpu_to_le32(to_weft_xrcd(ibsrq->ext.xrc.xrcd)->number);
		cmd.cq = cpu_to_le32(to_weft_cq(ibsrq->ext.cq)->object.number);
		ibsrq->ext.xrc.srq_num = srq->object.number;
	}

	err = udata ? ib_respond_udata(udata, resp) : 0;
	return err ?: weft_cmd(dev, WEFT_CMD_CREATE_SRQ, srq->object.number, &cmd, sizeof(cmd));
}

int weft_create_srq(struct ib_srq *ibsrq, struct ib_srq_init_attr *init, struct ib_udata *udata)
{
	struct weft_dev *dev = to_weft_dev(ibsrq->device);
	struct weft_srq *srq = to_weft_srq(ibsrq);
	struct weft_create_srq_req req;
	int err;

	/* XRC SRQs are for user space only: kernel work requests have no SRQ number field. */
	if (init->srq_type != IB_SRQT_BASIC && !(init->srq_type == IB_SRQT_XRC && udata))
		return -EOPNOTSUPP;
	if (!init->attr.max_wr)
		return -EINVAL;

	err = udata ? ib_copy_validate_udata_in(udata, req, ring) : 0;
	if (err)
		return err;

	err = weft_rq_init(dev, &srq->rq, init->attr.max_wr, init->attr.max_sge,
			   udata ? &req.ring : NULL);
	if (err)
		return err;
	init->attr.max_wr = weft_queue_depth(&srq->rq.queue);
	init->attr.max_sge = srq->rq.max_sge;
	mutex_init(&srq->resize_lock);

	err = weft_object_add(&dev->srqs, &srq->object);
	if (err)
		goto err_rq;

	err = weft_srq_start(dev, srq, udata);
	if (err)
		goto err_object;
	return 0;

err_object:
	weft_object_remove(&dev->srqs, &srq->object);
err_rq:
	weft_rq_cleanup(dev, &srq->rq);
	return err;
}

/* User SRQs only: kernel clients post from any context, so cannot wait for a resize. */
static int weft_resize_srq(struct weft_dev *dev, struct weft_srq *srq, u32 max_wr,
			   struct ib_udata *udata)
{
	struct weft_create_srq cmd = {};
	struct weft_modify_srq_req req;
	struct weft_rq rq = {};
	int err;

	if (!udata)
		return -EOPNOTSUPP;

	guard(mutex)(&srq->resize_lock);
	err = ib_copy_validate_udata_in(udata, req, ring) ?: ib_respond_empty_udata(udata) ?:
	      weft_rq_init(dev, &rq, max_wr, srq->rq.max_sge, &req.ring);
	if (err)
		return err;

	cmd.ring = weft_queue_describe(&rq.queue);
	err = weft_cmd(dev, WEFT_CMD_RESIZE_SRQ, srq->object.number, &cmd, sizeof(cmd));
	if (!err)
		swap(srq->rq.queue, rq.queue);
	weft_rq_cleanup(dev, &rq);
	return err;
}

int weft_modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr, enum ib_srq_attr_mask mask,
		    struct ib_udata *udata)
{
	struct weft_srq_limit cmd = { cpu_to_le32(attr->srq_limit) };
	struct weft_dev *dev = to_weft_dev(ibsrq->device);
	struct weft_srq *srq = to_weft_srq(ibsrq);
	int err;

	if (mask & ~(IB_SRQ_MAX_WR | IB_SRQ_LIMIT))
		return -EOPNOTSUPP;

	if (!(mask & IB_SRQ_MAX_WR))
		err = ib_no_udata_io(udata);
	else if (mask & IB_SRQ_LIMIT && attr->srq_limit > attr->max_wr)
		err = -EINVAL;
	else
		err = weft_resize_srq(dev, srq, attr->max_wr, udata);
	if (err || !(mask & IB_SRQ_LIMIT))
		return err;

	return weft_cmd(dev, WEFT_CMD_ARM_SRQ, srq->object.number, &cmd, sizeof(cmd));
}

int weft_query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr)
{
	struct weft_srq *srq = to_weft_srq(ibsrq);
	struct weft_srq_limit cmd = {};
	int err;

	err = weft_cmd(to_weft_dev(ibsrq->device), WEFT_CMD_QUERY_SRQ, srq->object.number, &cmd,
		       sizeof(cmd));
	attr->max_wr = weft_queue_depth(&srq->rq.queue);
	attr->max_sge = srq->rq.max_sge;
	attr->srq_limit = le32_to_cpu(cmd.limit);
	return err;
}

int weft_destroy_srq(struct ib_srq *ibsrq, struct ib_udata *udata)
{
	struct weft_dev *dev = to_weft_dev(ibsrq->device);
	struct weft_srq *srq = to_weft_srq(ibsrq);
	int err;

	err = ib_no_udata_io(udata) ?:
	      weft_cmd_destroy(dev, WEFT_CMD_DESTROY_SRQ, srq->object.number);
	if (err)
		return err;

	weft_object_remove(&dev->srqs, &srq->object);
	weft_rq_cleanup(dev, &srq->rq);
	return 0;
}
