/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tracepoints. Their opcodes, statuses and types are the device's own numbers. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM weft

#if !defined(WEFT_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define WEFT_TRACE_H

#include <linux/tracepoint.h>

#include "weft.h"

#define WEFT_TRACE_NAME	16	/* room for a PCI address */

TRACE_EVENT(weft_cmd,
	    TP_PROTO(struct weft_dev *dev, u8 opcode, u32 object, u8 status),
	    TP_ARGS(dev, opcode, object, status),
	    TP_STRUCT__entry(__array(char, device, WEFT_TRACE_NAME)
			     __field(u32, object)
			     __field(u8, opcode)
			     __field(u8, status)),
	    TP_fast_assign(strscpy(__entry->device, pci_name(dev->pdev), WEFT_TRACE_NAME);
			   __entry->object = object;
			   __entry->opcode = opcode;
			   __entry->status = status;),
	    TP_printk("%s opcode=%#x object=%u status=%u", __entry->device, __entry->opcode,
		      __entry->object, __entry->status)
);

TRACE_EVENT(weft_event,
	    TP_PROTO(struct weft_dev *dev, const struct weft_eqe *eqe),
	    TP_ARGS(dev, eqe),
	    TP_STRUCT__entry(__array(char, device, WEFT_TRACE_NAME)
			     __field(u32, object)
			     __field(u8, type)),
	    TP_fast_assign(strscpy(__entry->device, pci_name(dev->pdev), WEFT_TRACE_NAME);
			   __entry->object = le32_to_cpu(eqe->object);
			   __entry->type = eqe->type;),
	    TP_printk("%s type=%#x object=%u", __entry->device, __entry->type, __entry->object)
);

TRACE_EVENT(weft_post_send,
	    TP_PROTO(struct weft_dev *dev, u32 qpn, u32 tag, const struct weft_send_wqe *wqe),
	    TP_ARGS(dev, qpn, tag, wqe),
	    TP_STRUCT__entry(__array(char, device, WEFT_TRACE_NAME)
			     __field(u32, qpn)
			     __field(u16, tag)
			     __field(u8, opcode)
			     __field(u8, flags)),
	    TP_fast_assign(strscpy(__entry->device, pci_name(dev->pdev), WEFT_TRACE_NAME);
			   __entry->qpn = qpn;
			   __entry->tag = tag;
			   __entry->opcode = wqe->opcode;
			   __entry->flags = wqe->flags;),
	    TP_printk("%s qpn=%u tag=%u opcode=%u flags=%#x", __entry->device, __entry->qpn,
		      __entry->tag, __entry->opcode, __entry->flags)
);

TRACE_EVENT(weft_completion,
	    TP_PROTO(struct weft_dev *dev, const struct weft_cqe *cqe),
	    TP_ARGS(dev, cqe),
	    TP_STRUCT__entry(__array(char, device, WEFT_TRACE_NAME)
			     __field(u32, qpn)
			     __field(u32, bytes)
			     __field(u16, tag)
			     __field(u8, opcode)
			     __field(u8, status)),
	    TP_fast_assign(strscpy(__entry->device, pci_name(dev->pdev), WEFT_TRACE_NAME);
			   __entry->qpn = le32_to_cpu(cqe->qpn);
			   __entry->bytes = le32_to_cpu(cqe->byte_len);
			   __entry->tag = le16_to_cpu(cqe->tag);
			   __entry->opcode = cqe->opcode;
			   __entry->status = cqe->status;),
	    TP_printk("%s qpn=%u tag=%u opcode=%u status=%u bytes=%u", __entry->device,
		      __entry->qpn, __entry->tag, __entry->opcode, __entry->status, __entry->bytes)
);

TRACE_EVENT(weft_page_fault,
	    TP_PROTO(struct weft_dev *dev, u32 qpn, const struct weft_page_fault *fault, int err),
	    TP_ARGS(dev, qpn, fault, err),
	    TP_STRUCT__entry(__array(char, device, WEFT_TRACE_NAME)
			     __field(u64, offset)
			     __field(u64, length)
			     __field(u32, qpn)
			     __field(u32, key)
			     __field(int, err)),
	    TP_fast_assign(strscpy(__entry->device, pci_name(dev->pdev), WEFT_TRACE_NAME);
			   __entry->offset = le64_to_cpu(fault->offset);
			   __entry->length = le64_to_cpu(fault->length);
			   __entry->qpn = qpn;
			   __entry->key = le32_to_cpu(fault->key);
			   __entry->err = err;),
	    TP_printk("%s qpn=%u key=%#x offset=%#llx length=%llu err=%d", __entry->device,
		      __entry->qpn, __entry->key, __entry->offset, __entry->length, __entry->err)
);

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
