// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* For driver/compat/probe. One private ABI, 34, spans many versions of rdma-core. */
#include <infiniband/driver.h>

#define PROBE(name, expression) extern char weft_probe_##name[sizeof(((void)(expression), 1))]

PROBE(DMABUF_ATTRS, ibv_cmd_reg_dmabuf_mr(NULL, 0, 0, 0, 0, 0, NULL, NULL));
PROBE(FLUSH, IBV_WR_FLUSH);
PROBE(ORDER_CAPS, IBV_QUERY_QP_DATA_IN_ORDER_WHOLE_MSG);
