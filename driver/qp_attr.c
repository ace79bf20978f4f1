// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Setting and reading a queue pair's state and attributes. */
#include "weft.h"

#define UVERBS_MODULE_NAME weft
#include <rdma/uverbs_named_ioctl.h>

WEFT_ASSERT_SAME(WEFT_QPS_ERROR, IB_QPS_ERR);
WEFT_ASSERT_SAME(WEFT_MIGRATION_ARMED, IB_MIG_ARMED);
WEFT_ASSERT_SAME(WEFT_ATTR_NOTIFY_DRAINED, IB_QP_EN_SQD_ASYNC_NOTIFY);
WEFT_ASSERT_SAME(WEFT_ATTR_REMOTE_QPN, IB_QP_DEST_QPN);
WEFT_ASSERT_SAME(WEFT_ATTR_ALL, IB_QP_ATTR_STANDARD_BITS & ~(IB_QP_CUR_STATE | IB_QP_CAP));

/* The device checks the values, and reads only the fields that the mask names. */
static void weft_attr_from_ib(struct weft_qp_attr *cmd, const struct ib_qp_attr *attr, int mask)
{
	*cmd = (struct weft_qp_attr){
		.mask = cpu_to_le32(mask & WEFT_ATTR_ALL),
		.access = cpu_to_le32(attr->qp_access_flags),
		.qkey = cpu_to_le32(attr->qkey),
		.remote_qpn = cpu_to_le32(attr->dest_qp_num),
		.send_psn = cpu_to_le32(attr->sq_psn),
		.recv_psn = cpu_to_le32(attr->rq_psn),
		.state = attr->qp_state,
		.mtu = attr->path_mtu,
		.timeout = attr->timeout,
		.alternate_timeout = attr->alt_timeout,
		.retry_count = attr->retry_cnt,
		.rnr_retry = attr->rnr_retry,
		.rnr_timer = attr->min_rnr_timer,
		.read_depth = attr->max_rd_atomic,
		.responder_depth = attr->max_dest_rd_atomic,
		.migration = attr->path_mig_state,
		.notify_drained = attr->en_sqd_async_notify,
	};
	if (mask & IB_QP_AV)
		weft_address_from_ib(&cmd->path, &attr->ah_attr);
	cmd->path.port = attr->port_num;
	cmd->path.pkey_index = cpu_to_le16(attr->pkey_index);

	if (mask & IB_QP_ALT_PATH)
		weft_address_from_ib(&cmd->alternate, &attr->alt_ah_attr);
	cmd->alternate.port = attr->alt_port_num;
	cmd->alternate.pkey_index = cpu_to_le16(attr->alt_pkey_index);
}

static void weft_attr_to_ib(struct ib_device *ibdev, struct ib_qp_attr *attr,
			    const struct weft_qp_attr *cmd)
{
	*attr = (struct ib_qp_attr){
		.qp_state = cmd->state,
		.cur_qp_state = cmd->state,
		.qp_access_flags = le32_to_cpu(cmd->access),
		.qkey = le32_to_cpu(cmd->qkey),
		.dest_qp_num = le32_to_cpu(cmd->remote_qpn),
		.sq_psn = le32_to_cpu(cmd->send_psn),
		.rq_psn = le32_to_cpu(cmd->recv_psn),
		.path_mtu = cmd->mtu,
		.timeout = cmd->timeout,
		.alt_timeout = cmd->alternate_timeout,
		.retry_cnt = cmd->retry_count,
		.rnr_retry = cmd->rnr_retry,
		.min_rnr_timer = cmd->rnr_timer,
		.max_rd_atomic = cmd->read_depth,
		.max_dest_rd_atomic = cmd->responder_depth,
		.path_mig_state = cmd->migration,
		.en_sqd_async_notify = cmd->notify_drained,
		.sq_draining = cmd->draining,
		.port_num = cmd->path.port,
		.pkey_index = le16_to_cpu(cmd->path.pkey_index),
		.alt_port_num = cmd->alternate.port,
		.alt_pkey_index = le16_to_cpu(cmd->alternate.pkey_index),
	};
	weft_address_to_ib(ibdev, &attr->ah_attr, &cmd->path);
	weft_address_to_ib(ibdev, &attr->alt_ah_attr, &cmd->alternate);
}

