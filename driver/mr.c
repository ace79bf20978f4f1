// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Memory regions and windows, which the device knows as keys. */
#include <linux/random.h>

#include "weft.h"

WEFT_ASSERT_SAME(WEFT_ACCESS_LOCAL_WRITE, IB_ACCESS_LOCAL_WRITE);
WEFT_ASSERT_SAME(WEFT_ACCESS_REMOTE_WRITE, IB_ACCESS_REMOTE_WRITE);
WEFT_ASSERT_SAME(WEFT_ACCESS_REMOTE_READ, IB_ACCESS_REMOTE_READ);
WEFT_ASSERT_SAME(WEFT_ACCESS_REMOTE_ATOMIC, IB_ACCESS_REMOTE_ATOMIC);
WEFT_ASSERT_SAME(WEFT_ACCESS_BIND, IB_ACCESS_MW_BIND);
WEFT_ASSERT_SAME(WEFT_ACCESS_ZERO_BASED, IB_ZERO_BASED);
WEFT_ASSERT_SAME(WEFT_ACCESS_FLUSH_GLOBAL, IB_ACCESS_FLUSH_GLOBAL);

/* Hints, which the device is free to ignore. */
#define WEFT_IGNORED_ACCESS	(IB_ACCESS_OPTIONAL | IB_ACCESS_HUGETLB)

int weft_create_null_key(struct weft_dev *dev)
{
	struct weft_create_key cmd = {
		.type = WEFT_KEY_NULL,
		.access = cpu_to_le32(WEFT_ACCESS_LOCAL_WRITE),
	};

	return weft_cmd(dev, WEFT_CMD_CREATE_KEY, WEFT_NULL_KEY, &cmd, sizeof(cmd));
}

static int weft_define_key(struct ib_pd *ibpd, u32 key, struct weft_create_key *cmd, int access)
{
	cmd->pd = cpu_to_le32(to_weft_pd(ibpd)->number);
	cmd->access = cpu_to_le32(access & WEFT_ACCESS_ALL);
	return weft_cmd(to_weft_dev(ibpd->device), WEFT_CMD_CREATE_KEY, key, cmd, sizeof(*cmd));
}

static int weft_create_key(struct ib_pd *ibpd, u32 *key, struct weft_create_key *cmd, int access)
{
	struct weft_objects *keys = &to_weft_dev(ibpd->device)->keys;
	u32 number;
	int err;

	if (xa_alloc_cyclic_irq(&keys->xa, &number, NULL, keys->limit, &keys->next, GFP_KERNEL) < 0)
		return -ENOMEM;

	*key = number << WEFT_KEY_SHIFT | get_random_u8();
	err = weft_define_key(ibpd, *key, cmd, access);
	if (err)
		xa_erase_irq(&keys->xa, number);
	return err;
}

/* Fails only for a region that has windows bound to it. */
static int weft_destroy_key(struct weft_dev *dev, u32 key)
{
	if (weft_cmd_destroy(dev, WEFT_CMD_DESTROY_KEY, key) == -EBUSY)
		return -EBUSY;
	xa_erase_irq(&dev->keys.xa, key >> WEFT_KEY_SHIFT);
	return 0;
}

static size_t weft_list_size(const struct weft_mr *mr)
{
	return 2 * mr->max_pages * sizeof(__le64);
}

static void weft_mr_unpin(struct weft_dev *dev, struct weft_mr *mr)
{
	weft_page_table_cleanup(dev, &mr->table);
	ib_umem_release(mr->umem);
}

void weft_mr_free(struct weft_dev *dev, struct weft_mr *mr)
{
	if (mr->pager)
		mr->pager->free(mr);
	weft_paged_mr_uncharge(mr);
	weft_mr_unpin(dev, mr);
	if (mr->list.cpu)
		dma_free_coherent(&dev->pdev->dev, weft_list_size(mr), mr->list.cpu, mr->list.dma);
	kfree(mr);
}

/* Creates the MR's key in the device. Frees @mr on failure. */
struct ib_mr *weft_mr_finish(struct ib_pd *ibpd, struct weft_mr *mr, struct weft_create_key *cmd)
{
	struct weft_dev *dev = to_weft_dev(ibpd->device);
	int err = weft_create_key(ibpd, &mr->ibmr.lkey, cmd, mr->access);

