/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The weft HCA's commands: everything that is not posting or polling.
 *
 * Software chooses the number of each object that it creates, below the limit
 * that WEFT_CMD_QUERY_DEVICE reports. Reserved fields are zero.
 */
#ifndef WEFT_COMMANDS_H
#define WEFT_COMMANDS_H

#include "queues.h"

#define WEFT_CMDQ_LOG_DEPTH	3
#define WEFT_MAD_SIZE		256

/*
 * In commands, CQEs and events, QP0 and QP1 of port p have the numbers 2 * (p -
 * 1) and 2 * (p - 1) + 1. An Ethernet port has no QP0, and its WEFT_QP_FRAMES
 * QP takes that number. Ordinary QPNs start at WEFT_FIRST_QPN.
 */
#define WEFT_FIRST_QPN		16

/* A key is an MR's or MW's number, shifted left by 8. Software chooses the low 8 bits. */
#define WEFT_KEY_SHIFT		8

enum weft_cmd_opcode {
	WEFT_CMD_QUERY_DEVICE		= 0x01,
	WEFT_CMD_SET_DESCRIPTION	= 0x02,
	WEFT_CMD_QUERY_COUNTERS		= 0x03,
	WEFT_CMD_QUERY_CLOCK		= 0x04,

	WEFT_CMD_QUERY_PORT		= 0x10,
	WEFT_CMD_MODIFY_PORT		= 0x11,
	WEFT_CMD_QUERY_PKEY		= 0x12,
	WEFT_CMD_QUERY_GID		= 0x13,
	WEFT_CMD_MAD			= 0x14,
	WEFT_CMD_SET_GID		= 0x15,
	WEFT_CMD_QUERY_ETHERNET		= 0x16,

	WEFT_CMD_CREATE_CONTEXT		= 0x20,
	WEFT_CMD_DESTROY_CONTEXT	= 0x21,
	WEFT_CMD_CREATE_EQ		= 0x22,

	WEFT_CMD_CREATE_KEY		= 0x30,
	WEFT_CMD_DESTROY_KEY		= 0x31,
	WEFT_CMD_INVALIDATE_PAGES	= 0x32,

	WEFT_CMD_CREATE_CQ		= 0x40,
	WEFT_CMD_DESTROY_CQ		= 0x41,
	WEFT_CMD_MODERATE_CQ		= 0x42,
	WEFT_CMD_RESIZE_CQ		= 0x43,

	WEFT_CMD_CREATE_SRQ		= 0x50,
	WEFT_CMD_DESTROY_SRQ		= 0x51,
	WEFT_CMD_ARM_SRQ		= 0x52,
	WEFT_CMD_QUERY_SRQ		= 0x53,
	WEFT_CMD_RESIZE_SRQ		= 0x54,

	WEFT_CMD_CREATE_QP		= 0x60,
	WEFT_CMD_DESTROY_QP		= 0x61,
	WEFT_CMD_MODIFY_QP		= 0x62,
	WEFT_CMD_QUERY_QP		= 0x63,
	WEFT_CMD_ATTACH_MULTICAST	= 0x64,
	WEFT_CMD_DETACH_MULTICAST	= 0x65,
	WEFT_CMD_QUERY_FAULT		= 0x66,
	WEFT_CMD_RESOLVE_FAULT		= 0x67,
	WEFT_CMD_BIND_COUNTER_SET	= 0x68,
	WEFT_CMD_WRITE_IN_ORDER		= 0x69,

	WEFT_CMD_CREATE_COUNTER_SET	= 0x70,
	WEFT_CMD_DESTROY_COUNTER_SET	= 0x71,
	WEFT_CMD_QUERY_COUNTER_SET	= 0x72,

	WEFT_CMD_QUERY_VF		= 0x80,
	WEFT_CMD_MODIFY_VF		= 0x81,
};

enum weft_cmd_status {
	WEFT_CMD_PENDING		= 0,
	WEFT_CMD_OK			= 1,
	WEFT_CMD_BAD_OPCODE		= 2,
	WEFT_CMD_BAD_PARAMETER		= 3,
	WEFT_CMD_BAD_OBJECT		= 4,	/* missing, or its number is taken */
	WEFT_CMD_BAD_STATE		= 5,
	WEFT_CMD_IN_USE			= 6,
	WEFT_CMD_NO_RESOURCES		= 7,
};

