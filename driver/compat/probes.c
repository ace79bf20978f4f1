// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A PROBE, which must stay on one line, compiles cleanly only on a kernel that has that thing. */
#include <linux/dma-buf.h>
#include <linux/ethtool.h>
#include <linux/pci.h>
#include <rdma/ib_umem.h>
#include <rdma/ib_umem_odp.h>
#include <rdma/ib_verbs.h>
#include <rdma/uverbs_ioctl.h>

extern const struct ib_device_ops *ops;
extern struct uverbs_attr_bundle *attrs;

#define PROBE(name, expression) extern char weft_probe_##name[sizeof(((void)(expression), 1))]

PROBE(ATOMIC_WRITE, IB_WR_ATOMIC_WRITE + IB_ACCESS_FLUSH_GLOBAL);
PROBE(COUNTER_INIT, ops->counter_init);
PROBE(COUNTER_PORT, ops->counter_unbind_qp(NULL, 1));
PROBE(CREATE_CQ_ATTRS, ops->create_cq(NULL, NULL, attrs));
PROBE(DMABUF_ATTRS, ops->reg_user_mr_dmabuf(NULL, 0, 0, 0, 0, 0, attrs));
PROBE(DMAH, ops->alloc_dmah);
PROBE(ETHTOOL_PUTS, ethtool_puts);
PROBE(HMM_DMA, offsetof(struct ib_umem_odp, map));
PROBE(INVALIDATE_MAPPINGS, offsetof(struct dma_buf_attach_ops, invalidate_mappings));
PROBE(PCIM_IOMAP_REGION, pcim_iomap_region);
PROBE(PRE_DESTROY_CQ, ops->pre_destroy_cq);
PROBE(REPORT_PORT_EVENT, ops->report_port_event);
PROBE(RESIZE_USER_CQ, ops->resize_user_cq);
PROBE(ROBUST_UDATA, ops->uverbs_robust_udata);
PROBE(UDATA_HELPERS, ib_no_udata_io(NULL));
PROBE(UMEM_GET_VA, ib_umem_get_va(NULL, 0, 0, 0));
