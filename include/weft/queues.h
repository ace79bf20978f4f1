/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The entries of the weft HCA's queues: send, receive, completion and event.
 *
 * A queue is a power-of-two ring of equal entries in host memory, followed by
 * one struct weft_queue_record. Entry number i, counted from 0 without
 * wrapping, is valid when its phase is weft_phase(i, log_depth). The producer
 * stores the phase last.
 */
#ifndef WEFT_QUEUES_H
#define WEFT_QUEUES_H

#include "registers.h"

#define WEFT_MAX_SGE		16
#define WEFT_MAX_INLINE		256

static inline __u8 weft_phase(__u32 index, __u8 log_depth)
{
	return (~index >> log_depth) & 1;
}

/**
 * struct weft_queue_record - state that software and the device share for a queue
 * @consumed: CQ, EQ; by software: how many entries it has finished with
 * @notified: CQ; by the device: how many entries it had written at its last event
 * @armed: CQ, EQ; set by software, cleared by the device: notify of any entry
 * @armed_solicited: CQ; likewise: notify of a solicited or failed completion
 * @flushing: receive queue; by the device: the QP is in error, so ring its
 *	doorbell after posting
 * @reserved: zero
 */
struct weft_queue_record {
	__le32 consumed;
	__le32 notified;
	__u8 armed;
	__u8 armed_solicited;
	__u8 flushing;
	__u8 reserved[53];
};

static_assert(sizeof(struct weft_queue_record) == 64);

struct weft_sge {
	__le64 addr;
	__le32 length;
	__le32 lkey;
};

static_assert(sizeof(struct weft_sge) == 16);

enum weft_access {
	WEFT_ACCESS_LOCAL_WRITE		= 1 << 0,
	WEFT_ACCESS_REMOTE_WRITE	= 1 << 1,
	WEFT_ACCESS_REMOTE_READ		= 1 << 2,
	WEFT_ACCESS_REMOTE_ATOMIC	= 1 << 3,
	WEFT_ACCESS_BIND		= 1 << 4,
	WEFT_ACCESS_ZERO_BASED		= 1 << 5,
	WEFT_ACCESS_FLUSH_GLOBAL	= 1 << 8,
	WEFT_ACCESS_FLUSH_PERSISTENT	= 1 << 9,
	WEFT_ACCESS_ALL			= 0x33f,
};

/*
 * Opcodes, flags and statuses below have the values of Linux's verbs ABI, so that posting and
 * polling translate nothing. Code that relies on this checks it with this macro.
 */
#define WEFT_ASSERT_SAME(ours, theirs) static_assert((int)(ours) == (int)(theirs))

enum weft_opcode {
	WEFT_OP_WRITE		= 0,
	WEFT_OP_WRITE_IMM	= 1,
	WEFT_OP_SEND		= 2,
	WEFT_OP_SEND_IMM	= 3,
	WEFT_OP_READ		= 4,
	WEFT_OP_COMPARE_SWAP	= 5,
	WEFT_OP_FETCH_ADD	= 6,
	WEFT_OP_LOCAL_INV	= 7,
	WEFT_OP_BIND		= 8,
	WEFT_OP_SEND_INV	= 9,
	WEFT_OP_LSO		= 10,
	WEFT_OP_FLUSH		= 14,
	WEFT_OP_ATOMIC_WRITE	= 15,
	WEFT_OP_REGISTER	= 32,
};

enum weft_send_flags {
	WEFT_SEND_FENCE		= 1 << 0,
	WEFT_SEND_SIGNALED	= 1 << 1,
	WEFT_SEND_SOLICITED	= 1 << 2,
	WEFT_SEND_INLINE	= 1 << 3,
	WEFT_SEND_ALL		= 0xf,		/* that any QP takes */
	WEFT_SEND_IP_CSUM	= 1 << 4,	/* on UD */
};

/* WEFT_OP_LSO keeps its headers in this many bytes at the end of its entry. */
#define WEFT_LSO_HEADERS	128