#define WEFT_TABLE_SHIFT	9	/* a page table has 512 entries */
#define WEFT_MAX_LEVELS		3
#define WEFT_MAX_PAGED_LEVELS	5
#define WEFT_MIN_PAGE_SHIFT	12
#define WEFT_MAX_PAGE_SHIFT	30

/**
 * struct weft_pages - host memory, as the device finds it
 * @root: with no levels, the bus address of contiguous memory; else that of
 *	the top table, whose __le64 entries are the bus addresses of the next
 *	level's tables or, at the last level, of pages
 * @offset: where the first byte is, from the start of the first page
 * @levels: how many tables lie between @root and a page
 * @page_shift: log2 of the size of a page
 * @reserved: zero
 *
 * The tables stay in host memory, unchanged, for as long as the object exists.
 *
 * The exception is a WEFT_KEY_PAGED key, whose tables may change. Its pages are
 * 4 KiB, @offset may lie beyond the first page, a zero entry means a missing
 * table, and last-level entries carry enum weft_page_flags.
 */
struct weft_pages {
	__le64 root;
	__le32 offset;
	__u8 levels;
	__u8 page_shift;
	__le16 reserved;
};

static_assert(sizeof(struct weft_pages) == 16);

enum weft_page_flags {
	WEFT_PAGE_PRESENT	= 1 << 0,
	WEFT_PAGE_WRITABLE	= 1 << 1,
};

/* A queue's memory, which starts zeroed and at the start of a page. */
struct weft_ring {
	struct weft_pages pages;
	__le64 cookie;
	__u8 log_depth;
	__u8 log_stride;
	__u8 reserved[6];
};

static_assert(sizeof(struct weft_ring) == 32);

enum weft_capabilities {
	WEFT_CAP_ATOMICS		= 1 << 0,	/* including ATOMIC WRITE */
	WEFT_CAP_FLUSH			= 1 << 1,
	WEFT_CAP_WINDOWS		= 1 << 2,
	WEFT_CAP_XRC			= 1 << 3,
	WEFT_CAP_MIGRATION		= 1 << 4,
	WEFT_CAP_PAGING			= 1 << 5,
	WEFT_CAP_SMI			= 1 << 6,	/* it has QP0, which a VF has not */
	WEFT_CAP_IP_OFFLOADS		= 1 << 7,	/* IPoIB's checksums and segmentation */
};

/* The result of WEFT_CMD_QUERY_DEVICE. */
struct weft_device_info {
	__le64 node_guid;
	__le64 system_guid;
	__le64 capabilities;
	__le32 vendor_id;
	__le32 doorbell_stride;		/* bytes between contexts' doorbell or wake pages */
	__le32 max_contexts;
	__le32 max_qps;
	__le32 max_cqs;
	__le32 max_srqs;
	__le32 max_keys;
	__le32 max_multicast_groups;
	__le32 max_multicast_qps;	/* in one group */
	__le32 max_message;
	__le16 max_fast_pages;
	__le16 pkeys;
	__u8 gids;
	__u8 ports;
	__u8 max_eqs;
	__u8 max_log_wq_depth;
	__u8 max_log_cq_depth;
	__u8 max_read_depth;
	__u8 ack_delay;
	__u8 ethernet_ports;		/* a mask, with port 1 in bit 0 */
	__u8 ethernet_gids;		/* GID table size of those ports, instead of @gids */
	__u8 reserved0;
	__le16 max_frame;		/* without its FCS */
	__u8 description[64];
	__le32 memory_start;		/* device memory's offset in WEFT_BAR_DOORBELLS */
	__le32 memory_size;
	__le32 max_counter_sets;
	__le32 reserved1;
};

static_assert(sizeof(struct weft_device_info) == 160);

struct weft_description {
	__u8 text[64];
};

static_assert(sizeof(struct weft_description) == 64);

/*
 * Indexes the results of WEFT_CMD_QUERY_COUNTER_SET, and of WEFT_CMD_QUERY_COUNTERS for
 * a port. A port's counters leave out what has been counted in a set.
 */
