// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Keeps a registered range's pages when the program unmaps them, as pinning would.
 * lab/native/pin.hpp has the fabric's half.
 */
#include <malloc.h>
#include <sys/param.h>

#include "preload.h"

#ifdef __aarch64__
#define FIRST_VERSION "GLIBC_2.17"
#else
#define FIRST_VERSION "GLIBC_2.2.5"
#endif

/*
 * Programs' calls reach such a function, but dlsym() does not find it. So UCX, Open MPI and
 * libfabric, which rewrite the code that dlsym() finds, rewrite the C library's and not ours.
 */
#define EXPORT_UNLISTED(function, name) \
	extern typeof(function) unlisted_##name __attribute__(( \
		alias(#function), visibility("default"), symver(#name "@" FIRST_VERSION)))

/* Of the flags in the word before a block from the C library's malloc(). */
#define BLOCK_IS_MAPPED	2
#define BLOCK_FLAGS	7

static void tell(int kind, uintptr_t start, size_t size, uintptr_t to)
{
	struct weft_call call = { .kind = kind, .address = start, .size = size, .argument = to };

	weft_native_call(&call, NULL);
}

/* Moves one mapping's pages to a hidden place, and leaves the range mapped but empty. */
static void hide(uintptr_t start, size_t size, bool exists)
{
	long to = exists ? SYS(mmap, 0, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1) : 0;

	to = MAX(to, 0);
	tell(WEFT_CALL_BEGIN_MOVE, start, size, to);
	if (to && SYS(mremap, start, size, size, MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP,
		      to) == to)
		SYS(madvise, to, size, MADV_DONTFORK);
	else
		to = 0;
	tell(WEFT_CALL_END_HIDING, start, size, to);
}

/* For a range whose pages are about to go. Shared pages outlast MADV_DONTNEED by themselves. */
static void keep(const void *address, size_t size, bool also_shared)
{
	uintptr_t start = (uintptr_t)address, end = start + size;

	while (start < end && is_watched(start, end - start) && !(start % getpagesize())) {
		struct weft_call call = { WEFT_CALL_UNMAP, .address = start, .size = end - start };
		struct mapping first;

		if (weft_native_call(&call, NULL) != 1)
			return;
		first = mapping_at(call.address);
		start = MIN(first.end, call.address + call.size);
		if (also_shared || !first.is_shared)
			hide(call.address, start - call.address, first.exists);
	}
}

static void keep_if_replaced(const void *address, size_t size, int flags)
{
	if (flags & MAP_FIXED && !(flags & MAP_FIXED_NOREPLACE))
		keep(address, size, true);
}

static void keep_if_dropped(const void *address, size_t size, int advice)
{
	if (advice == MADV_DONTNEED || advice == MADV_DONTNEED_LOCKED)
		keep(address, size, false);
}

static void keep_segment(const void *address)
{
	uintptr_t start = (uintptr_t)address;

	if (is_watched(1, SIZE_MAX - 1))
		keep(address, mapping_at(start).end - start, true);
}

/* Pages that move take their regions with them. Returns whether to call end_remap(). */
static bool begin_remap(char *old, size_t old_size, size_t size, int flags, void *to)
{
	size_t kept = roundup(size, getpagesize());

	if (kept && kept < old_size)
		keep(old + kept, old_size - kept, true);
	if (flags & MREMAP_FIXED)
		keep(to, size, true);
	if (!(flags & MREMAP_MAYMOVE) || !is_watched((uintptr_t)old, MIN(old_size, size)))
		return false;
	tell(WEFT_CALL_BEGIN_MOVE, (uintptr_t)old, MIN(old_size, size), 0);
	return true;
}

static void end_remap(void *old, size_t size, void *result)
{
	tell(WEFT_CALL_END_MOVE, (uintptr_t)old, size,
	     (uintptr_t)(result == MAP_FAILED ? old : result));
}

static void *own_mmap(void *address, size_t size, int protection, int flags,
		      int fd, off_t offset)
{
	keep_if_replaced(address, size, flags);
	return next()->mmap(address, size, protection, flags, fd, offset);
}

EXPORT_UNLISTED(own_mmap, mmap);
EXPORT_UNLISTED(own_mmap, mmap64);

static int own_munmap(void *address, size_t size)
{
	keep(address, size, true);
	return next()->munmap(address, size);
}

EXPORT_UNLISTED(own_munmap, munmap);

static void *own_mremap(void *old, size_t old_size, size_t size, int flags,
			void *to)
{
	bool is_followed = begin_remap(old, old_size, size, flags, to);
	void *result = next()->mremap(old, old_size, size, flags, to);

	if (is_followed)
		end_remap(old, MIN(old_size, size), result);
	return result;
}

EXPORT_UNLISTED(own_mremap, mremap);

static int own_madvise(void *address, size_t size, int advice)
{
	keep_if_dropped(address, size, advice);
	return next()->madvise(address, size, advice);
}

EXPORT_UNLISTED(own_madvise, madvise);

static void *own_shmat(int id, const void *address, int flags)
{
	struct shmid_ds segment;

	if (flags & SHM_REMAP && !SYS(shmctl, id, IPC_STAT, &segment))
		keep(address, segment.shm_segsz, true);
	return next()->shmat(id, address, flags);
}

EXPORT_UNLISTED(own_shmat, shmat);

static int own_shmdt(const void *address)
{
	keep_segment(address);
	return next()->shmdt(address);
}

EXPORT_UNLISTED(own_shmdt, shmdt);

static __attribute__((noinline)) long remap_by_number(void *old, size_t old_size, size_t size,
						      int flags, void *to)
{
	bool is_followed = begin_remap(old, old_size, size, flags, to);
	long result = with_errno(SYS(mremap, old, old_size, size, flags, to));

	if (is_followed)
		end_remap(old, MIN(old_size, size), (void *)result);
	return result;
}

static long own_syscall(long number, void *a, long b, long c, long d, void *e,
			long f)
{
	if (number == SYS_mremap)
		return remap_by_number(a, b, c, d, e);
	if (number == SYS_mmap)
		keep_if_replaced(a, b, d);
	else if (number == SYS_munmap)
		keep(a, b, true);
	else if (number == SYS_madvise)
		keep_if_dropped(a, b, c);
	else if (number == SYS_shmdt)
		keep_segment(a);
	return next()->syscall(number, a, b, c, d, e, f);
}

EXPORT_UNLISTED(own_syscall, syscall);

/*
 * The C library unmaps a large block by itself. Its header has the distance back to the mapping's
 * start, and the size from there on. Returns the mapping's size if it is watched, and else 0.
 */
static size_t watched_mapping_of(size_t *block, char **start)
{
	size_t size;

	if (!block || next()->has_own_allocator || !(block[-1] & BLOCK_IS_MAPPED))
		return 0;
	*start = (char *)&block[-2] - block[-2];
	size = block[-2] + (block[-1] & ~BLOCK_FLAGS);
	return is_watched((uintptr_t)*start, size) ? size : 0;
}

static void own_free(size_t *block)
{
	char *start;
	size_t size = watched_mapping_of(block, &start);

	if (size) {
		size_t header[] = { block[-2], block[-1] };

		keep(start, size, true);
		memcpy(&block[-2], header, sizeof(header));
	}
	next()->free(block);
}

EXPORT_UNLISTED(own_free, free);

static void *own_realloc(void *block, size_t size)
{
	char *start;
	void *copy;

	if (!watched_mapping_of(block, &start))
		return next()->realloc(block, size);
	if (size && size <= malloc_usable_size(block))
		return block;
	copy = size ? malloc(size) : NULL;
	if (copy)
		memcpy(copy, block, malloc_usable_size(block));
	if (copy || !size)
		own_free(block);
	return copy;
}

EXPORT_UNLISTED(own_realloc, realloc);
