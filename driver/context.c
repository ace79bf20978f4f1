// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Isolation between users: contexts with their doorbell pages, PDs and XRC domains. */
#include "weft.h"

u32 weft_context_number(struct ib_udata *udata)
{
	if (!udata)
		return WEFT_KERNEL_CONTEXT;
	return rdma_udata_to_drv_context(udata, struct weft_ucontext, ibucontext)->number;
}

/*
 * A process must not get another's doorbells in its page. So where a page is larger
 * than the device's stride, only the first context of each page is used.
 */
static u32 weft_contexts_in_a_page(struct weft_dev *dev)
{
	return DIV_ROUND_UP(PAGE_SIZE, le32_to_cpu(dev->info.doorbell_stride));
}

static int weft_take_context(struct weft_dev *dev)
{
	u32 step = weft_contexts_in_a_page(dev);
	int page = ida_alloc_range(&dev->contexts, WEFT_KERNEL_CONTEXT + 1,
				   le32_to_cpu(dev->info.max_contexts) / step - 1, GFP_KERNEL);

	return page < 0 ? -ENOMEM : page * (int)step;
}

static void weft_return_context(struct weft_dev *dev, u32 number)
{
	ida_free(&dev->contexts, number / weft_contexts_in_a_page(dev));
}

/* Lets the user map the context's page of @bar. */
static struct rdma_user_mmap_entry *weft_offer_page(struct weft_ucontext *context, int bar,
						    enum weft_mmap_page page)
{
	struct weft_dev *dev = to_weft_dev(context->ibucontext.device);
	struct weft_mmap_entry *entry;

	entry = kzalloc_obj(*entry);
	if (!entry)
		return NULL;

	entry->address = pci_resource_start(dev->pdev, bar) +
			 context->number * le32_to_cpu(dev->info.doorbell_stride);
	if (rdma_user_mmap_entry_insert_exact(&context->ibucontext, &entry->rdma, PAGE_SIZE,
					      page)) {
		kfree(entry);
		return NULL;
	}
	return &entry->rdma;
}

int weft_alloc_ucontext(struct ib_ucontext *ibucontext, struct ib_udata *udata)
{
	struct weft_ucontext *context = to_weft_ucontext(ibucontext);
	struct weft_dev *dev = to_weft_dev(ibucontext->device);
	int number, err;

	err = ib_no_udata_io(udata);
	if (err)
		return err;

	number = weft_take_context(dev);
	if (number < 0)
		return number;
	context->number = number;

	err = weft_cmd(dev, WEFT_CMD_CREATE_CONTEXT, number, NULL, 0);
	if (err) {
		weft_return_context(dev, number);
		return err;
	}

	context->doorbell_entry = weft_offer_page(context, WEFT_BAR_DOORBELLS,
						  WEFT_MMAP_DOORBELL_PAGE);
	context->wake_entry = weft_offer_page(context, WEFT_BAR_WAKE, WEFT_MMAP_WAKE_PAGE);
	if (!context->doorbell_entry || !context->wake_entry) {
		weft_dealloc_ucontext(ibucontext);
		return -ENOMEM;
	}
	return 0;
}

/* Needed for importing a context. The RDMA core supplies all that the importer needs. */
int weft_query_ucontext(struct ib_ucontext *ibucontext, struct uverbs_attr_bundle *attrs)
{
	return 0;
}

void weft_dealloc_ucontext(struct ib_ucontext *ibucontext)
{
	struct weft_ucontext *context = to_weft_ucontext(ibucontext);
	struct weft_dev *dev = to_weft_dev(ibucontext->device);

	rdma_user_mmap_entry_remove(context->wake_entry);
	rdma_user_mmap_entry_remove(context->doorbell_entry);
	weft_cmd_destroy(dev, WEFT_CMD_DESTROY_CONTEXT, context->number);
	weft_return_context(dev, context->number);
}

/* The core unmaps the doorbells. With this verb set, removal does not wait for users. */
void weft_disassociate_ucontext(struct ib_ucontext *ibucontext)
{
}

int weft_mmap(struct ib_ucontext *ibucontext, struct vm_area_struct *vma)
{
	struct rdma_user_mmap_entry *entry;
	phys_addr_t address;
	int err;

	entry = rdma_user_mmap_entry_get(ibucontext, vma);
	if (!entry)
		return -EINVAL;

	address = container_of(entry, struct weft_mmap_entry, rdma)->address;
	err = rdma_user_mmap_io(ibucontext, vma, PHYS_PFN(address), entry->npages << PAGE_SHIFT,
				pgprot_noncached(vma->vm_page_prot), entry);
	rdma_user_mmap_entry_put(entry);
	return err;
}

void weft_mmap_free(struct rdma_user_mmap_entry *entry)
{
	struct weft_mmap_entry *own = container_of(entry, struct weft_mmap_entry, rdma);

	if (own->is_memory)
		weft_memory_release(to_weft_dev(entry->ucontext->device), own);
	kfree(own);
}

/* The device only compares PD and XRCD numbers, so allocating one needs no command. */
static int weft_alloc_domain(struct ib_device *ibdev, struct ib_udata *udata, u32 *number)
{
	int result = ib_no_udata_io(udata);

	if (result)
		return result;

	result = ida_alloc_range(&to_weft_dev(ibdev)->domains, 1, WEFT_MAX_DOMAINS, GFP_KERNEL);
	if (result < 0)
		return -ENOMEM;
	*number = result;
	return 0;
}

static int weft_free_domain(struct ib_device *ibdev, struct ib_udata *udata, u32 number)
{
	int err = ib_no_udata_io(udata);

	if (!err)
		ida_free(&to_weft_dev(ibdev)->domains, number);
	return err;
}

int weft_alloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	return weft_alloc_domain(ibpd->device, udata, &to_weft_pd(ibpd)->number);
}

int weft_dealloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	return weft_free_domain(ibpd->device, udata, to_weft_pd(ibpd)->number);
}

int weft_alloc_xrcd(struct ib_xrcd *ibxrcd, struct ib_udata *udata)
{
	return weft_alloc_domain(ibxrcd->device, udata, &to_weft_xrcd(ibxrcd)->number);
}

int weft_dealloc_xrcd(struct ib_xrcd *ibxrcd, struct ib_udata *udata)
{
	return weft_free_domain(ibxrcd->device, udata, to_weft_xrcd(ibxrcd)->number);
}