/**
 * struct weft_send_wqe - the first segment of a send queue entry
 * @phase: see weft_phase()
 * @opcode: enum weft_opcode
 * @flags: enum weft_send_flags
 * @num_sge: how many struct weft_sge follow
 * @inline_length: with WEFT_SEND_INLINE, how many bytes follow instead; for
 *	WEFT_OP_LSO, the length of its headers
 * @mss: WEFT_OP_LSO: the most bytes of data in a segment
 * @imm: immediate data
 * @invalidate_key: the key of WEFT_OP_SEND_INV and WEFT_OP_LOCAL_INV
 * @srqn: XRC: the remote shared receive queue
 * @remote_addr: RDMA, atomics and flush
 * @rkey: likewise
 * @qkey: UD: the Q_Key; if its top bit is set, the QP's own Q_Key is used
 * @remote_qpn: UD: the destination
 *
 * Some WQEs have one more segment before the SGEs or inline bytes: struct weft_address
 * on UD, otherwise the opcode's own, such as struct weft_bind_segment.
 */
struct weft_send_wqe {
	__u8 phase;
	__u8 opcode;
	__u8 flags;
	__u8 num_sge;
	__le16 inline_length;
	__le16 mss;
	union {
		__be32 imm;
		__le32 invalidate_key;
	};
	__le32 srqn;
	__le64 remote_addr;
	union {
		__le32 rkey;
		__le32 qkey;
	};
	__le32 remote_qpn;
};

static_assert(sizeof(struct weft_send_wqe) == 32);

/* The longest segment that can follow struct weft_send_wqe, except struct weft_address. */
#define WEFT_MAX_SEGMENT	32

enum weft_address_flags {
	WEFT_ADDRESS_GRH	= 1 << 0,
};

/*
 * An address vector. In a send WQE, only QP1 takes @pkey_index from here. On
 * Ethernet, @dmac replaces the LID and the GRH fields are always used.
 */
struct weft_address {
	__le16 dlid;
	__u8 sl;
	__u8 path_bits;
	__u8 flags;
	__u8 port;
	__u8 static_rate;
	__u8 gid_index;
	__le32 flow_label;
	__u8 traffic_class;
	__u8 hop_limit;
	__le16 pkey_index;
	__u8 dgid[16];
	__u8 dmac[6];
	__le16 reserved;
};

static_assert(sizeof(struct weft_address) == 40);

struct weft_atomic_segment {
	__le64 swap_add;
	__le64 compare;
};

static_assert(sizeof(struct weft_atomic_segment) == 16);

enum weft_flush_placement {
	WEFT_FLUSH_GLOBAL	= 1 << 0,
	WEFT_FLUSH_PERSISTENT	= 1 << 1,
};

enum weft_flush_selectivity {
	WEFT_FLUSH_RANGE	= 0,
	WEFT_FLUSH_REGION	= 1,
};

struct weft_flush_segment {
	__le32 length;
	__u8 placement;
	__u8 selectivity;
	__u8 reserved[10];
};

static_assert(sizeof(struct weft_flush_segment) == 16);

/* Binds the memory window @key to part of the MR @region_key, with @new_key's low 8 bits. */
struct weft_bind_segment {
	__le64 addr;
	__le64 length;
	__le32 key;
	__le32 new_key;
	__le32 region_key;
	__le32 access;
};

static_assert(sizeof(struct weft_bind_segment) == 32);

/*
 * Makes a WEFT_KEY_FAST region valid as @key. The device copies the bus
 * addresses of its pages from the array at @page_list.
 */
struct weft_register_segment {
	__le64 iova;
	__le64 length;
	__le64 page_list;
	__le32 key;
	__le16 access;
	__u8 page_shift;
	__u8 reserved;
};

static_assert(sizeof(struct weft_register_segment) == 32);