int weft_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	struct weft_dev *dev = to_weft_dev(ibqp->device);
	struct weft_qp *qp = to_weft_qp(ibqp);
	enum ib_qp_state from, to;
	struct weft_qp_attr cmd;
	int err;

	err = mask & ~IB_QP_ATTR_STANDARD_BITS ? -EOPNOTSUPP : ib_no_udata_io(udata);
	if (err)
		return err;

	guard(mutex)(&qp->lock);
	from = mask & IB_QP_CUR_STATE ? attr->cur_qp_state : qp->state;
	to = mask & IB_QP_STATE ? attr->qp_state : from;
	if (!ib_modify_qp_is_ok(from, to, ibqp->qp_type, mask))
		return -EINVAL;

	weft_attr_from_ib(&cmd, attr, mask);
	err = weft_cmd(dev, WEFT_CMD_MODIFY_QP, qp->object.number, &cmd, sizeof(cmd));
	/* Clients must be able to move a dead device's QPs to ERR or RESET for teardown. */
	if (err == -EIO && (to == IB_QPS_ERR || to == IB_QPS_RESET))
		err = 0;
	if (err || !(mask & IB_QP_STATE))
		return err;

	WRITE_ONCE(qp->state, to);
	if (to == IB_QPS_RESET) {
		atomic_set(&qp->last_wqe_reported, 0);
		weft_qp_reset_queues(qp);
	}
	/* Either this sees a failure, or the flush that follows it sees the new state. */
	smp_mb();
	if (weft_is_dead(dev))
		schedule_work(&dev->flush_work);
	return 0;
}

int weft_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		  struct ib_qp_init_attr *init)
{
	struct weft_qp *qp = to_weft_qp(ibqp);
	struct weft_qp_attr cmd = {};
	int err;

	err = weft_cmd(to_weft_dev(ibqp->device), WEFT_CMD_QUERY_QP, qp->object.number, &cmd,
		       sizeof(cmd));
	if (err)
		return err;

	weft_attr_to_ib(ibqp->device, attr, &cmd);
	weft_qp_get_cap(qp, &attr->cap);
	*init = (struct ib_qp_init_attr){
		.qp_type = ibqp->qp_type,
		.qp_context = ibqp->qp_context,
		.send_cq = ibqp->send_cq,
		.recv_cq = ibqp->recv_cq,
		.srq = ibqp->srq,
		.cap = attr->cap,
		.sq_sig_type = qp->sig_type,
		.create_flags = qp->create_flags,
	};
	return 0;
}

static int UVERBS_HANDLER(WEFT_METHOD_QP_WRITE_IN_ORDER)(struct uverbs_attr_bundle *attrs)
{
	struct ib_qp *ibqp = uverbs_attr_get_obj(attrs, WEFT_ATTR_WRITE_IN_ORDER_HANDLE);

	return weft_cmd(to_weft_dev(ibqp->device), WEFT_CMD_WRITE_IN_ORDER,
			to_weft_qp(ibqp->real_qp)->object.number, NULL, 0);
}

DECLARE_UVERBS_NAMED_METHOD(WEFT_METHOD_QP_WRITE_IN_ORDER,
			    UVERBS_ATTR_IDR(WEFT_ATTR_WRITE_IN_ORDER_HANDLE, UVERBS_OBJECT_QP,
					    UVERBS_ACCESS_READ, UA_MANDATORY));

ADD_UVERBS_METHODS(weft_qp_methods, UVERBS_OBJECT_QP,
		   &UVERBS_METHOD(WEFT_METHOD_QP_WRITE_IN_ORDER));

const struct uapi_definition weft_qp_uapi[] = {
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_QP, &weft_qp_methods),
	{}
};
