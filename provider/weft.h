/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The weft provider for libibverbs: its objects, and what its files share.
 *
 * send.c, recv.c and poll.c are the fast path. They make no system call, and
 * are kept short, since the processor that runs them is usually emulated.
 *
 * Lock order: a CQ's lock, then a shared receive queue's.
 */
#ifndef WEFT_H
#define WEFT_H

#include <endian.h>
#include <infiniband/driver.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <util/compiler.h>
#include <util/mmio.h>
#include <util/udma_barrier.h>
#include <weft/queues.h>

#include "weft-abi.h"

/* No driver ID has been assigned yet. The device is matched by its PCI ID. */
#define WEFT_DRIVER_ID RDMA_DRIVER_UNKNOWN

struct weft_context {
	struct verbs_context vctx;
	struct weft_doorbell_page *doorbells;
	void *wake;
	size_t page_size;
	uint32_t max_wr;
	uint32_t max_cqe;
	/* Mapped ahead for small queues, which unmap their own pages. */
	pthread_mutex_t spare_lock;
	uint8_t *spare;
	size_t spare_size;
};

/* A protection domain, or a parent domain that wraps one. */
struct weft_pd {
	struct ibv_pd ibpd;
	struct ibv_parent_domain_init_attr parent; /* .pd is NULL in a plain PD */
	atomic_int users;
};

struct weft_td {
	struct ibv_td ibtd;
	atomic_int users;
};

/* A spinlock that is skipped in a thread domain, where the user promises a single thread. */
struct weft_lock {
	pthread_spinlock_t spinlock;
	bool needed;
};

struct weft_queue {
	uint8_t *entries;
	struct weft_queue_record *record;
	uint32_t mask;
	uint8_t log_depth;
	uint8_t log_stride;
	bool from_allocator;
	size_t size;
	struct weft_pd *parent; /* the parent domain that it was made in, if any */
};

struct weft_cq {
	struct verbs_cq vcq;
	struct weft_queue queue;
	/* Also protects the tails of the queues that complete here. */
	struct weft_lock lock;
	uint32_t consumed;
	struct weft_cqe current; /* a copy of the last completion taken */
	/* Prevents a resize while the CQ is being armed. Nests inside the lock above. */
	pthread_mutex_t resize_lock;
	uint16_t bell;
};

/* Entries from tail to head are posted, and not yet covered by a polled completion. */
struct weft_sq {
	struct weft_queue queue;
	struct weft_lock lock;
	uint32_t head;
	atomic_uint tail;
	uint64_t *wr_ids;
	uint32_t max_sge;
	uint32_t max_inline;
	uint32_t header_size;
	uint32_t opcodes; /* those that the QP's type allows, as a mask */
	uint32_t flags; /* likewise */

	/* The batch being built between ibv_wr_start() and ibv_wr_complete(). */
	uint32_t building;
	struct weft_send_wqe *wqe;
	int error;
};

/*
 * Receives from an SRQ complete in any order, so each gets a tag: the index of
 * the slot with its wr_id. Free tags form a ring: posting takes the one at
 * head, and polling puts one back at tail.
 */
struct weft_rq {
	struct weft_queue queue;
	struct weft_lock lock;
	uint32_t head;
	atomic_uint tail;
	struct weft_rq_slot {
		uint64_t wr_id;
		uint16_t free_tag;
	} *slots;
	uint32_t max_sge;
	bool shared;
};

struct weft_srq {
	struct verbs_srq vsrq;
	struct weft_rq rq;
	uint32_t number;
};

struct weft_qp {
	struct verbs_qp vqp;
	struct weft_sq sq;
	struct weft_rq rq;
	uint16_t bell;
};

struct weft_ah {
	struct ibv_ah ibah;
	struct weft_address address;
};

#define to_weft_context(p) container_of(p, struct weft_context, vctx.context)
#define to_weft_pd(p) container_of(p, struct weft_pd, ibpd)
#define to_weft_td(p) container_of(p, struct weft_td, ibtd)
#define to_weft_cq(p) container_of(p, struct weft_cq, vcq.cq)
#define to_weft_srq(p) container_of(p, struct weft_srq, vsrq.srq)
#define to_weft_qp(p) container_of(p, struct weft_qp, vqp.qp)
#define to_weft_ah(p) container_of(p, struct weft_ah, ibah)

/* For a verb that returns an object: frees the half-made one and fails. */
static inline void *weft_fail(void *object, int err)
{
	free(object);
	errno = err;
	return NULL;
}

static inline void weft_lock(struct weft_lock *lock)
{
	if (lock->needed)
		pthread_spin_lock(&lock->spinlock);
}

static inline void weft_unlock(struct weft_lock *lock)
{
	if (lock->needed)
		pthread_spin_unlock(&lock->spinlock);
}

