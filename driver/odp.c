// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * On-demand paging. An MR is divided into chunks of 2 MiB, the address range of
 * one leaf page table. A chunk exists only while it has mapped pages, so an
 * MR's cost follows the part in use. An implicit MR is just a very large one.
 *
 * Lock order: a region's @lock or a chunk's @fault_lock, then the mm's locks,
 * the chunk's umem_mutex, and the command queue's.
 */
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>

#include "odp_page.h"
#include "weft.h"

#define WEFT_CHUNK_SHIFT	(WEFT_MIN_PAGE_SHIFT + WEFT_TABLE_SHIFT)
#define WEFT_CHUNK_SIZE		BIT(WEFT_CHUNK_SHIFT)
#define WEFT_ODP_LIMIT		BIT_ULL(WEFT_MIN_PAGE_SHIFT + \
					WEFT_MAX_PAGED_LEVELS * WEFT_TABLE_SHIFT)
/* The most that one page fault maps. */
#define WEFT_FAULT_WINDOW	SZ_4M
/* Past this many queued prefetches, more run synchronously, so faults always find a worker. */
#define WEFT_MAX_PREFETCHES	32
/*
 * Each chunk takes three pages that no one is charged for. Once there is a chunk
 * for every 32 pages of RAM, a new chunk replaces the oldest, whichever MR has that.
 */
#define WEFT_PAGES_FOR_A_CHUNK	32
/* What an MR takes with no chunk: its top table, and the structs. */
#define WEFT_ODP_MR_PAGES	2

struct weft_odp_mr {
	struct weft_mr mr;
	struct weft_dev *dev;
	struct ib_pd *pd;
	struct ib_umem_odp *owner;
	struct mm_struct *mm;	/* @owner points to it but holds no reference */
	u64 start;
	u64 end;
	u64 iova;
	u64 base;	/* the virtual address at offset 0 of the page tables */
	struct delayed_work reap_work;
	/* Protects the rest, and each chunk's @users. */
	struct mutex lock;
	struct xarray chunks;
	struct weft_page_tree tree;
};

/* Its umem's mutex protects @present and the entries of @leaf. */
struct weft_chunk {
	struct list_head link;	/* in weft_chunks */
	struct weft_odp_mr *odp;
	struct ib_umem_odp *umem;
	struct weft_tree_node *leaf;
	unsigned int present;
	unsigned int users;
	/* Serialises faults, which fill the umem's PFN list before taking umem_mutex. */
	struct mutex fault_lock;
};

struct weft_prefetch {
	struct work_struct work;
	struct weft_odp_mr *odp;
	u64 start;
	u64 end;
	enum ib_uverbs_advise_mr_advice advice;
};

/* The chunks of all MRs on all devices, with the oldest first. */
static LIST_HEAD(weft_chunks);
static unsigned long weft_num_chunks;
static DEFINE_SPINLOCK(weft_chunk_lock);

#define to_weft_odp_mr(p) container_of(p, struct weft_odp_mr, mr)

static __le64 *weft_chunk_entry(struct weft_chunk *chunk, u64 address)
{
	return (__le64 *)chunk->leaf->page.cpu + address % WEFT_CHUNK_SIZE / WEFT_PAGE_SIZE;
}

static void weft_chunk_clear(struct weft_chunk *chunk, u64 start, u64 end)
{
	struct weft_odp_mr *odp = chunk->odp;
	unsigned int before = chunk->present;
	__le64 *entry;

	for (; start < end; start += WEFT_PAGE_SIZE) {
		entry = weft_chunk_entry(chunk, start);
		chunk->present -= !!*entry;
		weft_write_entry(entry, 0);
	}
	if (chunk->present == before)
		return;

	weft_invalidate_pages(odp->dev);
	if (!chunk->present)
		queue_delayed_work(odp->dev->fault_wq, &odp->reap_work, HZ);
}

static bool weft_odp_invalidate(struct mmu_interval_notifier *notifier,
				const struct mmu_notifier_range *range, unsigned long sequence)
{
	struct ib_umem_odp *umem = container_of(notifier, struct ib_umem_odp, notifier);
	unsigned long start = max(range->start, ib_umem_start(umem));
	unsigned long end = min(range->end, ib_umem_end(umem));

	if (!mmu_notifier_range_blockable(range))
		return false;

	guard(mutex)(&umem->umem_mutex);
	mmu_interval_set_seq(notifier, sequence);
	if (umem->private) {
		weft_chunk_clear(umem->private, start, end);
		ib_umem_odp_unmap_dma_pages(umem, start, end);
	}
	return true;
}

