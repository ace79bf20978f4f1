/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Verbs whose arguments differ on older kernels. Kbuild force-includes this in device.c,
 * whose table then names these wrappers.
 */
#ifndef WEFT_COMPAT_OPS_H
#define WEFT_COMPAT_OPS_H

#include "../weft.h"

static inline struct uverbs_attr_bundle *weft_compat_attrs(struct ib_udata *udata)
{
	return udata ? container_of(udata, struct uverbs_attr_bundle, driver_udata) : NULL;
}

#ifndef WEFT_HAVE_CREATE_CQ_ATTRS
static int weft_compat_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
				 struct ib_udata *udata)
{
	return weft_create_cq(ibcq, attr, weft_compat_attrs(udata));
}

#define weft_create_cq weft_compat_create_cq
#endif

#ifndef WEFT_HAVE_RESIZE_USER_CQ
static int weft_compat_resize_cq(struct ib_cq *ibcq, int cqe, struct ib_udata *udata)
{
	return weft_resize_cq(ibcq, cqe, udata);
}

#define resize_user_cq resize_cq
#define weft_resize_cq weft_compat_resize_cq
#endif

#ifndef WEFT_HAVE_DMAH
static struct ib_mr *weft_compat_reg_user_mr(struct ib_pd *ibpd, u64 start, u64 length, u64 iova,
					     int access, struct ib_udata *udata)
{
	return weft_reg_user_mr(ibpd, start, length, iova, access, NULL, udata);
}

#ifdef WEFT_HAVE_DMABUF_ATTRS
static struct ib_mr *weft_compat_reg_dmabuf_mr(struct ib_pd *ibpd, u64 offset, u64 length, u64 iova,
					       int fd, int access, struct uverbs_attr_bundle *attrs)
{
	return weft_reg_dmabuf_mr(ibpd, offset, length, iova, fd, access, NULL, attrs);
}
#else
static struct ib_mr *weft_compat_reg_dmabuf_mr(struct ib_pd *ibpd, u64 offset, u64 length, u64 iova,
					       int fd, int access, struct ib_udata *udata)
{
	return weft_reg_dmabuf_mr(ibpd, offset, length, iova, fd, access, NULL,
				  weft_compat_attrs(udata));
}
#endif

#define weft_reg_user_mr weft_compat_reg_user_mr
#define weft_reg_dmabuf_mr weft_compat_reg_dmabuf_mr
#endif

#ifndef WEFT_HAVE_COUNTER_PORT
static int weft_compat_counter_bind_qp(struct rdma_counter *counter, struct ib_qp *ibqp)
{
	return weft_counter_bind_qp(counter, ibqp, counter->port);
}

static int weft_compat_counter_unbind_qp(struct ib_qp *ibqp)
{
	return weft_counter_unbind_qp(ibqp, ibqp->counter->port);
}

#define weft_counter_bind_qp weft_compat_counter_bind_qp
#define weft_counter_unbind_qp weft_compat_counter_unbind_qp
#endif

#endif
