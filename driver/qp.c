// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Making and destroying queue pairs, and their multicast groups. */
#include "weft.h"

static int weft_qp_type(enum ib_qp_type type, bool user)
{
	switch (type) {
	case IB_QPT_SMI:
		return user ? -EOPNOTSUPP : WEFT_QP_SMI;
	case IB_QPT_GSI:
		return user ? -EOPNOTSUPP : WEFT_QP_GSI;
	case IB_QPT_RAW_PACKET:
		return user ? -EOPNOTSUPP : WEFT_QP_FRAMES;
	case IB_QPT_RC:
		return WEFT_QP_RC;
	case IB_QPT_UC:
		return WEFT_QP_UC;
	case IB_QPT_UD:
		return WEFT_QP_UD;
	case IB_QPT_XRC_INI:
		return user ? WEFT_QP_XRC_INITIATOR : -EOPNOTSUPP;
	case IB_QPT_XRC_TGT:
		return WEFT_QP_XRC_TARGET;
	default:
		return -EOPNOTSUPP;
	}
}

static bool weft_has_sq(const struct ib_qp *ibqp)
{
	return ibqp->qp_type != IB_QPT_XRC_TGT;
}

static bool weft_has_recv_cq(const struct ib_qp *ibqp)
{
	return ibqp->qp_type != IB_QPT_XRC_TGT && ibqp->qp_type != IB_QPT_XRC_INI;
}

static bool weft_has_rq(const struct ib_qp *ibqp)
{
	return weft_has_recv_cq(ibqp) && !ibqp->srq;
}

void weft_qp_get_cap(const struct weft_qp *qp, struct ib_qp_cap *cap)
{
	cap->max_send_wr = weft_has_sq(&qp->ibqp) ? weft_queue_depth(&qp->sq.queue) : 0;
	cap->max_send_sge = qp->sq.max_sge;
	cap->max_inline_data = qp->sq.max_inline;
	cap->max_recv_wr = weft_has_rq(&qp->ibqp) ? weft_queue_depth(&qp->rq.queue) : 0;
	cap->max_recv_sge = qp->rq.max_sge;
}

static int weft_qp_init_queues(struct weft_dev *dev, struct weft_qp *qp,
			       const struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	struct weft_create_qp_req req;
	int err;

	err = udata ? ib_copy_validate_udata_in(udata, req, recv_ring) : 0;
	if (err || !weft_has_sq(&qp->ibqp))
		return err;

	err = weft_sq_init(dev, &qp->sq, attr, udata ? &req.send_ring : NULL);
	if (err || !weft_has_rq(&qp->ibqp))
		return err;

	err = weft_rq_init(dev, &qp->rq, attr->cap.max_recv_wr, attr->cap.max_recv_sge,
			   udata ? &req.recv_ring : NULL);
	if (err)
		weft_sq_cleanup(dev, &qp->sq);
	return err;
}

static void weft_qp_cleanup_queues(struct weft_dev *dev, struct weft_qp *qp)
{
	weft_rq_cleanup(dev, &qp->rq);
	weft_sq_cleanup(dev, &qp->sq);
}

static int weft_qp_add(struct weft_dev *dev, struct weft_qp *qp, u8 type, u32 port)
{
	int err;

	if (type == WEFT_QP_SMI || type == WEFT_QP_GSI) {
		qp->ibqp.qp_num = type;
		return weft_object_add_at(&dev->qps, &qp->object, 2 * (port - 1) + type);
	}
	if (type == WEFT_QP_FRAMES)
		err = weft_object_add_at(&dev->qps, &qp->object, 2 * (port - 1));
	else
		err = weft_object_add(&dev->qps, &qp->object);
	qp->ibqp.qp_num = qp->object.number;
	return err;
}

static bool weft_has_ip_offloads(const struct ib_qp *ibqp)
{
	return ibqp->qp_type == IB_QPT_UD &&
	       ibqp->device->attrs.device_cap_flags & IB_DEVICE_UD_IP_CSUM;
}

static void weft_qp_describe(const struct weft_qp *qp, const struct ib_qp_init_attr *attr,
			     struct ib_udata *udata, struct weft_create_qp *cmd)
{
	const struct ib_qp *ibqp = &qp->ibqp;
	u32 flags = udata ? 0 : WEFT_QP_PRIVILEGED;

