/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Makes of provider/ one binary for every libibverbs from version 44 on, which also works on a
 * native host. It is included before each of the provider's files.
 *
 * That binary names no version of any symbol, and learns which libibverbs it has from the symbols
 * that are there. The provider is written for the newest, and this adapts its calls as it runs.
 */
#ifndef WEFT_PORTABLE_H
#define WEFT_PORTABLE_H

#include <infiniband/driver.h>
#include <sys/mman.h>
#include <util/mmio.h>

#include "protocol.h"

#define WEFT_HAVE_FLUSH

/* The last version of rdma-core that changed anything here, up to the one that is loaded. */
extern int weft_verbs_version;

int weft_create_cq_59(struct ibv_context *context, const struct ibv_cq_init_attr_ex *attr,
		      void *own,
		      struct verbs_cq *cq, struct ibv_create_cq_ex *cmd, size_t cmd_size,
		      struct ib_uverbs_ex_create_cq_resp *resp, size_t resp_size,
		      uint32_t flags) asm("ibv_cmd_create_cq_ex");
#define ibv_cmd_create_cq_ex(context, attr, own, ...) \
	(weft_verbs_version < 59 ? ibv_cmd_create_cq_ex(context, attr, __VA_ARGS__) : \
				   weft_create_cq_59(context, attr, own, __VA_ARGS__))

/* An older library ignores a last argument that it does not know of. */
int weft_create_qp_64(struct ibv_context *context, struct verbs_qp *qp,
		      struct ibv_qp_init_attr_ex *attr, struct ibv_create_qp_ex *cmd,
		      size_t cmd_size,
		      struct ib_uverbs_ex_create_qp_resp *resp, size_t resp_size,
		      void *own) asm("ibv_cmd_create_qp_ex2");
#define ibv_cmd_create_qp_ex2 weft_create_qp_64

/*
 * native.c. On a native host, a device cannot be mapped as a file is, and a wake page not at all.
 */
long weft_native_call(struct weft_call *call, int *descriptor)
	__attribute__((weak, visibility("default")));
void *weft_mmap(void *addr, size_t size, int protection, int flags, int fd, off_t offset);
int weft_munmap(void *addr, size_t size);
void weft_write_wake_page(void *addr, __le32 value);
__le32 weft_read_wake_page(const void *addr);

/* spinning.c */
void weft_poll_gently(struct verbs_context_ops *ops);

#define mmap weft_mmap
#define munmap weft_munmap
#define mmio_write32_le weft_write_wake_page
#define mmio_read32_le weft_read_wake_page
#include "weft.h"
#undef mmio_write32_le
#undef mmio_read32_le

#endif
