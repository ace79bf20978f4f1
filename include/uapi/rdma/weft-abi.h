/* SPDX-License-Identifier: ((GPL-2.0-only WITH Linux-syscall-note) OR BSD-2-Clause) */
/*
 * What the weft driver and its provider add to the verbs system calls.
 *
 * Every struct has one layout on 32 and 64 bits and grows only at its end.
 * Reserved fields must be zero.
 */
#ifndef WEFT_ABI_USER_H
#define WEFT_ABI_USER_H

#include <linux/types.h>
#include <rdma/ib_user_ioctl_cmds.h>

#define WEFT_UVERBS_ABI_VERSION	1

/*
 * The pages that a context maps, as offsets in pages. They are fixed so that
 * a process that imports a context can map them too.
 */
enum weft_mmap_page {
	WEFT_MMAP_DOORBELL_PAGE,
	WEFT_MMAP_WAKE_PAGE,
};

struct weft_query_device_resp {
	__aligned_u64 clock;	/* the current time on the CQE timestamp clock */
	__u32 null_lkey;	/* valid in every PD; reads as zeros, and discards writes */
	__u32 reserved;
};

/*
 * A zeroed, page-aligned queue in the caller's memory: the ring, then the
 * queue record. The device returns the cookie in the queue's completions.
 */
struct weft_user_ring {
	__aligned_u64 addr;
	__aligned_u64 cookie;
	__u8 log_depth;
	__u8 log_stride;
	__u8 reserved[6];
};

struct weft_create_cq_req {
	struct weft_user_ring ring;
};

struct weft_create_cq_resp {
	__u32 bell;
	__u32 reserved;
};

struct weft_resize_cq_req {
	struct weft_user_ring ring;
};

struct weft_create_srq_req {
	struct weft_user_ring ring;
};

struct weft_create_srq_resp {
	__u32 srqn;
	__u32 reserved;
};

/* Only with IB_SRQ_MAX_WR. The ring already holds the receives that are posted. */
struct weft_modify_srq_req {
	struct weft_user_ring ring;
};

/* A ring that the QP does not have is ignored. */
struct weft_create_qp_req {
	struct weft_user_ring send_ring;
	struct weft_user_ring recv_ring;
};

struct weft_create_qp_resp {
	__u32 bell;
	__u32 reserved;
};

/* On Ethernet, the next hop's MAC address, as the kernel resolved it. */
struct weft_create_ah_resp {
	__u8 dmac[6];
	__u8 reserved[2];
};

/* Where to map a piece of device memory, whether it was allocated or imported. */
struct weft_query_dm_resp {
	__aligned_u64 mmap_offset;
	__aligned_u64 length;
};

enum weft_dm_methods {
	WEFT_METHOD_DM_QUERY = (1U << UVERBS_ID_NS_SHIFT),
};

enum weft_query_dm_attrs {
	WEFT_ATTR_QUERY_DM_HANDLE = (1U << UVERBS_ID_NS_SHIFT),
	WEFT_ATTR_QUERY_DM_RESP,
};

enum weft_qp_methods {
	/* From now on, the bytes of a message to the QP appear in the order of their addresses. */
	WEFT_METHOD_QP_WRITE_IN_ORDER = (1U << UVERBS_ID_NS_SHIFT),
};

enum weft_write_in_order_attrs {
	WEFT_ATTR_WRITE_IN_ORDER_HANDLE = (1U << UVERBS_ID_NS_SHIFT),
};

#endif /* WEFT_ABI_USER_H */
