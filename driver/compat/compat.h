/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Backports the newest kernel's interfaces. Kbuild force-includes this in each source. */
#ifndef WEFT_COMPAT_H
#define WEFT_COMPAT_H

#include <linux/slab.h>
#include <rdma/ib_umem.h>
#include <rdma/ib_verbs.h>
#include <rdma/uverbs_ioctl.h>

#include "probes.h"

#ifndef kvzalloc_objs
#define kvzalloc_objs(object, count) kvcalloc(count, sizeof(object), GFP_KERNEL)
#endif

#ifndef kzalloc_obj
#define kzalloc_obj(object) kzalloc(sizeof(object), GFP_KERNEL)
#endif

#ifndef WEFT_HAVE_UMEM_GET_VA
#define ib_umem_get_va ib_umem_get
#endif

#ifndef WEFT_HAVE_DMAH
static void *const dmah __maybe_unused;
#define weft_reg_user_mr(pd, start, length, iova, access, handle, udata) \
	weft_reg_user_mr(pd, start, length, iova, access, udata)
#define weft_reg_dmabuf_mr(pd, offset, length, iova, fd, access, handle, attrs) \
	weft_reg_dmabuf_mr(pd, offset, length, iova, fd, access, attrs)
#endif

#ifndef WEFT_HAVE_INVALIDATE_MAPPINGS
#define invalidate_mappings move_notify
#endif

#ifndef WEFT_HAVE_HMM_DMA
/* Replaces odp_page.h. On these kernels the RDMA core has already DMA-mapped the pages. */
#define WEFT_ODP_PAGE_H
#include <linux/hmm.h>
#include <rdma/ib_umem_odp.h>
#include <weft/commands.h>

#define ib_umem_odp_map_dma_and_lock(umem, start, size, write, fault) \
	ib_umem_odp_map_dma_and_lock(umem, start, size, ODP_READ_ALLOWED_BIT | \
				     ((write) & HMM_PFN_WRITE ? ODP_WRITE_ALLOWED_BIT : 0), fault)

static inline u64 weft_odp_page(struct ib_umem_odp *umem, unsigned long index)
{
	static_assert(!(ODP_READ_ALLOWED_BIT ^ WEFT_PAGE_PRESENT));
	static_assert(!(ODP_WRITE_ALLOWED_BIT ^ WEFT_PAGE_WRITABLE));
	/* A read fault clears the write bit, which unmapping needs to dirty the page. */
	if (umem->dma_list[index] && umem->umem.writable && umem->pfn_list[index] & HMM_PFN_WRITE)
		umem->dma_list[index] |= ODP_WRITE_ALLOWED_BIT;
	return umem->dma_list[index];
}
#endif

#ifndef WEFT_HAVE_RESIZE_USER_CQ
#define resize_user_cq resize_cq
#define weft_resize_cq(cq, count, udata) weft_resize_cq(cq, int cqe, udata)
#endif

#ifndef WEFT_HAVE_ROBUST_UDATA
/* Set another flag instead. It has no effect while the driver has no driver ID. */
#define uverbs_robust_udata uverbs_no_driver_id_binding
#endif

#ifndef WEFT_HAVE_UDATA_HELPERS
static inline int weft_compat_udata_in(struct ib_udata *udata, void *req, size_t size, size_t least)
{
	int err;

	if (udata->inlen < least)
		return -EINVAL;
	err = copy_struct_from_user(req, size, udata->inbuf, udata->inlen);
	return err == -E2BIG ? -EOPNOTSUPP : err;
}

static inline int weft_compat_udata_out(struct ib_udata *udata, const void *resp, size_t size)
{
	size = min(size, udata->outlen);
	if (clear_user(udata->outbuf + size, udata->outlen - size))
		return -EFAULT;
	return ib_copy_to_udata(udata, (void *)resp, size);
}

static inline int weft_compat_in_empty(struct ib_udata *udata)
{
	if (udata && udata->inlen && !ib_is_udata_cleared(udata, 0, udata->inlen))
		return -EOPNOTSUPP;
	return 0;
}

static inline int weft_compat_out_empty(struct ib_udata *udata)
{
	return udata && clear_user(udata->outbuf, udata->outlen) ? -EFAULT : 0;
}

#undef ib_copy_validate_udata_in
#undef ib_respond_udata
#define ib_copy_validate_udata_in(udata, req, last) \
	weft_compat_udata_in(udata, &(req), sizeof(req), offsetofend(typeof(req), last))
#define ib_respond_udata(udata, resp) weft_compat_udata_out(udata, &(resp), sizeof(resp))
#define ib_is_udata_in_empty weft_compat_in_empty
#define ib_respond_empty_udata weft_compat_out_empty
#define ib_no_udata_io(udata) (weft_compat_in_empty(udata) ?: weft_compat_out_empty(udata))
#endif

#endif
