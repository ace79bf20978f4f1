/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The weft InfiniBand HCA driver: its objects, and what its files share.
 *
 * The transport and the management agents are in the device. The driver makes
 * objects with commands, and moves work through rings in host memory.
 *
 * Lock order: a CQ's @handler_lock, its @lock, then a shared receive queue's.
 * The locks of send queues and of the object tables nest inside anything.
 * Commands sleep.
 *
 * Page invalidation issues a command, and can run from memory reclaim. So
 * nothing may allocate memory under the command queue's lock.
 */
#ifndef WEFT_H
#define WEFT_H

#include <linux/completion.h>
#include <linux/idr.h>
#include <linux/mutex.h>
#include <linux/pci.h>
#include <linux/refcount.h>
#include <linux/xarray.h>
#include <rdma/ib_umem.h>
#include <rdma/ib_verbs.h>
#include <rdma/uverbs_ioctl.h>
#include <rdma/weft-abi.h>
#include <weft/commands.h>

/* No driver ID has been assigned yet. The provider matches the device by its PCI ID. */
#define WEFT_DRIVER_ID		RDMA_DRIVER_UNKNOWN

#define WEFT_MAX_DOMAINS	SZ_1M
#define WEFT_MAX_PORTS		(WEFT_FIRST_QPN / 2)
#define WEFT_HEALTH_PERIOD	(2 * HZ)
/* The key of null MRs. No other key has the number 0, and a key of zeros stays invalid. */
#define WEFT_NULL_KEY		0xff

#define WEFT_TABLE_ENTRIES	BIT(WEFT_TABLE_SHIFT)
#define WEFT_TABLE_SIZE		(WEFT_TABLE_ENTRIES * sizeof(__le64))
/* The device's page size for MRs that take page faults (ODP and dma-buf). */
#define WEFT_PAGE_SIZE		BIT(WEFT_MIN_PAGE_SHIFT)

struct weft_dma_page {
	void *cpu;
	dma_addr_t dma;
};

/**
 * struct weft_page_table - the tables through which the device finds some memory
 * @desc: the form in which commands pass the table to the device
 * @tables: the last level first and the root last; none for a single page
 * @count: the number of @tables
 */
struct weft_page_table {
	struct weft_pages desc;
	struct weft_dma_page *tables;
	unsigned long count;
};

/* One table of a struct weft_page_tree. */
struct weft_tree_node {
	struct weft_dma_page page;
	struct weft_tree_node *parent;
	unsigned long index;	/* among the tables of its level */
	unsigned int level;
	unsigned int users;
};

/* A sparse page table, whose nodes are allocated on demand. The caller serialises changes. */
struct weft_page_tree {
	struct xarray nodes;
	struct weft_tree_node *root;
	unsigned int levels;
};

/* A queue's memory. A user queue has @umem; a kernel queue has @pages and @record. */
struct weft_queue {
	struct weft_page_table table;
	struct ib_umem *umem;
	struct weft_dma_page *pages;
	struct weft_queue_record *record;
	u64 cookie;
	u8 log_depth;
	u8 log_stride;
};

/*
 * Something that events refer to by number. An event's handler holds a
 * reference, and removal waits for the handlers.
 */
struct weft_object {
	u32 number;
	refcount_t refs;
	struct completion unused;
};

/* Numbers are reused as late as possible, so that late packets and events find nothing. */
struct weft_objects {
	struct xarray xa;
	struct xa_limit limit;
	u32 next;
};

struct weft_eq {
	struct weft_dev *dev;
	struct weft_queue queue;
	u32 consumed;
	int irq;
};

struct weft_cmdq {
	/* One command at a time; protects the rest, though anyone may read @dead. */
	struct mutex lock;
	struct weft_dma_page page;
	u32 produced;
	bool dead;
};

/* The PCI function, which outlives its RDMA devices. Its device lock protects the last three. */
struct weft_function {
	struct pci_dev *pdev;
	void __iomem *regs;
	void __iomem *doorbells;
	void __iomem *wake;
	struct delayed_work recovery;	/* resets the function after a failure */
	struct weft_dev *dev;
	char name[IB_DEVICE_NAME_MAX];	/* of the last @dev, for the next one */
	bool paused;			/* for a suspend, a PCI error or a shutdown */
};

