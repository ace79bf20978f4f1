// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Making, changing and destroying queue pairs. */
#include <infiniband/cmd_ioctl.h>
#include <util/util.h>

#include "weft.h"

#define WEFT_UD_OPS (BIT(WEFT_OP_SEND) | BIT(WEFT_OP_SEND_IMM))
#define WEFT_UC_OPS (WEFT_UD_OPS | BIT(WEFT_OP_WRITE) | BIT(WEFT_OP_WRITE_IMM) | \
		     BIT(WEFT_OP_LOCAL_INV) | BIT(WEFT_OP_BIND))
#define WEFT_RC_OPS (WEFT_UC_OPS | BIT(WEFT_OP_SEND_INV) | BIT(WEFT_OP_READ) | \
		     BIT(WEFT_OP_COMPARE_SWAP) | BIT(WEFT_OP_FETCH_ADD) | BIT(WEFT_OP_FLUSH) | \
		     BIT(WEFT_OP_ATOMIC_WRITE))

#define WEFT_QP_INIT_ATTRS (IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_XRCD | \
			    IBV_QP_INIT_ATTR_CREATE_FLAGS | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)

/* The opcodes that a QP type allows, as a mask. 0 if it has no SQ or is unsupported. */
static uint32_t weft_opcodes_of(enum ibv_qp_type type)
{
	switch (type) {
	case IBV_QPT_RC:
	case IBV_QPT_XRC_SEND:
		return WEFT_RC_OPS;
	case IBV_QPT_UC:
		return WEFT_UC_OPS;
	case IBV_QPT_UD:
		return WEFT_UD_OPS;
	default:
		return 0;
	}
}

/* IBV_QP_EX_WITH_* flags equal BIT(opcode), except for FLUSH and ATOMIC_WRITE. */
static uint64_t weft_send_ops_flags(uint32_t opcodes)
{
	return (opcodes & (IBV_QP_EX_WITH_TSO - 1)) |
	       (opcodes & BIT(WEFT_OP_FLUSH) ? IBV_QP_EX_WITH_FLUSH : 0) |
	       (opcodes & BIT(WEFT_OP_ATOMIC_WRITE) ? IBV_QP_EX_WITH_ATOMIC_WRITE : 0);
}

static int weft_sq_init(struct weft_sq *sq, const struct ibv_qp_init_attr_ex *attr)
{
	const struct ibv_qp_cap *cap = &attr->cap;
	bool datagram = attr->qp_type == IBV_QPT_UD;
	uint8_t log_stride;
	int err;

	if (cap->max_send_wr > to_weft_context(attr->pd->context)->max_wr ||
	    cap->max_send_sge > WEFT_MAX_SGE || cap->max_inline_data > WEFT_MAX_INLINE)
		return EINVAL;

	log_stride = weft_send_log_stride(datagram, cap->max_send_sge, cap->max_inline_data);
	err = weft_queue_init(&sq->queue, attr->pd->context, attr->pd, cap->max_send_wr,
			      log_stride);
	if (err)
		return err;

	sq->header_size = weft_send_header_size(datagram);
	sq->max_sge = weft_sge_room(log_stride, sq->header_size);
	sq->max_inline = weft_inline_room(log_stride, sq->header_size);
	sq->opcodes = weft_opcodes_of(attr->qp_type);
	sq->flags = WEFT_SEND_ALL | (datagram ? WEFT_SEND_IP_CSUM : 0);
	weft_lock_init(&sq->lock, attr->pd);
	sq->wr_ids = calloc(sq->queue.mask + 1, sizeof(*sq->wr_ids));
	return sq->wr_ids ? 0 : ENOMEM;
}

static int weft_qp_init_queues(struct weft_qp *qp, const struct ibv_qp_init_attr_ex *attr)
{
	uint32_t opcodes = weft_opcodes_of(attr->qp_type);
	int err;

	if (!check_comp_mask(attr->comp_mask, WEFT_QP_INIT_ATTRS))
		return EOPNOTSUPP;
	if (attr->qp_type == IBV_QPT_XRC_RECV)
		return 0;
	if (!opcodes || (attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS &&
			 !check_comp_mask(attr->send_ops_flags, weft_send_ops_flags(opcodes))))
		return EOPNOTSUPP;
	if (!(attr->comp_mask & IBV_QP_INIT_ATTR_PD))
		return EINVAL;

	err = weft_sq_init(&qp->sq, attr);
	if (err || attr->srq || attr->qp_type == IBV_QPT_XRC_SEND)
		return err;
	return weft_rq_init(&qp->rq, attr->pd, attr->cap.max_recv_wr, attr->cap.max_recv_sge);
}

static void weft_qp_cleanup_queues(struct weft_qp *qp)
{
	weft_rq_cleanup(&qp->rq);
	free(qp->sq.wr_ids);
	weft_queue_cleanup(&qp->sq.queue);
}

struct ibv_qp *weft_create_qp_ex(struct ibv_context *ibctx, struct ibv_qp_init_attr_ex *attr)
{
	struct weft_qp *qp = weft_alloc(ibctx, WEFT_VERB_CREATE_QP, sizeof(*qp));
	struct uweft_create_qp_resp resp = {};
	struct uweft_create_qp cmd = {};
	int err;