/*
 * Orders a store before a later load, as the device sees them. On x86 that
 * must be a real fence: an emulator with one CPU drops the locked instruction
 * that compilers prefer.
 */
static inline void weft_fence(void)
{
#ifdef __SSE2__
	__builtin_ia32_mfence();
#else
	__sync_synchronize();
#endif
}

/* For the fields that the device reads or writes at any time. */
#define weft_load(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)
#define weft_store(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELEASE)

static inline uint32_t weft_load_le32(__le32 *field)
{
	return le32toh((__force __le32)weft_load(*(__force uint32_t *)field));
}

static inline void weft_store_le32(__le32 *field, uint32_t value)
{
	weft_store(*(__force uint32_t *)field, (__force uint32_t)htole32(value));
}

static inline void *weft_queue_entry(const struct weft_queue *queue, uint32_t index)
{
	return queue->entries + ((index & queue->mask) << queue->log_stride);
}

/* Every entry starts with its phase. Returns the entry once the device has written it. */
static inline void *weft_queue_peek(const struct weft_queue *queue, uint32_t index)
{
	uint8_t *entry = weft_queue_entry(queue, index);

	if (weft_load(*entry) != weft_phase(index, queue->log_depth))
		return NULL;
	udma_from_device_barrier();
	return entry;
}

/* Hands an entry that is otherwise complete to the device. */
static inline void weft_queue_publish(const struct weft_queue *queue, uint32_t index)
{
	uint8_t *entry = weft_queue_entry(queue, index);

	udma_to_device_barrier();
	weft_store(*entry, weft_phase(index, queue->log_depth));
}

static inline void weft_ring_doorbell(struct ibv_context *ibctx, uint16_t bell)
{
	struct weft_context *ctx = to_weft_context(ibctx);

	/* Order the stores: queue entries, then the doorbell, then its group flag. */
	udma_to_device_barrier();
	mmio_write8(&ctx->doorbells->bell[bell], 1);
	udma_to_device_barrier();
	mmio_write8(&ctx->doorbells->group[bell >> WEFT_DOORBELL_GROUP_SHIFT], 1);
	/* Pairs with the device's fence between clearing "awake" and its last doorbell scan. */
	weft_fence();
	if (!mmio_read8(&ctx->doorbells->awake))
		mmio_write32_le(ctx->wake, htole32(WEFT_WAKE_DOORBELL));
}

/* The errno value that the device wants this call of a verb to fail with, or 0. */
static inline int weft_injected_error(struct ibv_context *ibctx, enum weft_verb verb)
{
	struct weft_context *ctx = to_weft_context(ibctx);
	uint32_t err;

	if (likely(!(weft_load_le32(&ctx->doorbells->failing_verbs) & 1u << verb)))
		return 0;
	/* A device that has been surprise-removed reads as all ones. */
	err = le32toh(mmio_read32_le(ctx->wake + WEFT_WAKE_VERBS + 4 * verb));
	return err <= WEFT_MAX_ERRNO ? err : 0;
}

/*
 * The same for a verb that destroys. pyverbs' garbage collector calls those even after it has
 * closed the device and so unmapped its pages. The kernel's command then fails.
 */
static inline int weft_injected_destroy_error(struct ibv_context *ibctx, enum weft_verb verb)
{
	return to_weft_context(ibctx)->doorbells ? weft_injected_error(ibctx, verb) : 0;
}

/* Zeroed memory for the object that a verb makes, or NULL with errno set. */
static inline void *weft_alloc(struct ibv_context *ibctx, enum weft_verb verb, size_t size)
{
	int err = weft_injected_error(ibctx, verb);

	return err ? weft_fail(NULL, err) : calloc(1, size);
}

static inline void weft_set_sges(struct weft_sge *to, const struct ibv_sge *from, size_t count)
{
	for (; count; count--, to++, from++) {
		to->addr = htole64(from->addr);
		to->length = htole32(from->length);
		to->lkey = htole32(from->lkey);
	}
}

/* ah.c */
struct ibv_ah *weft_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr);
int weft_destroy_ah(struct ibv_ah *ibah);

/* cq.c */
struct ibv_cq *weft_create_cq(struct ibv_context *ibctx, int cqe, struct ibv_comp_channel *channel,
			      int vector);
struct ibv_cq_ex *weft_create_cq_ex(struct ibv_context *ibctx, struct ibv_cq_init_attr_ex *attr);
int weft_modify_cq(struct ibv_cq *ibcq, struct ibv_modify_cq_attr *attr);
int weft_resize_cq(struct ibv_cq *ibcq, int cqe);
int weft_destroy_cq(struct ibv_cq *ibcq);

/* dm.c */
struct ibv_dm *weft_alloc_dm(struct ibv_context *ibctx, struct ibv_alloc_dm_attr *attr);
struct ibv_dm *weft_import_dm(struct ibv_context *ibctx, uint32_t handle);
void weft_unimport_dm(struct ibv_dm *ibdm);
int weft_free_dm(struct ibv_dm *ibdm);
struct ibv_mr *weft_reg_dm_mr(struct ibv_pd *pd, struct ibv_dm *ibdm, uint64_t offset,
			      size_t length, unsigned int access);