struct weft_dev {
	struct ib_device ibdev;
	struct weft_function *function;
	struct pci_dev *pdev;
	void __iomem *regs;
	struct weft_doorbell_page __iomem *doorbells;
	void __iomem *wake;
	struct weft_device_info info;
	struct weft_ethernet *ethernet[WEFT_MAX_PORTS];
	struct weft_cmdq cmdq;
	struct weft_eq *eqs;
	unsigned int num_eqs;
	struct delayed_work health_work;
	atomic_t failure_reported;
	struct work_struct flush_work;
	struct workqueue_struct *fault_wq;
	atomic_t prefetches;
	/* Protects @memory_map, the allocation bitmap of device memory: one bit per page. */
	struct mutex memory_lock;
	unsigned long *memory_map;

	struct ida contexts;
	struct ida domains;
	struct ida counter_sets;
	struct weft_objects keys;
	struct weft_objects cqs;
	struct weft_objects srqs;
	struct weft_objects qps;
};

struct weft_ucontext {
	struct ib_ucontext ibucontext;
	u32 number;
	struct rdma_user_mmap_entry *doorbell_entry;
	struct rdma_user_mmap_entry *wake_entry;
};

struct weft_mmap_entry {
	struct rdma_user_mmap_entry rdma;
	phys_addr_t address;
	bool is_memory;	/* device memory, whose pages are freed with this entry */
};

struct weft_dm {
	struct ib_dm ibdm;
	struct weft_mmap_entry *entry;
};

struct weft_pd {
	struct ib_pd ibpd;
	u32 number;
};

struct weft_xrcd {
	struct ib_xrcd ibxrcd;
	u32 number;
};

struct weft_ah {
	struct ib_ah ibah;
	struct weft_address address;
};

struct weft_mr;

/**
 * struct weft_pager - what supplies the pages of a region that has page faults
 * @fault: maps the page at @offset in the tables, and more of @length if it can
 * @free: releases all pages; called after the device has destroyed the MR's key
 */
struct weft_pager {
	int (*fault)(struct weft_mr *mr, u64 offset, u64 length, bool write);
	void (*free)(struct weft_mr *mr);
};

/*
 * A pinned MR has @umem and @table. A fast-registration MR has @list: @max_pages
 * entries that ib_map_mr_sg() fills, then as many for the device's copy. An MR with a
 * @pager is the first member of a larger struct, and faults find it through @object.
 */
struct weft_mr {
	struct ib_mr ibmr;
	int access;
	struct ib_umem *umem;
	struct weft_page_table table;
	struct weft_dma_page list;
	u32 max_pages;
	u32 num_pages;
	const struct weft_pager *pager;
	struct weft_object object;
	unsigned long cost;	/* the kernel's pages that an MR with a @pager always takes */
	bool dying;	/* being deregistered: holders of @object should stop */
};

struct weft_mw {
	struct ib_mw ibmw;
};

struct weft_cq {
	struct ib_cq ibcq;
	struct weft_object object;
	struct weft_queue queue;
	/* Protects @consumed, and the tails of the queues that complete here. */
	spinlock_t lock;
	u32 consumed;
	/* Protects @queue against two resizes at once. */
	struct mutex resize_lock;
	/* Held around the completion handler, which the software flush calls too. */
	spinlock_t handler_lock;
	u16 bell;
	u8 eq;
};

/* Entries from @tail to @head are posted, and not yet covered by a polled completion. */
struct weft_sq {
	struct weft_queue queue;
	/* Protects @head. */
	spinlock_t lock;
	u32 head;
	u32 tail;
	u64 *wr_ids;
	u32 max_sge;
	u32 max_inline;
};

/*
 * Receives from an SRQ complete in any order, so each gets a tag: the index of
 * the slot with its wr_id. Free tags form a ring: posting takes the one at
 * @head, and polling puts one back at @tail.
 */
struct weft_rq {
	struct weft_queue queue;
	/* Protects @head, and in a shared queue @tail. */
	spinlock_t lock;
	u32 head;
	u32 tail;
	struct weft_rq_slot {
		u64 wr_id;
		u16 free_tag;
	} *slots;
	u32 max_sge;
};

struct weft_srq {
	struct ib_srq ibsrq;
	struct weft_object object;
	struct weft_rq rq;
	/* Protects @rq against two resizes at once. */
	struct mutex resize_lock;
};

struct weft_qp {
	struct ib_qp ibqp;
	struct weft_object object;
	struct weft_sq sq;
	struct weft_rq rq;
	/* Serialises changes of @state. */
	struct mutex lock;
	/* The state that software last set. The device may since have entered an error state. */
	enum ib_qp_state state;
	enum ib_sig_type sig_type;
	u32 create_flags;
	struct work_struct fault_work;
	atomic_t last_wqe_reported;	/* since the last reset of the QP */
	u16 bell;
};