static const struct mmu_interval_notifier_ops weft_odp_notifier_ops = {
	.invalidate = weft_odp_invalidate,
};

static void weft_chunk_free(struct weft_odp_mr *odp, struct weft_chunk *chunk)
{
	if (!IS_ERR_OR_NULL(chunk->umem))
		ib_umem_odp_release(chunk->umem);
	weft_tree_put(odp->dev, &odp->tree, chunk->leaf);
	mutex_destroy(&chunk->fault_lock);
	kfree(chunk);
}

static void weft_chunk_remove(struct weft_odp_mr *odp, unsigned long index)
{
	struct weft_chunk *chunk = xa_erase(&odp->chunks, index);

	spin_lock(&weft_chunk_lock);
	list_del(&chunk->link);
	weft_num_chunks--;
	spin_unlock(&weft_chunk_lock);
	weft_chunk_free(odp, chunk);
}

/* If there are too many chunks, returns the oldest one's MR with a reference, and its index. */
static struct weft_odp_mr *weft_choose_victim(unsigned long *index)
{
	struct weft_odp_mr *odp = NULL;
	struct weft_chunk *chunk;

	spin_lock(&weft_chunk_lock);
	if (weft_num_chunks > totalram_pages() / WEFT_PAGES_FOR_A_CHUNK) {
		chunk = list_first_entry(&weft_chunks, struct weft_chunk, link);
		list_move_tail(&chunk->link, &weft_chunks);
		*index = chunk->leaf->index;
		if (refcount_inc_not_zero(&chunk->odp->mr.object.refs))
			odp = chunk->odp;
	}
	spin_unlock(&weft_chunk_lock);
	return odp;
}

/* It passes over a busy MR, so that a process cannot hold up another's page faults. */
static void weft_evict_chunk(void)
{
	struct weft_chunk *chunk;
	struct weft_odp_mr *odp;
	unsigned long index;

	odp = weft_choose_victim(&index);
	if (!odp)
		return;

	if (mutex_trylock(&odp->lock)) {
		chunk = xa_load(&odp->chunks, index);
		if (chunk && !chunk->users) {
			struct ib_umem_odp *umem = chunk->umem;

			mutex_lock(&umem->umem_mutex);
			weft_chunk_clear(chunk, ib_umem_start(umem), ib_umem_end(umem));
			mutex_unlock(&umem->umem_mutex);
			weft_chunk_remove(odp, index);
		}
		mutex_unlock(&odp->lock);
	}
	weft_object_put(&odp->mr.object);
}

static struct weft_chunk *weft_chunk_get(struct weft_odp_mr *odp, u64 address)
{
	unsigned long index = (address - odp->base) >> WEFT_CHUNK_SHIFT;
	struct weft_chunk *chunk;

	/* Twice, to make up for any that were passed over. */
	if (!xa_load(&odp->chunks, index)) {
		weft_evict_chunk();
		weft_evict_chunk();
	}

	guard(mutex)(&odp->lock);
	chunk = xa_load(&odp->chunks, index);
	if (chunk) {
		chunk->users++;
		return chunk;
	}

	chunk = kzalloc_obj(*chunk);
	if (!chunk)
		return NULL;
	chunk->odp = odp;
	mutex_init(&chunk->fault_lock);
	chunk->leaf = weft_tree_get_leaf(odp->dev, &odp->tree, index);
	chunk->umem = ib_umem_odp_alloc_child(odp->owner, ALIGN_DOWN(address, WEFT_CHUNK_SIZE),
					      WEFT_CHUNK_SIZE, &weft_odp_notifier_ops);
	if (!chunk->leaf || IS_ERR(chunk->umem) ||
	    xa_insert(&odp->chunks, index, chunk, GFP_KERNEL)) {
		weft_chunk_free(odp, chunk);
		return NULL;
	}
	mutex_lock(&chunk->umem->umem_mutex);
	chunk->umem->private = chunk;
	mutex_unlock(&chunk->umem->umem_mutex);
	chunk->users = 1;

	spin_lock(&weft_chunk_lock);
	list_add_tail(&chunk->link, &weft_chunks);
	weft_num_chunks++;
	spin_unlock(&weft_chunk_lock);
	return chunk;
}

static void weft_chunk_put(struct weft_odp_mr *odp, struct weft_chunk *chunk)
{
	guard(mutex)(&odp->lock);
	if (!--chunk->users && !READ_ONCE(chunk->present))
		weft_chunk_remove(odp, chunk->leaf->index);
}

