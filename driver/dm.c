// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Device memory (ibv_alloc_dm()). It is allocated in whole pages and mapped from a BAR. */
#include <linux/bitmap.h>
#include <linux/io.h>

#include "weft.h"

#define UVERBS_MODULE_NAME weft
#include <rdma/uverbs_named_ioctl.h>

static unsigned long weft_memory_pages(struct weft_dev *dev)
{
	return le32_to_cpu(dev->info.memory_size) >> PAGE_SHIFT;
}

static phys_addr_t weft_memory_base(struct weft_dev *dev)
{
	return pci_resource_start(dev->pdev, WEFT_BAR_DOORBELLS) +
	       le32_to_cpu(dev->info.memory_start);
}

int weft_memory_init(struct weft_dev *dev)
{
	mutex_init(&dev->memory_lock);
	dev->memory_map = bitmap_zalloc(weft_memory_pages(dev), GFP_KERNEL);
	return dev->memory_map ? 0 : -ENOMEM;
}

void weft_memory_cleanup(struct weft_dev *dev)
{
	bitmap_free(dev->memory_map);
}

static long weft_take_pages(struct weft_dev *dev, unsigned int count, unsigned long align_mask)
{
	unsigned long first;

	guard(mutex)(&dev->memory_lock);
	first = bitmap_find_next_zero_area(dev->memory_map, weft_memory_pages(dev), 0, count,
					   align_mask);
	if (first + count > weft_memory_pages(dev))
		return -ENOMEM;
	bitmap_set(dev->memory_map, first, count);
	return first;
}

static void weft_return_pages(struct weft_dev *dev, unsigned long first, unsigned int count)
{
	guard(mutex)(&dev->memory_lock);
	bitmap_clear(dev->memory_map, first, count);
}

/* Frees the pages. Called when no process can have them mapped any more. */
void weft_memory_release(struct weft_dev *dev, struct weft_mmap_entry *entry)
{
	weft_return_pages(dev, PHYS_PFN(entry->address - weft_memory_base(dev)),
			  entry->rdma.npages);
}

static int weft_offer_memory(struct weft_dev *dev, struct ib_ucontext *context,
			     struct weft_mmap_entry *entry, const struct ib_dm_alloc_attr *attr)
{
	unsigned int count = PFN_UP(attr->length);
	long first = weft_take_pages(dev, count, (BIT(attr->alignment) - 1) >> PAGE_SHIFT);
	int err;

	if (first < 0)
		return first;

	/* Clear the previous user's data. */
	memset_io((void __iomem *)dev->doorbells + le32_to_cpu(dev->info.memory_start) +
		  (first << PAGE_SHIFT), 0, count << PAGE_SHIFT);
	entry->address = weft_memory_base(dev) + PFN_PHYS(first);
	entry->is_memory = true;
	err = rdma_user_mmap_entry_insert(context, &entry->rdma, count << PAGE_SHIFT);
	if (err)
		weft_return_pages(dev, first, count);
	return err;
}

struct ib_dm *weft_alloc_dm(struct ib_device *ibdev, struct ib_ucontext *context,
			    struct ib_dm_alloc_attr *attr, struct uverbs_attr_bundle *attrs)
{
	struct weft_dev *dev = to_weft_dev(ibdev);
	u32 size = le32_to_cpu(dev->info.memory_size);
	struct weft_dm *dm;
	int err;

	if (!attr->length || attr->length > size || attr->alignment > ilog2(size))
		return ERR_PTR(-EINVAL);

	dm = kzalloc_obj(*dm);
	if (!dm)
		return ERR_PTR(-ENOMEM);

	dm->entry = kzalloc_obj(*dm->entry);
	err = dm->entry ? weft_offer_memory(dev, context, dm->entry, attr) : -ENOMEM;
	if (err) {
		kfree(dm->entry);
		kfree(dm);
		return ERR_PTR(err);
	}
	return &dm->ibdm;
}

int weft_dealloc_dm(struct ib_dm *ibdm, struct uverbs_attr_bundle *attrs)
{
	struct weft_dm *dm = to_weft_dm(ibdm);

	rdma_user_mmap_entry_remove(&dm->entry->rdma);
	kfree(dm);
	return 0;
}

/* The core has checked the range, and that the region is zero-based. */
struct ib_mr *weft_reg_dm_mr(struct ib_pd *ibpd, struct ib_dm *ibdm, struct ib_dm_mr_attr *attr,
			     struct uverbs_attr_bundle *attrs)
{
	u64 start = to_weft_dm(ibdm)->entry->address - weft_memory_base(to_weft_dev(ibpd->device)) +
		    attr->offset;
	struct weft_create_key cmd = {
		.type = WEFT_KEY_OWN,
		.pages.root = cpu_to_le64(ALIGN_DOWN(start, WEFT_PAGE_SIZE)),
		.pages.offset = cpu_to_le32(start % WEFT_PAGE_SIZE),
		.pages.page_shift = WEFT_MIN_PAGE_SHIFT,
		.length = cpu_to_le64(attr->length),
	};
	int err = weft_check_access(attr->access_flags);
	struct weft_mr *mr;

	if (err)
		return ERR_PTR(err);

	mr = kzalloc_obj(*mr);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->access = attr->access_flags;
	return weft_mr_finish(ibpd, mr, &cmd);
}

static int UVERBS_HANDLER(WEFT_METHOD_DM_QUERY)(struct uverbs_attr_bundle *attrs)
{
	struct ib_dm *ibdm = uverbs_attr_get_obj(attrs, WEFT_ATTR_QUERY_DM_HANDLE);
	struct weft_query_dm_resp resp = {
		.mmap_offset = rdma_user_mmap_get_offset(&to_weft_dm(ibdm)->entry->rdma),
		.length = ibdm->length,
	};

	return uverbs_copy_to_struct_or_zero(attrs, WEFT_ATTR_QUERY_DM_RESP, &resp, sizeof(resp));
}

DECLARE_UVERBS_NAMED_METHOD(WEFT_METHOD_DM_QUERY,
			    UVERBS_ATTR_IDR(WEFT_ATTR_QUERY_DM_HANDLE, UVERBS_OBJECT_DM,
					    UVERBS_ACCESS_READ, UA_MANDATORY),
			    UVERBS_ATTR_PTR_OUT(WEFT_ATTR_QUERY_DM_RESP,
						UVERBS_ATTR_STRUCT(struct weft_query_dm_resp,
								   length),
						UA_MANDATORY));

ADD_UVERBS_METHODS(weft_dm_methods, UVERBS_OBJECT_DM, &UVERBS_METHOD(WEFT_METHOD_DM_QUERY));

const struct uapi_definition weft_dm_uapi[] = {
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_DM, &weft_dm_methods),
	{}
};