/* Its ID is the number of a counter set in the device, or 0 until a QP is first bound. */
struct weft_rdma_counter {
	struct rdma_counter rdma;
};

#define to_weft_dev(p)		container_of(p, struct weft_dev, ibdev)
#define to_weft_ucontext(p)	container_of(p, struct weft_ucontext, ibucontext)
#define to_weft_pd(p)		container_of(p, struct weft_pd, ibpd)
#define to_weft_xrcd(p)		container_of(p, struct weft_xrcd, ibxrcd)
#define to_weft_ah(p)		container_of(p, struct weft_ah, ibah)
#define to_weft_mr(p)		container_of(p, struct weft_mr, ibmr)
#define to_weft_dm(p)		container_of(p, struct weft_dm, ibdm)
#define to_weft_cq(p)		container_of(p, struct weft_cq, ibcq)
#define to_weft_srq(p)		container_of(p, struct weft_srq, ibsrq)
#define to_weft_qp(p)		container_of(p, struct weft_qp, ibqp)

static inline bool weft_is_dead(struct weft_dev *dev)
{
	return READ_ONCE(dev->cmdq.dead);
}

/* Safe in an interrupt handler, and under any lock. */
static inline void weft_check_health_soon(struct weft_dev *dev)
{
	mod_delayed_work(system_long_wq, &dev->health_work, 0);
}

static inline bool weft_is_ethernet(struct weft_dev *dev, u32 port)
{
	return dev->info.ethernet_ports & BIT(port - 1);
}

/*
 * Changes an entry of a page table that the device may be reading. A 32-bit CPU
 * takes two stores, so the half with WEFT_PAGE_PRESENT is set last and cleared
 * first. Entries for tables have no such flag, but there their top half is zero.
 */
static inline void weft_write_entry(__le64 *entry, u64 value)
{
	__le32 *half = (__le32 *)entry;
	bool first = value;

	if (IS_ENABLED(CONFIG_64BIT)) {
		WRITE_ONCE(*entry, cpu_to_le64(value));
		return;
	}
	WRITE_ONCE(half[first], cpu_to_le32(upper_32_bits(value)));
	dma_wmb();
	WRITE_ONCE(half[!first], cpu_to_le32(lower_32_bits(value)));
}

static inline u32 weft_queue_depth(const struct weft_queue *queue)
{
	return 1U << queue->log_depth;
}

static inline u32 weft_queue_slot(const struct weft_queue *queue, u32 index)
{
	return index & (weft_queue_depth(queue) - 1);
}

static inline void *weft_queue_entry(const struct weft_queue *queue, u32 index)
{
	u32 offset = weft_queue_slot(queue, index) << queue->log_stride;

	return queue->pages[offset >> PAGE_SHIFT].cpu + offset_in_page(offset);
}

/* Every entry starts with its phase. Returns entry @index once the device has written it. */
static inline void *weft_queue_peek(const struct weft_queue *queue, u32 index)
{
	u8 *entry = weft_queue_entry(queue, index);

	if (READ_ONCE(*entry) != weft_phase(index, queue->log_depth))
		return NULL;
	dma_rmb();
	return entry;
}

/* Hands entry @index, which is otherwise complete, to the device. */
static inline void weft_queue_publish(const struct weft_queue *queue, u32 index)
{
	u8 *entry = weft_queue_entry(queue, index);

	dma_wmb();
	WRITE_ONCE(*entry, weft_phase(index, queue->log_depth));
}

static inline void weft_queue_consume(const struct weft_queue *queue, u32 count)
{
	/* The device may overwrite the entries at once, so finish reading them. */
	mb();
	WRITE_ONCE(queue->record->consumed, cpu_to_le32(count));
}

static inline void weft_set_sges(struct weft_sge *to, const struct ib_sge *from, int count)
{
	for (; count > 0; count--, to++, from++) {
		to->addr = cpu_to_le64(from->addr);
		to->length = cpu_to_le32(from->length);
		to->lkey = cpu_to_le32(from->lkey);
	}
}

static inline bool weft_is_datagram(enum ib_qp_type type)
{
	return type == IB_QPT_UD || type == IB_QPT_SMI || type == IB_QPT_GSI ||
	       type == IB_QPT_RAW_PACKET;
}