/* Only adds bits to page table entries. Clearing them is left to invalidation. */
static int weft_chunk_map(struct weft_chunk *chunk, u64 start, u64 end, bool write, bool fault)
{
	__le64 *entry;
	u64 page;
	int err;

	guard(mutex)(&chunk->fault_lock);
	err = ib_umem_odp_map_dma_and_lock(chunk->umem, start, end - start,
					   write ? HMM_PFN_WRITE : 0, fault);
	if (err < 0)
		return err;

	for (err = 0; start < end; start += WEFT_PAGE_SIZE) {
		page = weft_odp_page(chunk->umem, start % WEFT_CHUNK_SIZE >> PAGE_SHIFT);
		entry = weft_chunk_entry(chunk, start);
		if (page) {
			chunk->present += !*entry;
			page += offset_in_page(start);
			weft_write_entry(entry, le64_to_cpu(*entry) | page);
		} else if (fault) {
			err = -ENOMEM;
		}
	}
	mutex_unlock(&chunk->umem->umem_mutex);
	return err;
}

/* Maps [*@start, @end), both page-aligned, and advances *@start past what it mapped. */
static int weft_odp_map(struct weft_odp_mr *odp, u64 *start, u64 end, bool write, bool fault)
{
	struct weft_chunk *chunk;
	u64 next;
	int err;

	for (; *start < end; *start = next) {
		if (fatal_signal_pending(current) || READ_ONCE(odp->mr.dying))
			return -EINTR;

		next = min(ALIGN(*start + 1, WEFT_CHUNK_SIZE), end);
		chunk = weft_chunk_get(odp, *start);
		if (!chunk)
			return -ENOMEM;

		err = weft_chunk_map(chunk, *start, next, write, fault);
		weft_chunk_put(odp, chunk);
		if (err)
			return err;
		cond_resched();
	}
	return 0;
}

/* Also prefetches the following pages. They may have a hole, so a failure halves the range. */
static int weft_odp_fault(struct weft_mr *mr, u64 offset, u64 length, bool write)
{
	struct weft_odp_mr *odp = to_weft_odp_mr(mr);
	u64 address = odp->base + offset;
	u64 first = ALIGN_DOWN(address, PAGE_SIZE), start = first, end;
	int err;

	if (address < odp->start || address >= odp->end)
		return -EFAULT;

	end = address + clamp_t(u64, length, 1, min_t(u64, WEFT_FAULT_WINDOW, odp->end - address));
	end = ALIGN(end, PAGE_SIZE);
	do {
		err = weft_odp_map(odp, &start, end, write, true);
		end = first + ALIGN_DOWN((end - first) / 2, PAGE_SIZE);
	} while (start == first && end > first);
	return start == first ? err : 0;
}

static void weft_odp_reap(struct weft_odp_mr *odp, bool all)
{
	struct weft_chunk *chunk;
	unsigned long index;

	guard(mutex)(&odp->lock);
	xa_for_each(&odp->chunks, index, chunk) {
		if (all || (!chunk->users && !READ_ONCE(chunk->present)))
			weft_chunk_remove(odp, index);
		cond_resched();
	}
}

static void weft_odp_reap_work(struct work_struct *work)
{
	weft_odp_reap(container_of(work, struct weft_odp_mr, reap_work.work), false);
}

static void weft_odp_free(struct weft_mr *mr)
{
	struct weft_odp_mr *odp = to_weft_odp_mr(mr);

	weft_odp_reap(odp, true);
	cancel_delayed_work_sync(&odp->reap_work);
	weft_tree_cleanup(odp->dev, &odp->tree);
	if (!IS_ERR(odp->owner))
		ib_umem_odp_release(odp->owner);
	mmdrop(odp->mm);
	mutex_destroy(&odp->lock);
}

static const struct weft_pager weft_odp_pager = {
	.fault = weft_odp_fault,
	.free = weft_odp_free,
};

struct ib_mr *weft_reg_odp_mr(struct ib_pd *ibpd, u64 start, u64 length, u64 iova, int access)
{
	struct weft_create_key cmd = { .type = WEFT_KEY_PAGED };
	const u64 limit = min_t(u64, WEFT_ODP_LIMIT, ULONG_MAX - WEFT_CHUNK_SIZE);
	struct weft_dev *dev = to_weft_dev(ibpd->device);
	struct weft_odp_mr *odp;
	int err;

	access &= ~(IB_ACCESS_ON_DEMAND | IB_ACCESS_HUGETLB);
	if (!start && !iova && length == U64_MAX)
		length = limit;
	err = !length || start > limit || length > limit - start ? -EINVAL :
								   weft_check_access(access);
	if (err)
		return ERR_PTR(err);

