// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Page faults. Each QP has at most one outstanding, and its own work item to
 * handle it, so a slow fault delays no other QP.
 */
#include "trace.h"
#include "weft.h"

/* The sum of every MR's @cost, on all devices. */
static atomic_long_t weft_paged_cost;

/*
 * RLIMIT_MEMLOCK bounds the tables of pinned MRs, but nothing bounds those of paged ones.
 * So together they get a sixteenth of RAM. Uncharge the MR even if this fails.
 */
int weft_paged_mr_charge(struct weft_mr *mr, unsigned long pages)
{
	mr->cost = pages;
	if (atomic_long_add_return(pages, &weft_paged_cost) > totalram_pages() / 16)
		return -ENOMEM;
	return 0;
}

void weft_paged_mr_uncharge(struct weft_mr *mr)
{
	atomic_long_sub(mr->cost, &weft_paged_cost);
}

/* Looks up an ODP or dma-buf MR by key. The caller must weft_object_put() its @object. */
struct weft_mr *weft_paged_mr_get(struct weft_dev *dev, u32 key)
{
	struct weft_object *object = weft_object_get(&dev->keys, key >> WEFT_KEY_SHIFT);
	struct weft_mr *mr;

	if (!object)
		return NULL;

	mr = container_of(object, struct weft_mr, object);
	if (mr->ibmr.lkey == key)
		return mr;
	weft_object_put(object);
	return NULL;
}

/*
 * On return the device no longer uses any page table entry cleared before the call. If
 * the command fails, the device has been stopped and uses no entries at all.
 */
void weft_invalidate_pages(struct weft_dev *dev)
{
	weft_cmd(dev, WEFT_CMD_INVALIDATE_PAGES, 0, NULL, 0);
}

static int weft_handle_fault(struct weft_dev *dev, const struct weft_page_fault *fault)
{
	struct weft_mr *mr = weft_paged_mr_get(dev, le32_to_cpu(fault->key));
	int err;

	if (!mr)
		return -ENOENT;

	err = mr->pager->fault(mr, le64_to_cpu(fault->offset), le64_to_cpu(fault->length),
			       le32_to_cpu(fault->flags) & WEFT_FAULT_WRITE);
	weft_object_put(&mr->object);
	return err;
}

void weft_fault_work(struct work_struct *work)
{
	struct weft_qp *qp = container_of(work, struct weft_qp, fault_work);
	struct weft_dev *dev = to_weft_dev(qp->ibqp.device);
	struct weft_page_fault fault = {};
	int err;

	if (weft_cmd(dev, WEFT_CMD_QUERY_FAULT, qp->object.number, &fault, sizeof(fault)))
		return;

	/* -EBUSY means a race with invalidations, not a failure: the device faults again. */
	err = weft_handle_fault(dev, &fault);
	trace_weft_page_fault(dev, qp->object.number, &fault, err);
	if (err && err != -EBUSY)
		fault.flags |= cpu_to_le32(WEFT_FAULT_FAILED);
	weft_cmd(dev, WEFT_CMD_RESOLVE_FAULT, qp->object.number, &fault, sizeof(fault));
}