/* ah.c */
void weft_address_from_ib(struct weft_address *address, const struct rdma_ah_attr *attr);
void weft_address_to_ib(struct ib_device *ibdev, struct rdma_ah_attr *attr,
			const struct weft_address *address);
int weft_create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init, struct ib_udata *udata);
int weft_query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr);
int weft_destroy_ah(struct ib_ah *ibah, u32 flags);

/* cmd.c */
int weft_cmdq_init(struct weft_dev *dev);
void weft_cmdq_cleanup(struct weft_dev *dev);
void weft_stop_device(struct weft_dev *dev);
void weft_stop_if_fatal(struct weft_dev *dev);
int weft_cmd(struct weft_dev *dev, enum weft_cmd_opcode opcode, u32 object, void *body,
	     size_t size);
int weft_cmd_destroy(struct weft_dev *dev, enum weft_cmd_opcode opcode, u32 object);

/* context.c */
u32 weft_context_number(struct ib_udata *udata);
int weft_alloc_ucontext(struct ib_ucontext *ibucontext, struct ib_udata *udata);
int weft_query_ucontext(struct ib_ucontext *ibucontext, struct uverbs_attr_bundle *attrs);
void weft_dealloc_ucontext(struct ib_ucontext *ibucontext);
void weft_disassociate_ucontext(struct ib_ucontext *ibucontext);
int weft_mmap(struct ib_ucontext *ibucontext, struct vm_area_struct *vma);
void weft_mmap_free(struct rdma_user_mmap_entry *entry);
int weft_alloc_pd(struct ib_pd *ibpd, struct ib_udata *udata);
int weft_dealloc_pd(struct ib_pd *ibpd, struct ib_udata *udata);
int weft_alloc_xrcd(struct ib_xrcd *ibxrcd, struct ib_udata *udata);
int weft_dealloc_xrcd(struct ib_xrcd *ibxrcd, struct ib_udata *udata);

/* counters.c */
struct rdma_hw_stats *weft_alloc_hw_device_stats(struct ib_device *ibdev);
struct rdma_hw_stats *weft_alloc_hw_port_stats(struct ib_device *ibdev, u32 port);
int weft_get_hw_stats(struct ib_device *ibdev, struct rdma_hw_stats *stats, u32 port, int index);
void weft_counter_init(struct rdma_counter *counter);
struct rdma_hw_stats *weft_counter_alloc_stats(struct rdma_counter *counter);
int weft_counter_update_stats(struct rdma_counter *counter);
int weft_counter_bind_qp(struct rdma_counter *counter, struct ib_qp *ibqp, u32 port);
int weft_counter_unbind_qp(struct ib_qp *ibqp, u32 port);
int weft_counter_dealloc(struct rdma_counter *counter);

/* cq.c */
int weft_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
		   struct uverbs_attr_bundle *attrs);
int weft_pre_destroy_cq(struct ib_cq *ibcq);
void weft_post_destroy_cq(struct ib_cq *ibcq);
int weft_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata);
int weft_modify_cq(struct ib_cq *ibcq, u16 count, u16 period);
int weft_resize_cq(struct ib_cq *ibcq, unsigned int cqe, struct ib_udata *udata);
int weft_poll_cq(struct ib_cq *ibcq, int count, struct ib_wc *wc);
int weft_req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags);
void weft_cq_purge(struct weft_cq *cq, struct weft_qp *qp);

/* device.c */
int weft_register_device(struct weft_dev *dev, const char *name);

/* dm.c */
extern const struct uapi_definition weft_dm_uapi[];
int weft_memory_init(struct weft_dev *dev);
void weft_memory_cleanup(struct weft_dev *dev);
void weft_memory_release(struct weft_dev *dev, struct weft_mmap_entry *entry);
struct ib_dm *weft_alloc_dm(struct ib_device *ibdev, struct ib_ucontext *context,
			    struct ib_dm_alloc_attr *attr, struct uverbs_attr_bundle *attrs);
int weft_dealloc_dm(struct ib_dm *ibdm, struct uverbs_attr_bundle *attrs);
struct ib_mr *weft_reg_dm_mr(struct ib_pd *ibpd, struct ib_dm *ibdm, struct ib_dm_mr_attr *attr,
			     struct uverbs_attr_bundle *attrs);

/* dmabuf.c */
struct ib_mr *weft_reg_dmabuf_mr(struct ib_pd *ibpd, u64 offset, u64 length, u64 iova, int fd,
				 int access, struct ib_dmah *dmah,
				 struct uverbs_attr_bundle *attrs);