	odp = kzalloc_obj(*odp);
	if (!odp)
		return ERR_PTR(-ENOMEM);
	odp->mr.access = access;
	odp->mr.pager = &weft_odp_pager;
	odp->dev = dev;
	odp->pd = ibpd;
	odp->start = start;
	odp->end = start + length;
	odp->iova = access & IB_ZERO_BASED ? 0 : iova;
	odp->base = ALIGN_DOWN(start, WEFT_CHUNK_SIZE);
	odp->mm = current->mm;
	mmgrab(odp->mm);
	INIT_DELAYED_WORK(&odp->reap_work, weft_odp_reap_work);
	mutex_init(&odp->lock);
	xa_init(&odp->chunks);

	odp->owner = ib_umem_odp_alloc_implicit(&dev->ibdev, access);
	err = weft_tree_init(dev, &odp->tree, odp->end - 1 - odp->base) ?:
	      weft_paged_mr_charge(&odp->mr, WEFT_ODP_MR_PAGES) ?:
	      PTR_ERR_OR_ZERO(odp->owner);
	if (err) {
		weft_mr_free(dev, &odp->mr);
		return ERR_PTR(err);
	}
	cmd.pages.root = cpu_to_le64(odp->tree.root->page.dma);
	cmd.pages.offset = cpu_to_le32(start - odp->base);
	cmd.pages.levels = odp->tree.levels;
	cmd.pages.page_shift = WEFT_MIN_PAGE_SHIFT;
	cmd.iova = cpu_to_le64(iova);
	cmd.length = cpu_to_le64(length);
	return weft_mr_finish(ibpd, &odp->mr, &cmd);
}

static int weft_prefetch_now(struct weft_prefetch *request)
{
	return weft_odp_map(request->odp, &request->start, request->end,
			    request->advice == IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_WRITE,
			    request->advice != IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT);
}

static void weft_prefetch_work(struct work_struct *work)
{
	struct weft_prefetch *request = container_of(work, struct weft_prefetch, work);

	weft_prefetch_now(request);
	atomic_dec(&request->odp->dev->prefetches);
	weft_object_put(&request->odp->mr.object);
	kfree(request);
}

/* Queues the prefetch. Returns false if the caller must run it synchronously instead. */
static bool weft_prefetch_later(const struct weft_prefetch *request)
{
	struct weft_odp_mr *odp = request->odp;
	struct weft_prefetch *copy;

	copy = kmemdup(request, sizeof(*request), GFP_KERNEL);
	if (!copy || !atomic_add_unless(&odp->dev->prefetches, 1, WEFT_MAX_PREFETCHES)) {
		kfree(copy);
		return false;
	}
	refcount_inc(&odp->mr.object.refs);
	INIT_WORK(&copy->work, weft_prefetch_work);
	queue_work(odp->dev->fault_wq, &copy->work);
	return true;
}

static int weft_prefetch(struct weft_mr *mr, struct ib_pd *ibpd, const struct ib_sge *sge,
			 enum ib_uverbs_advise_mr_advice advice, bool wait)
{
	struct weft_prefetch request = { .odp = to_weft_odp_mr(mr), .advice = advice };
	struct weft_odp_mr *odp = request.odp;
	u64 offset;

	if (mr->pager != &weft_odp_pager)
		return -EINVAL;
	if (odp->pd != ibpd || (advice == IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_WRITE &&
				!ib_access_writable(mr->access)))
		return -EPERM;

	offset = sge->addr - odp->iova;
	if (offset > odp->end - odp->start || sge->length > odp->end - odp->start - offset)
		return -EFAULT;

	request.start = ALIGN_DOWN(odp->start + offset, PAGE_SIZE);
	request.end = ALIGN(odp->start + offset + sge->length, PAGE_SIZE);
	return !wait && weft_prefetch_later(&request) ? 0 : weft_prefetch_now(&request);
}

int weft_advise_mr(struct ib_pd *ibpd, enum ib_uverbs_advise_mr_advice advice, u32 flags,
		   struct ib_sge *sges, u32 count, struct uverbs_attr_bundle *attrs)
{
	struct weft_mr *mr;
	int err = 0;

	if (advice > IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT)
		return -EOPNOTSUPP;

	for (; count && !err; count--, sges++) {
		mr = weft_paged_mr_get(to_weft_dev(ibpd->device), sges->lkey);
		if (!mr)
			return -ENOENT;
		err = weft_prefetch(mr, ibpd, sges, advice, flags & IB_UVERBS_ADVISE_MR_FLAG_FLUSH);
		weft_object_put(&mr->object);
	}
	return err;
}
