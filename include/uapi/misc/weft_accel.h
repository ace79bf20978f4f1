/* SPDX-License-Identifier: ((GPL-2.0-only WITH Linux-syscall-note) OR BSD-2-Clause) */
/*
 * The ioctls of /dev/weft-accel0, which hands out an accelerator's memory as
 * dma-bufs. A buffer can be mapped with mmap(), and is freed with its last user.
 */
#ifndef WEFT_ACCEL_USER_H
#define WEFT_ACCEL_USER_H

#include <linux/ioctl.h>
#include <linux/types.h>

/* Takes a __u64, the size. Returns the descriptor of a zeroed buffer. */
#define WEFT_ACCEL_ALLOC	_IOW('W', 0xa0, __u64)

/* The other ioctls take a __s32, the file descriptor of a buffer. */

/* Moves the buffer to another address. Fails with EBUSY if an importer has pinned it. */
#define WEFT_ACCEL_MOVE		_IOW('W', 0xa1, __s32)
/* Revokes the buffer permanently. A CPU access to it then gets SIGBUS. */
#define WEFT_ACCEL_REVOKE	_IOW('W', 0xa2, __s32)
/* Unmaps it for DMA without notifying importers, like a faulty driver. Needs CAP_SYS_RAWIO. */
#define WEFT_ACCEL_UNMAP	_IOW('W', 0xa3, __s32)

#endif