	if (!qp)
		return NULL;

	err = weft_qp_init_queues(qp, attr);
	cmd.send_ring = weft_queue_describe(&qp->sq.queue, &qp->sq);
	cmd.recv_ring = weft_queue_describe(&qp->rq.queue, &qp->rq);
	err = err ?: ibv_cmd_create_qp_ex2(ibctx, &qp->vqp, attr, &cmd.ibv_cmd, sizeof(cmd),
					   &resp.ibv_resp, sizeof(resp), NULL);
	if (err) {
		weft_qp_cleanup_queues(qp);
		return weft_fail(qp, err);
	}

	qp->bell = resp.bell;
	if (attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) {
		weft_qp_set_ops(&qp->vqp.qp_ex);
		qp->vqp.comp_mask |= VERBS_QP_EX;
	}
	return &qp->vqp.qp;
}

struct ibv_qp *weft_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	struct ibv_qp_init_attr_ex ex = { .comp_mask = IBV_QP_INIT_ATTR_PD, .pd = pd };
	struct ibv_qp *qp;

	memcpy(&ex, attr, offsetof(struct ibv_qp_init_attr_ex, comp_mask));
	qp = weft_create_qp_ex(pd->context, &ex);
	attr->cap = ex.cap;
	return qp;
}

struct ibv_qp *weft_open_qp(struct ibv_context *ibctx, struct ibv_qp_open_attr *attr)
{
	struct weft_qp *qp = calloc(1, sizeof(*qp));
	struct ib_uverbs_create_qp_resp resp;
	struct ibv_open_qp cmd;
	int err;

	if (!qp)
		return NULL;
	err = ibv_cmd_open_qp(ibctx, &qp->vqp, sizeof(qp->vqp), attr, &cmd, sizeof(cmd), &resp,
			      sizeof(resp));
	return err ? weft_fail(qp, err) : &qp->vqp.qp;
}

/* Removes a QP's CQEs, after the device has reset or destroyed the QP. */
static void weft_qp_purge(struct weft_qp *qp)
{
	struct ibv_qp *ibqp = &qp->vqp.qp;

	if (!qp->sq.wr_ids)
		return;
	weft_cq_purge(ibqp->send_cq, ibqp->qp_num, NULL);
	if (ibqp->qp_type != IBV_QPT_XRC_SEND && ibqp->recv_cq != ibqp->send_cq)
		weft_cq_purge(ibqp->recv_cq, ibqp->qp_num, NULL);
}

int weft_modify_qp(struct ibv_qp *ibqp, struct ibv_qp_attr *attr, int mask)
{
	struct weft_qp *qp = to_weft_qp(ibqp);
	struct ibv_modify_qp cmd = {};
	int err;

	err = weft_injected_error(ibqp->context, WEFT_VERB_MODIFY_QP) ?:
	      ibv_cmd_modify_qp(ibqp, attr, mask, &cmd, sizeof(cmd));
	if (err || !(mask & IBV_QP_STATE) || attr->qp_state != IBV_QPS_RESET || !qp->sq.wr_ids)
		return err;

	weft_qp_purge(qp);
	memset(qp->sq.queue.entries, 0, qp->sq.queue.size);
	qp->sq.head = 0;
	atomic_store(&qp->sq.tail, 0);
	if (qp->rq.slots)
		weft_rq_reset(&qp->rq);
	return 0;
}

int weft_query_qp(struct ibv_qp *ibqp, struct ibv_qp_attr *attr, int mask,
		  struct ibv_qp_init_attr *init)
{
	struct ibv_query_qp cmd;

	return ibv_cmd_query_qp(ibqp, attr, mask, init, &cmd, sizeof(cmd));
}

/* Writing in order is slower, so the device starts to only when a program asks whether it does. */
int weft_query_qp_data_in_order(struct ibv_qp *ibqp, enum ibv_wr_opcode op, uint32_t flags)
{
	DECLARE_COMMAND_BUFFER(cmd, UVERBS_OBJECT_QP, WEFT_METHOD_QP_WRITE_IN_ORDER, 1);

	if (op != IBV_WR_RDMA_WRITE && op != IBV_WR_RDMA_READ && op != IBV_WR_SEND)
		return 0;

	fill_attr_in_obj(cmd, WEFT_ATTR_WRITE_IN_ORDER_HANDLE, ibqp->handle);
	return execute_ioctl(ibqp->context, cmd) ? 0 : IBV_QUERY_QP_DATA_IN_ORDER_WHOLE_MSG;
}

int weft_destroy_qp(struct ibv_qp *ibqp)
{
	struct weft_qp *qp = to_weft_qp(ibqp);
	int err = weft_injected_destroy_error(ibqp->context, WEFT_VERB_DESTROY_QP) ?:
		  ibv_cmd_destroy_qp(ibqp);

	if (err)
		return err;
	weft_qp_purge(qp);
	weft_qp_cleanup_queues(qp);
	free(qp);
	return 0;
}