/* A receive queue entry; SGEs follow. @tag comes back in the completion. */
struct weft_recv_wqe {
	__u8 phase;
	__u8 num_sge;
	__le16 tag;
	__u8 reserved[12];
};

static_assert(sizeof(struct weft_recv_wqe) == 16);

#define WEFT_MIN_LOG_SEND_STRIDE 6
#define WEFT_MIN_LOG_RECV_STRIDE 5
#define WEFT_MAX_LOG_STRIDE	9

/* The least n, from @least up, for which 2^n is at least @value. */
static inline __u8 weft_log2(__u32 value, __u8 least)
{
	while (least < 31 && value > 1u << least)
		least++;
	return least;
}

/* The size in bytes of what precedes the SGEs or inline data in a SEND or WRITE WQE. */
static inline __u32 weft_send_header_size(int datagram)
{
	return sizeof(struct weft_send_wqe) + (datagram ? sizeof(struct weft_address) : 0);
}

/* log2 of a send WQE's size. Opcodes other than SEND and WRITE fit the 64-byte minimum. */
static inline __u8 weft_send_log_stride(int datagram, __u32 sges, __u32 inline_bytes)
{
	__u32 data = sges * sizeof(struct weft_sge);

	if (inline_bytes > data)
		data = inline_bytes;
	return weft_log2(weft_send_header_size(datagram) + data, WEFT_MIN_LOG_SEND_STRIDE);
}

static inline __u8 weft_recv_log_stride(__u32 sges)
{
	return weft_log2(sizeof(struct weft_recv_wqe) + sges * sizeof(struct weft_sge),
			 WEFT_MIN_LOG_RECV_STRIDE);
}

/* How many SGEs, or inline bytes, an entry has room for after @header bytes. */
static inline __u32 weft_sge_room(__u8 log_stride, __u32 header)
{
	__u32 room = ((1u << log_stride) - header) / sizeof(struct weft_sge);

	return room < WEFT_MAX_SGE ? room : WEFT_MAX_SGE;
}

static inline __u32 weft_inline_room(__u8 log_stride, __u32 header)
{
	__u32 room = (1u << log_stride) - header;

	return room < WEFT_MAX_INLINE ? room : WEFT_MAX_INLINE;
}

enum weft_wc_status {
	WEFT_WC_SUCCESS			= 0,
	WEFT_WC_LOCAL_LENGTH		= 1,
	WEFT_WC_LOCAL_QP_OPERATION	= 2,
	WEFT_WC_LOCAL_PROTECTION	= 4,
	WEFT_WC_FLUSHED			= 5,
	WEFT_WC_BIND			= 6,
	WEFT_WC_BAD_RESPONSE		= 7,
	WEFT_WC_LOCAL_ACCESS		= 8,
	WEFT_WC_REMOTE_INVALID_REQUEST	= 9,
	WEFT_WC_REMOTE_ACCESS		= 10,
	WEFT_WC_REMOTE_OPERATION	= 11,
	WEFT_WC_RETRY_EXCEEDED		= 12,
	WEFT_WC_RNR_RETRY_EXCEEDED	= 13,
	WEFT_WC_FATAL			= 19,
	WEFT_WC_GENERAL			= 21,
};

enum weft_wc_opcode {
	WEFT_WC_OP_SEND			= 0,
	WEFT_WC_OP_WRITE		= 1,
	WEFT_WC_OP_READ			= 2,
	WEFT_WC_OP_COMPARE_SWAP		= 3,
	WEFT_WC_OP_FETCH_ADD		= 4,
	WEFT_WC_OP_BIND			= 5,
	WEFT_WC_OP_LOCAL_INV		= 6,
	WEFT_WC_OP_FLUSH		= 8,
	WEFT_WC_OP_ATOMIC_WRITE		= 9,
	WEFT_WC_OP_REGISTER		= 32,
	WEFT_WC_OP_RECV			= 128,	/* this bit marks any receive */
	WEFT_WC_OP_RECV_WRITE_IMM	= 129,
};