	if (err) {
		weft_mr_free(dev, mr);
		return ERR_PTR(err);
	}
	mr->ibmr.rkey = mr->ibmr.lkey;
	if (mr->pager)
		weft_object_publish(&dev->keys, &mr->object, mr->ibmr.lkey >> WEFT_KEY_SHIFT);
	return &mr->ibmr;
}

struct ib_mr *weft_get_dma_mr(struct ib_pd *ibpd, int access)
{
	struct weft_create_key cmd = { .type = WEFT_KEY_PHYSICAL };
	struct weft_mr *mr;

	mr = kzalloc_obj(*mr);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->access = access;
	return weft_mr_finish(ibpd, mr, &cmd);
}

int weft_check_access(int access)
{
	return access & ~(WEFT_ACCESS_ALL | WEFT_IGNORED_ACCESS) ? -EOPNOTSUPP : 0;
}

static int weft_mr_pin(struct weft_dev *dev, struct weft_mr *mr, u64 start, u64 length, u64 iova)
{
	int err;

	mr->umem = ib_umem_get_va(&dev->ibdev, start, length, mr->access);
	if (IS_ERR(mr->umem))
		return PTR_ERR(mr->umem);

	err = weft_page_table_from_umem(dev, &mr->table, mr->umem, dev->ibdev.attrs.page_size_cap,
					iova);
	if (err)
		ib_umem_release(mr->umem);
	return err;
}

static struct weft_create_key weft_describe_region(const struct weft_mr *mr)
{
	return (struct weft_create_key){
		.type = WEFT_KEY_REGION,
		.pages = mr->table.desc,
		.iova = cpu_to_le64(mr->umem->iova),
		.length = cpu_to_le64(mr->umem->length),
	};
}

struct ib_mr *weft_reg_user_mr(struct ib_pd *ibpd, u64 start, u64 length, u64 iova, int access,
			       struct ib_dmah *dmah, struct ib_udata *udata)
{
	struct weft_create_key cmd;
	struct weft_mr *mr;
	int err;

	err = dmah ? -EOPNOTSUPP : ib_no_udata_io(udata);
	if (err)
		return ERR_PTR(err);
	if (IS_ENABLED(CONFIG_INFINIBAND_ON_DEMAND_PAGING) && access & IB_ACCESS_ON_DEMAND)
		return weft_reg_odp_mr(ibpd, start, length, iova, access);
	err = weft_check_access(access);
	if (err)
		return ERR_PTR(err);

	mr = kzalloc_obj(*mr);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->access = access;

	err = weft_mr_pin(to_weft_dev(ibpd->device), mr, start, length, iova);
	if (err) {
		kfree(mr);
		return ERR_PTR(err);
	}
	cmd = weft_describe_region(mr);
	return weft_mr_finish(ibpd, mr, &cmd);
}

static bool weft_has_same_pages(struct ib_umem *umem, struct ib_umem *other)
{
	struct sg_table *table = &other->sgt_append.sgt;
	struct sg_page_iter page, others;

	__sg_page_iter_start(&others, table->sgl, table->orig_nents, 0);
	for_each_sgtable_page(&umem->sgt_append.sgt, &page, 0) {
		if (!__sg_page_iter_next(&others) ||
		    sg_page_iter_page(&page) != sg_page_iter_page(&others))
			return false;
	}
	return true;
}

/* Pins a region's pages again, for writing. Fails if its addresses have other pages by now. */
static int weft_mr_repin(struct weft_dev *dev, struct weft_mr *next, struct ib_umem *old)
{
	int err = weft_mr_pin(dev, next, old->address, old->length, old->iova);

	if (err || weft_has_same_pages(old, next->umem))
		return err;
	weft_mr_unpin(dev, next);
	return -EFAULT;
}