enum weft_counter {
	WEFT_COUNTER_WRITE_REQUESTS,
	WEFT_COUNTER_READ_REQUESTS,
	WEFT_COUNTER_ATOMIC_REQUESTS,
	WEFT_COUNTER_DUPLICATE_REQUESTS,
	WEFT_COUNTER_OUT_OF_SEQUENCE,
	WEFT_COUNTER_OUT_OF_BUFFER,
	WEFT_COUNTER_SEQUENCE_NAKS,
	WEFT_COUNTER_IMPLIED_NAKS,
	WEFT_COUNTER_RNR_NAKS,
	WEFT_COUNTER_ACK_TIMEOUTS,
	WEFT_COUNTER_REQUESTER_ERRORS,
	WEFT_COUNTER_RESPONDER_ERRORS,
	WEFT_COUNTER_UNDELIVERABLE,
	WEFT_COUNTER_FECNS,
	WEFT_COUNTER_BECNS,
	WEFT_COUNTER_EARLY_PACKETS,
	WEFT_COUNTER_BAD_ICRCS,
	WEFT_COUNTER_ECN_MARKS,
	WEFT_COUNTER_CNPS_SENT,
	WEFT_COUNTER_CNPS_HANDLED,
	WEFT_COUNTER_CNPS_IGNORED,
	WEFT_COUNTERS,
};

/* Indexes the result of WEFT_CMD_QUERY_COUNTERS for object 0. Bytes are message payload. */
enum weft_device_counter {
	WEFT_COUNTER_RAM_READ_BYTES,
	WEFT_COUNTER_RAM_WRITE_BYTES,
	WEFT_COUNTER_PEER_READ_BYTES,
	WEFT_COUNTER_PEER_WRITE_BYTES,
	WEFT_COUNTER_OWN_READ_BYTES,
	WEFT_COUNTER_OWN_WRITE_BYTES,
	WEFT_COUNTER_PAGE_FAULTS,
	WEFT_COUNTER_FAILED_PAGE_FAULTS,
	WEFT_COUNTER_INVALIDATIONS,
	WEFT_DEVICE_COUNTERS,
};

struct weft_counters {
	__le64 value[32];
};

static_assert(sizeof(struct weft_counters) == 256);

/* The command's object is a QP, which counts in this set from now on. Set 0 is its port. */
struct weft_bind_counter_set {
	__le32 set;
};

static_assert(sizeof(struct weft_bind_counter_set) == 4);

struct weft_clock {
	__le64 nanoseconds;
};

static_assert(sizeof(struct weft_clock) == 8);

/* The result of WEFT_CMD_QUERY_PORT, coded as in the PortInfo attribute. */
struct weft_port_info {
	__le32 capability_mask;
	__le16 capability_mask2;
	__le16 lid;
	__le16 sm_lid;
	__le16 pkey_violations;
	__le16 qkey_violations;
	__u8 lmc;
	__u8 sm_sl;
	__u8 state;
	__u8 physical_state;
	__u8 width;
	__u8 max_mtu;
	__u8 active_mtu;
	__u8 vl_cap;
	__u8 subnet_timeout;
	__u8 reserved0;
	__le16 speed;			/* one bit: SDR, DDR, QDR, FDR10, FDR, EDR, HDR, NDR, XDR */
	__u8 mac[6];			/* on Ethernet */
	__le64 gid_prefix;
};

static_assert(sizeof(struct weft_port_info) == 40);

/* These count every frame of an Ethernet port, RoCE or not. */
enum weft_frame_counter {
	WEFT_FRAMES_SENT,
	WEFT_FRAME_BYTES_SENT,
	WEFT_FRAMES_DISCARDED,		/* on their way out */
	WEFT_FRAMES_RECEIVED,
	WEFT_FRAME_BYTES_RECEIVED,
	WEFT_FRAMES_REFUSED,		/* damaged, malformed, too long or misaddressed */
	WEFT_FRAMES_DAMAGED,
	WEFT_PAUSED_MICROSECONDS,	/* with any priority paused */
	WEFT_LINK_DOWNS,
	WEFT_FRAME_COUNTERS,
};

#define WEFT_PRIORITIES		8

