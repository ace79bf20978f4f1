// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Regions on dma-bufs, such as an accelerator's memory. When the exporter moves
 * a buffer, the region loses all its pages, and the next fault maps them again.
 * If the buffer has been revoked instead, that fault fails.
 */
#include <linux/dma-buf.h>
#include <linux/dma-resv.h>
#include <rdma/iter.h>

#include "weft.h"

#define WEFT_ENTRIES_A_PAGE	(PAGE_SIZE / WEFT_PAGE_SIZE)

/* The buffer's reservation lock protects @mapped and the entries of the region's table. */
struct weft_dmabuf_mr {
	struct weft_mr mr;
	struct ib_umem_dmabuf *umem;
	bool mapped;
};

#define to_weft_dmabuf_mr(p) container_of(p, struct weft_dmabuf_mr, mr)

static unsigned long weft_dmabuf_entries(struct ib_umem_dmabuf *umem)
{
	return ib_umem_num_pages(&umem->umem) * WEFT_ENTRIES_A_PAGE;
}

static void weft_dmabuf_invalidate(struct dma_buf_attachment *attachment)
{
	struct ib_umem_dmabuf *umem = attachment->importer_priv;
	struct weft_dmabuf_mr *region = umem->private;
	unsigned long i;

	if (region && region->mapped) {
		for (i = 0; i < weft_dmabuf_entries(umem); i++)
			weft_page_table_set(&region->mr.table, i, 0);
		weft_invalidate_pages(to_weft_dev(umem->umem.ibdev));
		region->mapped = false;
	}
	ib_umem_dmabuf_unmap_pages(umem);
}

static const struct dma_buf_attach_ops weft_dmabuf_attach_ops = {
	.allow_peer2peer = true,
	.invalidate_mappings = weft_dmabuf_invalidate,
};

static int weft_dmabuf_map_locked(struct weft_dmabuf_mr *region)
{
	const u64 flags = WEFT_PAGE_PRESENT | WEFT_PAGE_WRITABLE;
	struct ib_umem *umem = &region->umem->umem;
	unsigned long i = 0, part;
	struct ib_block_iter iter;
	int err;

	region->umem->private = region;
	err = ib_umem_dmabuf_map_pages(region->umem);
	if (err)
		return err;
	if (!ib_umem_find_best_pgsz(umem, PAGE_SIZE, umem->iova))
		return -EINVAL;

	rdma_umem_for_each_dma_block(umem, &iter, PAGE_SIZE)
		for (part = 0; part < PAGE_SIZE; part += WEFT_PAGE_SIZE)
			weft_page_table_set(&region->mr.table, i++,
					    (rdma_block_iter_dma_address(&iter) + part) | flags);
	region->mapped = true;
	return 0;
}

static int weft_dmabuf_fault(struct weft_mr *mr, u64 offset, u64 length, bool write)
{
	struct weft_dmabuf_mr *region = to_weft_dmabuf_mr(mr);
	struct dma_resv *reservation = region->umem->attach->dmabuf->resv;
	int err;

	dma_resv_lock(reservation, NULL);
	err = region->mapped ? 0 : weft_dmabuf_map_locked(region);
	dma_resv_unlock(reservation);
	return err;
}

static void weft_dmabuf_free(struct weft_mr *mr)
{
	ib_umem_release(&to_weft_dmabuf_mr(mr)->umem->umem);
}

static const struct weft_pager weft_dmabuf_pager = {
	.fault = weft_dmabuf_fault,
	.free = weft_dmabuf_free,
};

struct ib_mr *weft_reg_dmabuf_mr(struct ib_pd *ibpd, u64 offset, u64 length, u64 iova, int fd,
				 int access, struct ib_dmah *dmah,
				 struct uverbs_attr_bundle *attrs)
{
	struct weft_create_key cmd = { .type = WEFT_KEY_PAGED };
	struct weft_dev *dev = to_weft_dev(ibpd->device);
	struct weft_dmabuf_mr *region;
	struct ib_umem_dmabuf *umem;
	unsigned long entries;
	int err;

	err = dmah ? -EOPNOTSUPP : weft_check_access(access);
	if (err)
		return ERR_PTR(err);

	umem = ib_umem_dmabuf_get(&dev->ibdev, offset, length, fd, access, &weft_dmabuf_attach_ops);
	if (IS_ERR(umem))
		return ERR_CAST(umem);

	region = kzalloc_obj(*region);
	if (!region) {
		ib_umem_release(&umem->umem);
		return ERR_PTR(-ENOMEM);
	}
	region->mr.access = access;
	region->mr.pager = &weft_dmabuf_pager;
	region->umem = umem;
	umem->umem.iova = iova;

	/* Even a one-page MR needs a table, so that invalidation has an entry to clear. */
	entries = max(weft_dmabuf_entries(umem), 2UL);
	err = weft_paged_mr_charge(&region->mr, entries / WEFT_TABLE_ENTRIES + 2) ?:
	      weft_page_table_init(dev, &region->mr.table, entries, WEFT_MIN_PAGE_SHIFT) ?:
	      weft_dmabuf_fault(&region->mr, 0, length, true);
	if (err) {
		weft_mr_free(dev, &region->mr);
		return ERR_PTR(err);
	}
	cmd.pages = region->mr.table.desc;
	cmd.pages.offset = cpu_to_le32(offset_in_page(offset));
	cmd.iova = cpu_to_le64(iova);
	cmd.length = cpu_to_le64(length);
	return weft_mr_finish(ibpd, &region->mr, &cmd);
}
