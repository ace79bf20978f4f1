// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The system calls by which a registered range's pages can go. */
#include <sys/param.h>

#include "preload.h"

/* Calls a function of the C library's that takes a system call's arguments. */
typedef long (*system_function)(long a, long b, long c, long d, long e, long f);

static bool can_take_pages(long number)
{
	return number == SYS_mmap || number == SYS_munmap || number == SYS_mremap ||
	       number == SYS_madvise || number == SYS_shmat || number == SYS_shmdt;
}

/* Keeps what a call is about to take. Shared pages outlast MADV_DONTNEED by themselves. */
static void keep_for(struct kept *kept, long number, char *a, size_t b, size_t c, long d, void *e)
{
	size_t remaining = roundup(c, getpagesize());
	struct shmid_ds segment;

	if (number == SYS_munmap ||
	    (number == SYS_mmap && d & MAP_FIXED && !(d & MAP_FIXED_NOREPLACE)))
		keep(kept, a, b, true);
	if (number == SYS_madvise && ((int)c == MADV_DONTNEED || (int)c == MADV_DONTNEED_LOCKED))
		keep(kept, a, b, false);
	if (number == SYS_mremap && remaining && remaining < b)
		keep(kept, a + remaining, b - remaining, true);
	if (number == SYS_mremap && d & MREMAP_FIXED)
		keep(kept, e, c, true);
	if (number == SYS_shmat && c & SHM_REMAP && !SYS(shmctl, a, IPC_STAT, &segment))
		keep(kept, (void *)b, segment.shm_segsz, true);
	if (number == SYS_shmdt && mapping_at((uintptr_t)a).is_shared)
		keep(kept, a, mapping_at((uintptr_t)a).end - (uintptr_t)a, true);
}

/* With no function, it makes the system call itself. Pages that move take their regions along. */
static long call_with_care(void *function, long number, void *a, long b, long c, long d, void *e,
			   long f)
{
	size_t moving = number == SYS_mremap && d & MREMAP_MAYMOVE ? MIN(b, c) : 0;
	bool returns_int = number == SYS_munmap || number == SYS_madvise || number == SYS_shmdt;
	struct kept kept;
	long result;

	kept.count = 0;
	if (has_watches())
		keep_for(&kept, number, a, b, c, d, e);
	moving = is_watched((uintptr_t)a, moving) ? moving : 0;
	if (moving)
		begin_move(a, moving);
	if (function)
		result = ((system_function)function)((long)a, b, c, d, (long)e, f);
	else
		result = next()->syscall(number, a, b, c, d, e, f);
	if (returns_int)
		result = (int)result;
	if (moving)
		end_move(a, moving, result == -1 ? a : (void *)result);
	/* madvise() does its work even where it complains of a hole. */
	if (result == -1 && (number != SYS_madvise || errno != ENOMEM))
		put_back(&kept);
	return result;
}

#define STAND_IN(name) \
	static long own_##name(void *a, long b, long c, long d, void *e, long f) \
	{ \
		return call_with_care(next()->name, SYS_##name, a, b, c, d, e, f); \
	} \
	EXPORT_UNLISTED(own_##name, name)

STAND_IN(mmap);
EXPORT_UNLISTED(own_mmap, mmap64);
STAND_IN(munmap);
STAND_IN(mremap);
STAND_IN(madvise);
STAND_IN(shmat);
STAND_IN(shmdt);

/* Any other is a tail call, since it may be a vfork(). */
static long own_syscall(long number, void *a, long b, long c, long d, void *e, long f)
{
	if (can_take_pages(number))
		return call_with_care(NULL, number, a, b, c, d, e, f);
	return next()->syscall(number, a, b, c, d, e, f);
}

EXPORT_UNLISTED(own_syscall, syscall);