/* The result of WEFT_CMD_QUERY_ETHERNET. */
struct weft_ethernet_info {
	__le64 counter[16];
	__le64 pauses[WEFT_PRIORITIES];	/* PFC frames received that name each priority */
	__le32 megabits;		/* a second */
	__u8 lanes;
	__u8 pfc;
	__le16 reserved;
};

static_assert(sizeof(struct weft_ethernet_info) == 200);

enum weft_port_flags {
	WEFT_PORT_START			= 1 << 0,	/* let the link train */
	WEFT_PORT_STOP			= 1 << 1,
	WEFT_PORT_CLEAR_QKEY_VIOLATIONS	= 1 << 2,
	WEFT_PORT_SET_MTU		= 1 << 3,	/* Ethernet only */
	WEFT_PORT_SET_PFC		= 1 << 4,	/* Ethernet only */
	WEFT_PORT_ALL_FLAGS		= 0x1f,
};

struct weft_modify_port {
	__le32 flags;
	__le32 set_capabilities;
	__le32 clear_capabilities;
	__le16 mtu;			/* the longest IP packet */
	__u8 pfc;			/* a mask of the priorities whose pauses are obeyed */
	__u8 reserved;
};

static_assert(sizeof(struct weft_modify_port) == 16);

enum weft_vf_link_state {
	WEFT_VF_LINK_AUTO,		/* as the card's cable is */
	WEFT_VF_LINK_UP,
	WEFT_VF_LINK_DOWN,
};

enum weft_vf_mask {
	WEFT_VF_SET_NODE_GUID		= 1 << 0,
	WEFT_VF_SET_PORT_GUID		= 1 << 1,
	WEFT_VF_SET_LINK_STATE		= 1 << 2,
	WEFT_VF_SET_ALL			= 0x7,
};

/*
 * From WEFT_CMD_QUERY_VF, and for WEFT_CMD_MODIFY_VF, which sets what @mask names. Their
 * object is the VF's index, from 0. A GUID of zero is the one that the VF started with.
 */
struct weft_vf {
	__le64 node_guid;
	__le64 port_guid;
	__u8 link_state;
	__u8 mask;
	__u8 reserved[6];
	__le64 packets_sent;
	__le64 bytes_sent;
	__le64 packets_received;
	__le64 bytes_received;
	__le64 multicasts_received;
};

static_assert(sizeof(struct weft_vf) == 64);

/* WEFT_CMD_QUERY_PKEY and WEFT_CMD_QUERY_GID: @index in, one of the others out. */
struct weft_table_entry {
	__le16 index;
	__le16 pkey;
	__le32 reserved;
	__u8 gid[16];
};

static_assert(sizeof(struct weft_table_entry) == 24);

/*
 * An entry of an Ethernet port's GID table: an IP address, and the interface that has
 * it. A @gid of zeros empties the entry. The port accepts frames for its own MAC
 * address, for its entries' MAC addresses, and for every multicast group.
 */
struct weft_set_gid {
	__u8 gid[16];
	__u8 mac[6];
	__le16 vlan;			/* or WEFT_NO_VLAN */
	__le16 index;
	__u8 reserved[6];
};

static_assert(sizeof(struct weft_set_gid) == 32);

enum weft_mad_flags {
	WEFT_MAD_IGNORE_MKEY		= 1 << 0,	/* in */
	WEFT_MAD_CONSUMED		= 1 << 1,	/* out: an agent took it */
	WEFT_MAD_REPLY			= 1 << 2,	/* out: @data is the response */
};

/* Passes a MAD to a port's management agents. The command's object is the port number. */
struct weft_mad {
	__le32 flags;
	__le32 reserved;
	__u8 data[WEFT_MAD_SIZE];
};

static_assert(sizeof(struct weft_mad) == 264);

/* Event queue n interrupts on MSI-X vector n. Queue 0 gets the asynchronous events. */
struct weft_create_eq {
	struct weft_ring ring;
};

static_assert(sizeof(struct weft_create_eq) == 32);

