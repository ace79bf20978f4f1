/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The provider is written for the newest rdma-core. This adapts it to any from version 44. */
#ifndef WEFT_COMPAT_H
#define WEFT_COMPAT_H

#include <infiniband/driver.h>

#include "probes.h"

/* Each of these has since gained an argument that weft has no use for. */
#if IBVERBS_PABI_VERSION < 57
#define ibv_cmd_get_context(context, cmd, cmd_size, fds, ...) \
	ibv_cmd_get_context(context, cmd, cmd_size, __VA_ARGS__)
#endif

#if IBVERBS_PABI_VERSION < 59
#define ibv_cmd_create_cq_ex(context, attr, own_attr, ...) \
	ibv_cmd_create_cq_ex(context, attr, __VA_ARGS__)
#endif

#if IBVERBS_PABI_VERSION < 64
#define ibv_cmd_create_qp_ex2(context, qp, attr, cmd, cmd_size, resp, resp_size, own) \
	ibv_cmd_create_qp_ex2(context, qp, attr, cmd, cmd_size, resp, resp_size)
#endif

#ifndef WEFT_HAVE_DMABUF_ATTRS
#define ibv_cmd_reg_dmabuf_mr(pd, offset, length, iova, fd, access, vmr, own) \
	ibv_cmd_reg_dmabuf_mr(pd, offset, length, iova, fd, access, vmr)
#endif

#ifndef WEFT_HAVE_FLUSH
#define IBV_QP_EX_WITH_FLUSH 0
#endif

#ifndef WEFT_HAVE_ORDER_CAPS
#define IBV_QUERY_QP_DATA_IN_ORDER_WHOLE_MSG 1
#endif

#endif