/* Only a pinned region can be changed. It keeps its key, which peers may already have. */
struct ib_mr *weft_rereg_user_mr(struct ib_mr *ibmr, int flags, u64 start, u64 length, u64 iova,
				 int access, struct ib_pd *ibpd, struct ib_udata *udata)
{
	struct weft_dev *dev = to_weft_dev(ibmr->device);
	struct weft_mr *mr = to_weft_mr(ibmr);
	struct weft_mr next = { .umem = mr->umem, .table = mr->table };
	struct weft_create_key cmd;
	int err;

	if (!mr->umem)
		return ERR_PTR(-EOPNOTSUPP);

	next.access = flags & IB_MR_REREG_ACCESS ? access : mr->access;
	err = weft_check_access(next.access) ?: ib_no_udata_io(udata);
	if (err)
		return ERR_PTR(err);

	if (flags & IB_MR_REREG_TRANS)
		err = weft_mr_pin(dev, &next, start, length, iova);
	else if (ib_access_writable(next.access) && !mr->umem->writable)
		err = weft_mr_repin(dev, &next, mr->umem);
	if (err)
		return ERR_PTR(err);

	cmd = weft_describe_region(&next);
	err = weft_cmd(dev, WEFT_CMD_DESTROY_KEY, ibmr->lkey, NULL, 0) ?:
	      weft_define_key(ibpd, ibmr->lkey, &cmd, next.access);
	if (!err) {
		mr->access = next.access;
		swap(mr->umem, next.umem);
		swap(mr->table, next.table);
	}
	if (next.umem != mr->umem)
		weft_mr_unpin(dev, &next);
	return err ? ERR_PTR(err) : NULL;
}

struct ib_mr *weft_alloc_mr(struct ib_pd *ibpd, enum ib_mr_type type, u32 max_pages)
{
	struct weft_create_key cmd = { .type = WEFT_KEY_FAST };
	struct weft_dev *dev = to_weft_dev(ibpd->device);
	struct weft_mr *mr;

	if (type != IB_MR_TYPE_MEM_REG)
		return ERR_PTR(-EOPNOTSUPP);
	if (!max_pages || max_pages > le16_to_cpu(dev->info.max_fast_pages))
		return ERR_PTR(-EINVAL);

	mr = kzalloc_obj(*mr);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->max_pages = max_pages;

	mr->list.cpu = dma_alloc_coherent(&dev->pdev->dev, weft_list_size(mr), &mr->list.dma,
					  GFP_KERNEL);
	if (!mr->list.cpu) {
		kfree(mr);
		return ERR_PTR(-ENOMEM);
	}
	cmd.pages.root = cpu_to_le64(mr->list.dma + weft_list_size(mr) / 2);
	cmd.max_pages = cpu_to_le16(max_pages);
	return weft_mr_finish(ibpd, mr, &cmd);
}

static int weft_add_page(struct ib_mr *ibmr, u64 address)
{
	struct weft_mr *mr = to_weft_mr(ibmr);
	__le64 *list = mr->list.cpu;

	if (mr->num_pages == mr->max_pages)
		return -ENOMEM;
	list[mr->num_pages++] = cpu_to_le64(address);
	return 0;
}

int weft_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int nents, unsigned int *offset)
{
	to_weft_mr(ibmr)->num_pages = 0;
	return ib_sg_to_pages(ibmr, sg, nents, offset, weft_add_page);
}

int weft_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	struct weft_dev *dev = to_weft_dev(ibmr->device);
	struct weft_mr *mr = to_weft_mr(ibmr);
	int err;

	err = ib_no_udata_io(udata) ?: weft_destroy_key(dev, ibmr->lkey);
	if (err)
		return err;

	WRITE_ONCE(mr->dying, true);
	if (mr->pager)
		weft_object_wait(&mr->object);
	weft_mr_free(dev, mr);
	return 0;
}

int weft_alloc_mw(struct ib_mw *ibmw, struct ib_udata *udata)
{
	struct weft_create_key cmd = {
		.type = ibmw->type == IB_MW_TYPE_1 ? WEFT_KEY_WINDOW_1 : WEFT_KEY_WINDOW_2,
	};

	return ib_no_udata_io(udata) ?: weft_create_key(ibmw->pd, &ibmw->rkey, &cmd, 0);
}

int weft_dealloc_mw(struct ib_mw *ibmw)
{
	return weft_destroy_key(to_weft_dev(ibmw->device), ibmw->rkey);
}