/* eq.c */
void weft_dispatch_event(struct weft_dev *dev, struct ib_event *event);
int weft_eqs_init(struct weft_dev *dev);
void weft_eqs_cleanup(struct weft_dev *dev);

/* ethernet.c */
int weft_ethernet_add(struct weft_dev *dev);
void weft_ethernet_remove(struct weft_dev *dev);

/* fault.c */
int weft_paged_mr_charge(struct weft_mr *mr, unsigned long pages);
void weft_paged_mr_uncharge(struct weft_mr *mr);
struct weft_mr *weft_paged_mr_get(struct weft_dev *dev, u32 key);
void weft_invalidate_pages(struct weft_dev *dev);
void weft_fault_work(struct work_struct *work);

/* flush.c */
int weft_flush_cq(struct weft_cq *cq, int count, struct ib_wc *wc);
void weft_flush_work(struct work_struct *work);

/* health.c */
void weft_check_health(struct weft_dev *dev);
void weft_health_work(struct work_struct *work);

/* mr.c */
int weft_create_null_key(struct weft_dev *dev);
int weft_check_access(int access);
void weft_mr_free(struct weft_dev *dev, struct weft_mr *mr);
struct ib_mr *weft_mr_finish(struct ib_pd *ibpd, struct weft_mr *mr, struct weft_create_key *cmd);
struct ib_mr *weft_get_dma_mr(struct ib_pd *ibpd, int access);
struct ib_mr *weft_reg_user_mr(struct ib_pd *ibpd, u64 start, u64 length, u64 iova, int access,
			       struct ib_dmah *dmah, struct ib_udata *udata);
struct ib_mr *weft_rereg_user_mr(struct ib_mr *ibmr, int flags, u64 start, u64 length, u64 iova,
				 int access, struct ib_pd *ibpd, struct ib_udata *udata);
struct ib_mr *weft_alloc_mr(struct ib_pd *ibpd, enum ib_mr_type type, u32 max_pages);
int weft_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int nents, unsigned int *offset);
int weft_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata);
int weft_alloc_mw(struct ib_mw *ibmw, struct ib_udata *udata);
int weft_dealloc_mw(struct ib_mw *ibmw);

/* object.c */
void weft_objects_init(struct weft_objects *objects, u32 first, u32 count);
int weft_object_add(struct weft_objects *objects, struct weft_object *object);
int weft_object_add_at(struct weft_objects *objects, struct weft_object *object, u32 number);
void weft_object_publish(struct weft_objects *objects, struct weft_object *object, u32 number);
void weft_object_wait(struct weft_object *object);
void weft_object_remove(struct weft_objects *objects, struct weft_object *object);
struct weft_object *weft_object_get(struct weft_objects *objects, u32 number);
void weft_object_put(struct weft_object *object);

/* odp.c */
struct ib_mr *weft_reg_odp_mr(struct ib_pd *ibpd, u64 start, u64 length, u64 iova, int access);
int weft_advise_mr(struct ib_pd *ibpd, enum ib_uverbs_advise_mr_advice advice, u32 flags,
		   struct ib_sge *sges, u32 count, struct uverbs_attr_bundle *attrs);

/* page_tree.c */
int weft_tree_init(struct weft_dev *dev, struct weft_page_tree *tree, u64 last_offset);
void weft_tree_cleanup(struct weft_dev *dev, struct weft_page_tree *tree);
struct weft_tree_node *weft_tree_get_leaf(struct weft_dev *dev, struct weft_page_tree *tree,
					  unsigned long index);
void weft_tree_put(struct weft_dev *dev, struct weft_page_tree *tree, struct weft_tree_node *node);

/* pages.c */
struct weft_dma_page *weft_dma_pages_alloc(struct weft_dev *dev, unsigned long count, size_t size);
void weft_dma_pages_free(struct weft_dev *dev, struct weft_dma_page *pages, unsigned long count,
			 size_t size);
int weft_page_table_init(struct weft_dev *dev, struct weft_page_table *table, unsigned long pages,
			 unsigned int page_shift);
void weft_page_table_set(struct weft_page_table *table, unsigned long index, dma_addr_t page);
int weft_page_table_from_umem(struct weft_dev *dev, struct weft_page_table *table,
			      struct ib_umem *umem, unsigned long page_sizes, u64 iova);
void weft_page_table_cleanup(struct weft_dev *dev, struct weft_page_table *table);

