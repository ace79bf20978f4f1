// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What "rdma -dd resource show" adds to an object: how the device knows it. */
#include <net/netlink.h>
#include <rdma/rdma_netlink.h>

#include "weft.h"

struct weft_detail {
	const char *name;
	u32 value;
};

static int weft_put_details(struct sk_buff *msg, const struct weft_detail *details, size_t count)
{
	struct nlattr *table = nla_nest_start(msg, RDMA_NLDEV_ATTR_DRIVER);

	if (!table)
		return -EMSGSIZE;

	for (; count; count--, details++) {
		if (rdma_nl_put_driver_u32(msg, details->name, details->value)) {
			nla_nest_cancel(msg, table);
			return -EMSGSIZE;
		}
	}
	nla_nest_end(msg, table);
	return 0;
}

int weft_fill_res_qp_entry(struct sk_buff *msg, struct ib_qp *ibqp)
{
	struct weft_qp *qp = to_weft_qp(ibqp);
	struct weft_detail details[] = {
		{ "sq_depth" },
		{ "rq_depth" },
		{ "max_inline", qp->sq.max_inline },
		{ "bell", qp->bell },
	};
	struct ib_qp_cap cap;

	weft_qp_get_cap(qp, &cap);
	details[0].value = cap.max_send_wr;
	details[1].value = cap.max_recv_wr;
	return weft_put_details(msg, details, ARRAY_SIZE(details));
}

int weft_fill_res_cq_entry(struct sk_buff *msg, struct ib_cq *ibcq)
{
	struct weft_cq *cq = to_weft_cq(ibcq);
	const struct weft_detail details[] = {
		{ "number", cq->object.number },
		{ "eq", cq->eq },
		{ "bell", cq->bell },
	};

	return weft_put_details(msg, details, ARRAY_SIZE(details));
}

int weft_fill_res_mr_entry(struct sk_buff *msg, struct ib_mr *ibmr)
{
	struct weft_mr *mr = to_weft_mr(ibmr);
	const struct weft_detail details[] = {
		{ "access", mr->access },
		{ "paged", !!mr->pager },
		{ "page_shift", mr->table.desc.page_shift },
	};

	return weft_put_details(msg, details, ARRAY_SIZE(details));
}
