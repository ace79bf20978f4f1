/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Backports the newest kernel's interfaces. Kbuild force-includes this in each source. A verb
 * that a kernel lacks is left out by an #ifdef in device.c, which "make upstream" removes.
 */
#ifndef WEFT_COMPAT_H
#define WEFT_COMPAT_H

#include <linux/pci.h>
#include <linux/slab.h>
#include <rdma/ib_umem.h>
#include <rdma/ib_verbs.h>
#include <rdma/uverbs_ioctl.h>

#include "probes.h"

/* Some stable kernels have these with a GFP argument that cannot be left out. */
#undef kzalloc_obj
#undef kvzalloc_objs
#define weft_compat_gfp(nothing, gfp, ...) gfp
#define kzalloc_obj(object, ...) \
	kzalloc(sizeof(object), weft_compat_gfp(, ##__VA_ARGS__, GFP_KERNEL))
#define kvzalloc_objs(object, count, ...) \
	kvcalloc(count, sizeof(object), weft_compat_gfp(, ##__VA_ARGS__, GFP_KERNEL))

#ifndef WEFT_HAVE_UMEM_GET_VA
#define ib_umem_get_va ib_umem_get
#endif

struct ib_dmah;

#ifndef guard
static inline struct mutex *weft_compat_lock(struct mutex *lock)
{
	mutex_lock(lock);
	return lock;
}

static inline void weft_compat_unlock(struct mutex **lock)
{
	mutex_unlock(*lock);
}

#define guard(kind) struct kind *__UNIQUE_ID(guard) __maybe_unused \
	__attribute__((__cleanup__(weft_compat_unlock))) = weft_compat_lock
#endif

#ifndef WEFT_HAVE_ATOMIC_WRITE
/* The core neither passes these on, nor tells user space of the capabilities. */
#define IB_WR_ATOMIC_WRITE	IB_WR_RESERVED10
#define IB_WC_ATOMIC_WRITE	9
#define IB_ACCESS_FLUSH_GLOBAL	BIT(8)
#define IB_DEVICE_ATOMIC_WRITE	0
#define IB_DEVICE_FLUSH_GLOBAL	0
#endif

#ifndef WEFT_HAVE_ETHTOOL_PUTS
#define ethtool_puts(data, text) ethtool_sprintf(data, "%s", text)
#endif

#ifndef WEFT_HAVE_PCIM_IOMAP_REGION
static inline void __iomem *pcim_iomap_region(struct pci_dev *pdev, int bar, const char *name)
{
	int err = pcim_iomap_regions(pdev, BIT(bar), name);

	return err ? IOMEM_ERR_PTR(err) : pcim_iomap_table(pdev)[bar];
}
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