enum weft_key_type {
	WEFT_KEY_REGION		= 0,
	WEFT_KEY_PHYSICAL	= 1,	/* addresses are bus addresses */
	WEFT_KEY_FAST		= 2,	/* fast registration: invalid until WEFT_OP_REGISTER */
	WEFT_KEY_WINDOW_1	= 3,
	WEFT_KEY_WINDOW_2	= 4,
	WEFT_KEY_PAGED		= 5,	/* a missing page is a fault */
	WEFT_KEY_OWN		= 6,	/* @pages are in the device's own memory */
	WEFT_KEY_NULL		= 7,	/* in every PD; reads as zeros, and discards writes */
};

/*
 * The command's object is the whole key, with its low 8 bits. For WEFT_KEY_FAST,
 * @pages.root is where the device may keep a table of @max_pages entries.
 */
struct weft_create_key {
	struct weft_pages pages;
	__le64 iova;
	__le64 length;
	__le32 pd;
	__le32 access;
	__le16 max_pages;
	__u8 type;
	__u8 reserved[5];
};

static_assert(sizeof(struct weft_create_key) == 48);

/* The device returns the doorbell index in @bell. WEFT_CMD_RESIZE_CQ reads only @ring. */
struct weft_create_cq {
	struct weft_ring ring;
	__le32 context;
	__le16 bell;
	__u8 eq;
	__u8 reserved;
};

static_assert(sizeof(struct weft_create_cq) == 40);

/* Holds an event back until @count completions wait or @microseconds have passed. */
struct weft_moderate_cq {
	__le16 count;
	__le16 microseconds;
};

static_assert(sizeof(struct weft_moderate_cq) == 4);

enum weft_srq_flags {
	WEFT_SRQ_XRC		= 1 << 0,	/* @xrcd and @cq apply */
};

/*
 * WEFT_CMD_RESIZE_SRQ takes this too, and reads only @ring. WQEs keep their entry
 * numbers, so software first copies the posted ones to their slots in the new ring.
 */
struct weft_create_srq {
	struct weft_ring ring;
	__le32 pd;
	__le32 flags;
	__le32 xrcd;
	__le32 cq;
};

static_assert(sizeof(struct weft_create_srq) == 48);

/* For WEFT_CMD_ARM_SRQ, and from WEFT_CMD_QUERY_SRQ. Zero means not armed. */
struct weft_srq_limit {
	__le32 limit;
};

static_assert(sizeof(struct weft_srq_limit) == 4);

enum weft_qp_type {
	WEFT_QP_SMI		= 0,
	WEFT_QP_GSI		= 1,
	WEFT_QP_RC		= 2,
	WEFT_QP_UC		= 3,
	WEFT_QP_UD		= 4,
	WEFT_QP_XRC_INITIATOR	= 5,	/* has a send queue only */
	WEFT_QP_XRC_TARGET	= 6,	/* has no queue */
	WEFT_QP_FRAMES		= 7,	/* like UD, but carries non-RoCE Ethernet frames */
};

enum weft_qp_flags {
	WEFT_QP_SIGNAL_ALL	= 1 << 0,
	WEFT_QP_USE_SRQ		= 1 << 1,	/* @srq replaces @recv_ring */
	WEFT_QP_PRIVILEGED	= 1 << 2,	/* may post WEFT_OP_REGISTER */
	WEFT_QP_NO_MULTICAST_LOOPBACK = 1 << 3,
	WEFT_QP_CHECK_IP_CSUM	= 1 << 4,	/* UD: report WEFT_WC_IP_CSUM_OK */
	WEFT_QP_ALL_FLAGS	= 0x1f,
};

/* The device returns the QP's doorbell index in @bell. */
struct weft_create_qp {
	struct weft_ring send_ring;
	struct weft_ring recv_ring;
	__le32 context;
	__le32 pd;
	__le32 send_cq;
	__le32 recv_cq;
	__le32 srq;
	__le32 xrcd;
	__le32 flags;
	__le16 bell;
	__u8 type;
	__u8 reserved;
};

static_assert(sizeof(struct weft_create_qp) == 96);

enum weft_qp_state {
	WEFT_QPS_RESET,
	WEFT_QPS_INIT,
	WEFT_QPS_RTR,
	WEFT_QPS_RTS,
	WEFT_QPS_SQD,
	WEFT_QPS_SQE,
	WEFT_QPS_ERROR,
};

