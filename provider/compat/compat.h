/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The provider is written for rdma-core 56. This adapts its calls to later versions. */
#ifndef WEFT_COMPAT_H
#define WEFT_COMPAT_H

#include <infiniband/driver.h>

/* Each of these gained an argument that weft has no use for. */
#if IBVERBS_PABI_VERSION >= 57
#define ibv_cmd_get_context(context, cmd, cmd_size, ...) \
	ibv_cmd_get_context(context, cmd, cmd_size, NULL, __VA_ARGS__)
#endif

#if IBVERBS_PABI_VERSION >= 59
#define ibv_cmd_create_cq_ex(context, attr, ...) \
	ibv_cmd_create_cq_ex(context, attr, NULL, __VA_ARGS__)
#endif

#if IBVERBS_PABI_VERSION >= 64
#define ibv_cmd_create_qp_ex2(...) ibv_cmd_create_qp_ex2(__VA_ARGS__, NULL)
#endif

#endif