	if (weft_has_sq(ibqp)) {
		cmd->context = cpu_to_le32(weft_context_number(udata));
		cmd->pd = cpu_to_le32(to_weft_pd(ibqp->pd)->number);
		cmd->send_ring = weft_queue_describe(&qp->sq.queue);
		cmd->send_cq = cpu_to_le32(to_weft_cq(attr->send_cq)->object.number);
	} else {
		cmd->xrcd = cpu_to_le32(to_weft_xrcd(attr->xrcd)->number);
	}
	if (weft_has_recv_cq(ibqp)) {
		cmd->recv_cq = cpu_to_le32(to_weft_cq(attr->recv_cq)->object.number);
		cmd->recv_ring = weft_queue_describe(&qp->rq.queue);
		if (ibqp->srq) {
			cmd->srq = cpu_to_le32(to_weft_srq(ibqp->srq)->object.number);
			flags |= WEFT_QP_USE_SRQ;
		}
	}
	if (attr->sq_sig_type == IB_SIGNAL_ALL_WR)
		flags |= WEFT_QP_SIGNAL_ALL;
	if (attr->create_flags & IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK)
		flags |= WEFT_QP_NO_MULTICAST_LOOPBACK;
	if (weft_has_ip_offloads(ibqp))
		flags |= WEFT_QP_CHECK_IP_CSUM;
	cmd->flags = cpu_to_le32(flags);
}

static int weft_qp_start(struct weft_dev *dev, struct weft_qp *qp, struct weft_create_qp *cmd,
			 struct ib_udata *udata)
{
	struct weft_create_qp_resp resp = {};
	int err;

	err = weft_cmd(dev, WEFT_CMD_CREATE_QP, qp->object.number, cmd, sizeof(*cmd));
	if (err)
		return err;
	qp->bell = le16_to_cpu(cmd->bell);

	resp.bell = qp->bell;
	err = udata ? ib_respond_udata(udata, resp) : 0;
	if (err)
		weft_cmd_destroy(dev, WEFT_CMD_DESTROY_QP, qp->object.number);
	return err;
}

int weft_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	struct weft_dev *dev = to_weft_dev(ibqp->device);
	int type = weft_qp_type(attr->qp_type, udata);
	struct weft_create_qp cmd = { .type = type };
	u32 flags = IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK;
	struct weft_qp *qp = to_weft_qp(ibqp);
	int err;

	if (!udata && weft_has_ip_offloads(ibqp))
		flags |= IB_QP_CREATE_IPOIB_UD_LSO;
	if (type < 0 || attr->create_flags & ~flags)
		return -EOPNOTSUPP;
	if ((weft_has_sq(ibqp) && !attr->send_cq) || (weft_has_recv_cq(ibqp) && !attr->recv_cq))
		return -EINVAL;

	mutex_init(&qp->lock);
	INIT_WORK(&qp->fault_work, weft_fault_work);
	qp->sig_type = attr->sq_sig_type;
	qp->create_flags = attr->create_flags;
	err = weft_qp_init_queues(dev, qp, attr, udata);
	if (err)
		return err;

	err = weft_qp_add(dev, qp, type, attr->port_num);
	if (err)
		goto err_queues;

	weft_qp_describe(qp, attr, udata, &cmd);
	err = weft_qp_start(dev, qp, &cmd, udata);
	if (err)
		goto err_object;

	weft_qp_get_cap(qp, &attr->cap);
	return 0;

err_object:
	weft_object_remove(&dev->qps, &qp->object);
err_queues:
	weft_qp_cleanup_queues(dev, qp);
	return err;
}

/* Call after the device resets or destroys the QP. The provider resets a user QP's queues. */
void weft_qp_reset_queues(struct weft_qp *qp)
{
	if (!qp->sq.wr_ids)
		return;

	weft_cq_purge(to_weft_cq(qp->ibqp.send_cq), qp);
	if (qp->ibqp.recv_cq != qp->ibqp.send_cq)
		weft_cq_purge(to_weft_cq(qp->ibqp.recv_cq), qp);
	weft_sq_reset(&qp->sq);
	if (qp->rq.slots)
		weft_rq_reset(&qp->rq);
}

int weft_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct weft_dev *dev = to_weft_dev(ibqp->device);
	struct weft_qp *qp = to_weft_qp(ibqp);
	int err;

	err = ib_no_udata_io(udata) ?:
	      weft_cmd_destroy(dev, WEFT_CMD_DESTROY_QP, qp->object.number);
	if (err)
		return err;

	WRITE_ONCE(qp->state, IB_QPS_RESET);
	weft_qp_reset_queues(qp);
	weft_object_remove(&dev->qps, &qp->object);
	cancel_work_sync(&qp->fault_work);
	weft_qp_cleanup_queues(dev, qp);
	return 0;
}

/* The device matches on the GID alone; the LID matters to the switches. */
static int weft_change_group(struct ib_qp *ibqp, enum weft_cmd_opcode opcode, union ib_gid *gid)
{
	struct weft_multicast cmd;

	memcpy(cmd.gid, gid->raw, sizeof(cmd.gid));
	return weft_cmd(to_weft_dev(ibqp->device), opcode, to_weft_qp(ibqp)->object.number, &cmd,
			sizeof(cmd));
}

int weft_attach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid)
{
	return weft_change_group(ibqp, WEFT_CMD_ATTACH_MULTICAST, gid);
}

int weft_detach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid)
{
	int err = weft_change_group(ibqp, WEFT_CMD_DETACH_MULTICAST, gid);

	/* Succeed on a stopped device: it has no groups, and failing would block destroy. */
	return err == -EIO ? 0 : err;
}