enum weft_migration_state {
	WEFT_MIGRATED,
	WEFT_MIGRATION_REARM,
	WEFT_MIGRATION_ARMED,
};

/* Which fields of struct weft_qp_attr a WEFT_CMD_MODIFY_QP sets. */
enum weft_qp_attr_mask {
	WEFT_ATTR_STATE			= 1 << 0,
	WEFT_ATTR_NOTIFY_DRAINED	= 1 << 2,
	WEFT_ATTR_ACCESS		= 1 << 3,
	WEFT_ATTR_PKEY_INDEX		= 1 << 4,	/* path.pkey_index */
	WEFT_ATTR_PORT			= 1 << 5,	/* path.port */
	WEFT_ATTR_QKEY			= 1 << 6,
	WEFT_ATTR_PATH			= 1 << 7,	/* the rest of path */
	WEFT_ATTR_MTU			= 1 << 8,
	WEFT_ATTR_TIMEOUT		= 1 << 9,
	WEFT_ATTR_RETRY_COUNT		= 1 << 10,
	WEFT_ATTR_RNR_RETRY		= 1 << 11,
	WEFT_ATTR_RECV_PSN		= 1 << 12,
	WEFT_ATTR_READ_DEPTH		= 1 << 13,
	WEFT_ATTR_ALTERNATE		= 1 << 14,	/* with alternate_timeout */
	WEFT_ATTR_RNR_TIMER		= 1 << 15,
	WEFT_ATTR_SEND_PSN		= 1 << 16,
	WEFT_ATTR_RESPONDER_DEPTH	= 1 << 17,
	WEFT_ATTR_MIGRATION		= 1 << 18,
	WEFT_ATTR_REMOTE_QPN		= 1 << 20,
	WEFT_ATTR_ALL			= 0x17fffd,
};

/* For WEFT_CMD_MODIFY_QP, and from WEFT_CMD_QUERY_QP. Values are encoded as in the IBA. */
struct weft_qp_attr {
	struct weft_address path;
	struct weft_address alternate;
	__le32 mask;
	__le32 access;
	__le32 qkey;
	__le32 remote_qpn;
	__le32 send_psn;
	__le32 recv_psn;
	__u8 state;
	__u8 mtu;
	__u8 timeout;
	__u8 alternate_timeout;
	__u8 retry_count;
	__u8 rnr_retry;
	__u8 rnr_timer;
	__u8 read_depth;
	__u8 responder_depth;
	__u8 migration;
	__u8 notify_drained;
	__u8 draining;			/* only from WEFT_CMD_QUERY_QP */
	__le32 reserved;
};

static_assert(sizeof(struct weft_qp_attr) == 120);

enum weft_fault_flags {
	WEFT_FAULT_WRITE	= 1 << 0,
	WEFT_FAULT_FAILED	= 1 << 1,	/* set by software: the page cannot be mapped */
};

/**
 * struct weft_page_fault - from WEFT_CMD_QUERY_FAULT, and back to WEFT_CMD_RESOLVE_FAULT
 * @offset: of the byte that the QP waits for, from the start of the key's tables
 * @length: how many bytes from @offset the QP is likely to access
 * @key: a WEFT_KEY_PAGED
 * @flags: enum weft_fault_flags
 */
struct weft_page_fault {
	__le64 offset;
	__le64 length;
	__le32 key;
	__le32 flags;
};

static_assert(sizeof(struct weft_page_fault) == 24);

/* The command's object is the QP that attaches to or detaches from the group. */
struct weft_multicast {
	__u8 gid[16];
};

static_assert(sizeof(struct weft_multicast) == 16);

/**
 * struct weft_cmd - an entry of the command queue, which fills one aligned 4 KiB page
 * @phase: see weft_phase()
 * @opcode: enum weft_cmd_opcode
 * @status: software writes WEFT_CMD_PENDING; the device overwrites it after the results
 * @reserved: zero
 * @object: the number of the object or port that the command is about
 * @body: the opcode's struct; results replace it
 */
struct weft_cmd {
	__u8 phase;
	__u8 opcode;
	__u8 status;
	__u8 reserved;
	__le32 object;
	__u8 body[504];
};

static_assert(sizeof(struct weft_cmd) == 512);

#endif