/* domain.c */
struct ibv_pd *weft_alloc_pd(struct ibv_context *ibctx);
struct ibv_pd *weft_alloc_parent_domain(struct ibv_context *ibctx,
					struct ibv_parent_domain_init_attr *attr);
struct ibv_pd *weft_import_pd(struct ibv_context *ibctx, uint32_t handle);
void weft_unimport_pd(struct ibv_pd *ibpd);
int weft_dealloc_pd(struct ibv_pd *ibpd);
struct ibv_td *weft_alloc_td(struct ibv_context *ibctx, struct ibv_td_init_attr *attr);
int weft_dealloc_td(struct ibv_td *ibtd);
struct ibv_xrcd *weft_open_xrcd(struct ibv_context *ibctx, struct ibv_xrcd_init_attr *attr);
int weft_close_xrcd(struct ibv_xrcd *ibxrcd);
void weft_lock_init(struct weft_lock *lock, struct ibv_pd *ibpd);

/* mr.c */
struct ibv_mr *weft_reg_mr(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova, int access);
struct ibv_mr *weft_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova,
				  int fd, int access);
int weft_rereg_mr(struct verbs_mr *vmr, int flags, struct ibv_pd *pd, void *addr, size_t length,
		  int access);
int weft_dereg_mr(struct verbs_mr *vmr);
struct ibv_mr *weft_import_mr(struct ibv_pd *pd, uint32_t handle);
void weft_unimport_mr(struct ibv_mr *mr);
struct ibv_mw *weft_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type);
int weft_dealloc_mw(struct ibv_mw *mw);

/* poll.c */
int weft_poll_cq(struct ibv_cq *ibcq, int count, struct ibv_wc *wc);
int weft_req_notify_cq(struct ibv_cq *ibcq, int solicited_only);
void weft_cq_set_ops(struct ibv_cq_ex *cq);
void weft_cq_purge(struct ibv_cq *ibcq, uint32_t qpn, const struct weft_rq *rq);

/* qp.c */
struct ibv_qp *weft_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr);
struct ibv_qp *weft_create_qp_ex(struct ibv_context *ibctx, struct ibv_qp_init_attr_ex *attr);
struct ibv_qp *weft_open_qp(struct ibv_context *ibctx, struct ibv_qp_open_attr *attr);
int weft_modify_qp(struct ibv_qp *ibqp, struct ibv_qp_attr *attr, int mask);
int weft_query_qp(struct ibv_qp *ibqp, struct ibv_qp_attr *attr, int mask,
		  struct ibv_qp_init_attr *init);
int weft_query_qp_data_in_order(struct ibv_qp *ibqp, enum ibv_wr_opcode op, uint32_t flags);
int weft_destroy_qp(struct ibv_qp *ibqp);

/* queue.c */
int weft_queue_init(struct weft_queue *queue, struct ibv_context *ibctx, struct ibv_pd *ibpd,
		    uint32_t depth, uint8_t log_stride);
void weft_queue_cleanup(struct weft_queue *queue);
void weft_release_spare(struct weft_context *ctx);
struct weft_user_ring weft_queue_describe(const struct weft_queue *queue, void *cookie);

/* recv.c */
int weft_rq_init(struct weft_rq *rq, struct ibv_pd *pd, uint32_t max_wr, uint32_t max_sge);
void weft_rq_cleanup(struct weft_rq *rq);
void weft_rq_reset(struct weft_rq *rq);
void weft_rq_copy(struct weft_rq *to, struct weft_rq *from);
int weft_post_recv(struct ibv_qp *ibqp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);
int weft_post_srq_recv(struct ibv_srq *ibsrq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);

/* send.c */
int weft_post_send(struct ibv_qp *ibqp, struct ibv_send_wr *wr, struct ibv_send_wr **bad);
int weft_bind_mw(struct ibv_qp *ibqp, struct ibv_mw *mw, struct ibv_mw_bind *bind);

/* srq.c */
struct ibv_srq *weft_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *attr);
struct ibv_srq *weft_create_srq_ex(struct ibv_context *ibctx, struct ibv_srq_init_attr_ex *attr);
int weft_modify_srq(struct ibv_srq *ibsrq, struct ibv_srq_attr *attr, int mask);
int weft_query_srq(struct ibv_srq *ibsrq, struct ibv_srq_attr *attr);
int weft_get_srq_num(struct ibv_srq *ibsrq, uint32_t *number);
int weft_destroy_srq(struct ibv_srq *ibsrq);

/* wr.c */
void weft_qp_set_ops(struct ibv_qp_ex *qp);

#endif