/* port.c */
int weft_start_ports(struct weft_dev *dev);
enum rdma_link_layer weft_get_link_layer(struct ib_device *ibdev, u32 port);
void weft_report_port_event(struct ib_device *ibdev, struct net_device *ndev, unsigned long event);
int weft_add_gid(const struct ib_gid_attr *attr, void **context);
int weft_del_gid(const struct ib_gid_attr *attr, void **context);
int weft_query_port(struct ib_device *ibdev, u32 port, struct ib_port_attr *attr);
int weft_modify_port(struct ib_device *ibdev, u32 port, int mask, struct ib_port_modify *attr);
int weft_get_port_immutable(struct ib_device *ibdev, u32 port, struct ib_port_immutable *result);
int weft_query_pkey(struct ib_device *ibdev, u32 port, u16 index, u16 *pkey);
int weft_query_gid(struct ib_device *ibdev, u32 port, int index, union ib_gid *gid);
int weft_process_mad(struct ib_device *ibdev, int flags, u32 port, const struct ib_wc *wc,
		     const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
		     size_t *out_size, u16 *out_pkey_index);

/* qp.c */
int weft_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *attr, struct ib_udata *udata);
int weft_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata);
void weft_qp_get_cap(const struct weft_qp *qp, struct ib_qp_cap *cap);
void weft_qp_reset_queues(struct weft_qp *qp);
int weft_attach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid);
int weft_detach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid);

/* qp_attr.c */
extern const struct uapi_definition weft_qp_uapi[];
int weft_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata);
int weft_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		  struct ib_qp_init_attr *init);

/* recv.c */
int weft_rq_init(struct weft_dev *dev, struct weft_rq *rq, u32 max_wr, u32 max_sge,
		 const struct weft_user_ring *user);
void weft_rq_cleanup(struct weft_dev *dev, struct weft_rq *rq);
void weft_rq_reset(struct weft_rq *rq);
u64 weft_recv_done(struct weft_qp *qp, u16 tag);
int weft_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad);
int weft_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
		       const struct ib_recv_wr **bad);

/* queue.c */
int weft_queue_init(struct weft_dev *dev, struct weft_queue *queue, u32 depth, u8 log_stride,
		    const struct weft_user_ring *user);
void weft_queue_cleanup(struct weft_dev *dev, struct weft_queue *queue);
void weft_queue_clear(struct weft_queue *queue);
struct weft_ring weft_queue_describe(const struct weft_queue *queue);
void weft_ring_doorbell(struct weft_dev *dev, u16 bell);

/* restrack.c */
int weft_fill_res_qp_entry(struct sk_buff *msg, struct ib_qp *ibqp);
int weft_fill_res_cq_entry(struct sk_buff *msg, struct ib_cq *ibcq);
int weft_fill_res_mr_entry(struct sk_buff *msg, struct ib_mr *ibmr);

/* send.c */
int weft_sq_init(struct weft_dev *dev, struct weft_sq *sq, const struct ib_qp_init_attr *attr,
		 const struct weft_user_ring *user);
void weft_sq_cleanup(struct weft_dev *dev, struct weft_sq *sq);
void weft_sq_reset(struct weft_sq *sq);
u64 weft_send_done(struct weft_sq *sq, u16 tag);
int weft_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr, const struct ib_send_wr **bad);

/* setup.c */
struct weft_dev *weft_dev_add(struct weft_function *function);
void weft_dev_remove(struct weft_dev *dev);

/* sriov.c */
int weft_get_vf_config(struct ib_device *ibdev, int vf, u32 port, struct ifla_vf_info *info);
int weft_get_vf_guid(struct ib_device *ibdev, int vf, u32 port, struct ifla_vf_guid *node_guid,
		     struct ifla_vf_guid *port_guid);
int weft_get_vf_stats(struct ib_device *ibdev, int vf, u32 port, struct ifla_vf_stats *stats);
int weft_set_vf_guid(struct ib_device *ibdev, int vf, u32 port, u64 guid, int type);
int weft_set_vf_link_state(struct ib_device *ibdev, int vf, u32 port, int state);
void weft_place_vf_bars(struct pci_dev *pdev);

/* srq.c */
int weft_create_srq(struct ib_srq *ibsrq, struct ib_srq_init_attr *init, struct ib_udata *udata);
int weft_modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr, enum ib_srq_attr_mask mask,
		    struct ib_udata *udata);
int weft_query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr);
int weft_destroy_srq(struct ib_srq *ibsrq, struct ib_udata *udata);

#endif
