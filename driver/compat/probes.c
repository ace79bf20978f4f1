// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* With -DPROBE_x, this compiles only on a kernel that has x. */
#include <linux/dma-buf.h>
#include <rdma/ib_umem.h>
#include <rdma/ib_umem_odp.h>
#include <rdma/ib_verbs.h>
#include <rdma/uverbs_ioctl.h>

long weft_probe(const struct ib_device_ops *ops);

long weft_probe(const struct ib_device_ops *ops)
{
#if defined(PROBE_UMEM_GET_VA)
	return !ib_umem_get_va(NULL, 0, 0, 0);
#elif defined(PROBE_DMAH)
	return !ops->alloc_dmah;
#elif defined(PROBE_RESIZE_USER_CQ)
	return !ops->resize_user_cq;
#elif defined(PROBE_UDATA_HELPERS)
	return ib_no_udata_io(NULL);
#elif defined(PROBE_ROBUST_UDATA)
	return ops->uverbs_robust_udata;
#elif defined(PROBE_HMM_DMA)
	return offsetof(struct ib_umem_odp, map);
#elif defined(PROBE_INVALIDATE_MAPPINGS)
	return offsetof(struct dma_buf_attach_ops, invalidate_mappings);
#endif
}