enum weft_wc_flags {
	WEFT_WC_WITH_GRH		= 1 << 0,
	WEFT_WC_WITH_IMM		= 1 << 1,
	WEFT_WC_IP_CSUM_OK		= 1 << 2,
	WEFT_WC_WITH_INV		= 1 << 3,
};

enum weft_network {
	WEFT_NETWORK_INFINIBAND		= 0,
	WEFT_NETWORK_IPV4		= 1,	/* the IPv4 header ends where the GRH would */
	WEFT_NETWORK_IPV6		= 2,
};

#define WEFT_NO_VLAN	0xffff

/**
 * struct weft_cqe - a completion
 * @phase: see weft_phase()
 * @opcode: enum weft_wc_opcode, valid whatever the status
 * @status: enum weft_wc_status
 * @flags: enum weft_wc_flags
 * @byte_len: the message's length; on UD, plus 40 for the GRH
 * @cookie: the cookie in struct weft_ring of the queue that held the work request
 * @timestamp: the device's clock, in nanoseconds
 * @qpn: the local QP
 * @src_qpn: receives: the sender
 * @imm: with WEFT_WC_WITH_IMM
 * @invalidated_key: with WEFT_WC_WITH_INV
 * @tag: a receive's tag, or the low 16 bits of a send's entry number
 * @slid: receives: the sender's LID
 * @pkey_index: receives: the P_Key that matched
 * @sl: receives: the service level
 * @path_bits: receives: the low bits of the destination LID
 * @vlan: datagrams over IP: the VLAN, or WEFT_NO_VLAN
 * @network: datagrams: enum weft_network
 * @reserved: zero
 */
struct weft_cqe {
	__u8 phase;
	__u8 opcode;
	__u8 status;
	__u8 flags;
	__le32 byte_len;
	__le64 cookie;
	__le64 timestamp;
	__le32 qpn;
	__le32 src_qpn;
	union {
		__be32 imm;
		__le32 invalidated_key;
	};
	__le16 tag;
	__le16 slid;
	__le16 pkey_index;
	__u8 sl;
	__u8 path_bits;
	__le16 vlan;
	__u8 network;
	__u8 reserved[17];
};

static_assert(sizeof(struct weft_cqe) == 64);

/* An event's object is the number of the CQ, QP, SRQ or port that its type names. */
enum weft_event_type {
	WEFT_EVENT_CQ_COMPLETION	= 0x10,
	WEFT_EVENT_CQ_ERROR		= 0x11,

	WEFT_EVENT_QP_FATAL		= 0x20,
	WEFT_EVENT_QP_REQUEST_ERROR	= 0x21,
	WEFT_EVENT_QP_ACCESS_ERROR	= 0x22,
	WEFT_EVENT_QP_ESTABLISHED	= 0x23,
	WEFT_EVENT_QP_DRAINED		= 0x24,
	WEFT_EVENT_QP_MIGRATED		= 0x25,
	WEFT_EVENT_QP_MIGRATION_ERROR	= 0x26,
	WEFT_EVENT_QP_LAST_WQE		= 0x27,
	WEFT_EVENT_QP_PAGE_FAULT	= 0x28,

	WEFT_EVENT_SRQ_ERROR		= 0x30,
	WEFT_EVENT_SRQ_LIMIT		= 0x31,

	WEFT_EVENT_PORT_ACTIVE		= 0x40,
	WEFT_EVENT_PORT_ERROR		= 0x41,
	WEFT_EVENT_PORT_LID		= 0x42,
	WEFT_EVENT_PORT_PKEY		= 0x43,
	WEFT_EVENT_PORT_GID		= 0x44,
	WEFT_EVENT_PORT_SM		= 0x45,
	WEFT_EVENT_PORT_REREGISTER	= 0x46,
};

struct weft_eqe {
	__u8 phase;
	__u8 type;
	__le16 reserved;
	__le32 object;
};

static_assert(sizeof(struct weft_eqe) == 8);

#endif
