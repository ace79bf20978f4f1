/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The weft HCA as a PCI function: identity, BARs, registers and doorbells.
 *
 * This header, commands.h and queues.h are the whole contract between the
 * device and software. Documentation/internals/device.rst gives the rules for using it.
 */
#ifndef WEFT_REGISTERS_H
#define WEFT_REGISTERS_H

#include <linux/types.h>
#ifdef __KERNEL__
#include <linux/build_bug.h>
#else
#include <assert.h>
#endif

#define WEFT_PCI_VENDOR		0x1af4
#define WEFT_PCI_DEVICE		0x10f7
#define WEFT_PCI_DEVICE_VF	0x10f8

/* Software must refuse another major version. A minor version only adds. */
#define WEFT_VERSION_MAJOR	1
#define WEFT_VERSION_MINOR	3

enum weft_bar {
	WEFT_BAR_REGISTERS	= 0,
	WEFT_BAR_DOORBELLS	= 2,	/* each context's doorbell page, then device memory */
	WEFT_BAR_WAKE		= 4,	/* a wake page for each context */
};

/* Offsets in WEFT_BAR_REGISTERS. Every register is 32 bits wide. */
enum weft_register {
	WEFT_REG_VERSION	= 0x00,
	WEFT_REG_STATUS		= 0x04,
	WEFT_REG_CONTROL	= 0x08,
	WEFT_REG_CMDQ_ADDR_LO	= 0x10,
	WEFT_REG_CMDQ_ADDR_HI	= 0x14,
	WEFT_REG_CMDQ_DOORBELL	= 0x18,
	WEFT_REG_MSIX_TABLE	= 0x2000,
	WEFT_REG_MSIX_PBA	= 0x3000,
	WEFT_REGISTERS_SIZE	= 0x4000,
};

#define WEFT_VERSION_MAJOR_MASK	0xffff0000u
#define WEFT_VERSION_MINOR_MASK	0x0000ffffu

enum weft_status_bits {
	WEFT_STATUS_ENABLED	= 1 << 0,
	WEFT_STATUS_FATAL	= 1 << 1,	/* only a reset clears it */
	WEFT_STATUS_LENT	= 1 << 2,	/* a VF that another machine has; it never starts */
};

enum weft_control {
	WEFT_CONTROL_RESET	= 1,
	WEFT_CONTROL_ENABLE	= 2,
};

#define WEFT_KERNEL_CONTEXT	0

#define WEFT_DOORBELL_GROUPS	62
#define WEFT_DOORBELL_GROUP_SHIFT 6
#define WEFT_DOORBELLS		(WEFT_DOORBELL_GROUPS << WEFT_DOORBELL_GROUP_SHIFT)

/**
 * struct weft_doorbell_page - how a context tells the device about new work
 * @group: software stores 1 here after storing to a bell of that group
 * @reserved0: ignored
 * @awake: stored by the device; while it is 0, ringing must be followed by a
 *	write to the context's wake page
 * @reserved1: ignored
 * @failing_verbs: stored by the device; bit n is set if it may inject an error
 *	into calls of enum weft_verb n
 * @reserved2: ignored
 * @bell: one doorbell per QP or CQ; software stores 1 at the index that the device assigned
 *
 * Ringing is idempotent and takes only plain stores, so it needs no lock and
 * cannot overflow.
 */
struct weft_doorbell_page {
	__u8 group[WEFT_DOORBELL_GROUPS];
	__u8 reserved0[2];
	__u8 awake;
	__u8 reserved1[3];
	__le32 failing_verbs;
	__u8 reserved2[56];
	__u8 bell[WEFT_DOORBELLS];
};

static_assert(sizeof(struct weft_doorbell_page) == 4096);

/* What software writes to the first 32 bits of a wake page. */
enum weft_wake {
	WEFT_WAKE_DOORBELL	= 1,
};

/*
 * Error injection, since version 1.2. While a verb's bit is set in
 * failing_verbs, user space starts each call of it by reading 32 bits at
 * WEFT_WAKE_VERBS + 4 * verb in its wake page. If the value is from 1 to
 * WEFT_MAX_ERRNO, the call does nothing and fails with that errno value.
 */
#define WEFT_WAKE_VERBS		0x100
#define WEFT_MAX_ERRNO		4095

enum weft_verb {
	WEFT_VERB_OPEN_DEVICE,
	WEFT_VERB_ALLOC_PD,
	WEFT_VERB_REG_MR,
	WEFT_VERB_DEREG_MR,
	WEFT_VERB_ALLOC_MW,
	WEFT_VERB_CREATE_CQ,
	WEFT_VERB_RESIZE_CQ,
	WEFT_VERB_DESTROY_CQ,
	WEFT_VERB_REQ_NOTIFY_CQ,
	WEFT_VERB_POLL_CQ,
	WEFT_VERB_CREATE_SRQ,
	WEFT_VERB_CREATE_QP,
	WEFT_VERB_MODIFY_QP,
	WEFT_VERB_DESTROY_QP,
	WEFT_VERB_CREATE_AH,
	WEFT_VERB_POST_SEND,
	WEFT_VERB_POST_RECV,
	WEFT_VERB_POST_SRQ_RECV,
	WEFT_VERBS
};

#endif
