// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The C library's allocator, which gives pages back by system calls that no library can see. */
#include <sys/param.h>

#include "preload.h"

/* Of the flags in the word before a block. */
#define BLOCK_IS_MAPPED	2
#define BLOCK_FLAGS	7

static void *own_sbrk(intptr_t change)
{
	struct kept kept = {};

	if (change < 0 && has_watches()) {
		uintptr_t end = *next()->heap_end;
		uintptr_t start = roundup(end + change, getpagesize());

		keep(&kept, (void *)start, MAX(end, start) - start, true);
	}
	return next()->sbrk(change);
}

EXPORT_UNLISTED(own_sbrk, sbrk);

/* All zero if no region could be affected. */
struct heap {
	uintptr_t end;
	uint64_t watches;
};

static struct heap look_at_heap(void)
{
	struct heap heap = {};

	if (has_watches()) {
		heap.watches = watches_begun();
		heap.end = roundup(*next()->heap_end, getpagesize());
	}
	return heap;
}

/* It is too late to keep what the heap has lost, but not to leave the next pages there alone. */
static void note_trimming(struct heap earlier)
{
	uintptr_t end = earlier.end ? look_at_heap().end : 0;
	struct weft_call call = { WEFT_CALL_LOSE, -1, 0, end, earlier.end - end, earlier.watches };

	if (end && end < earlier.end && is_watched(end, call.size))
		weft_native_call(&call, NULL);
}

static int own_malloc_trim(size_t spared)
{
	struct heap heap = look_at_heap();
	int result = next()->malloc_trim(spared);

	note_trimming(heap);
	return result;
}

EXPORT_UNLISTED(own_malloc_trim, malloc_trim);

/*
 * A large block is a mapping of its own. Its header has the distance back to the mapping's start,
 * and the size from there on. Returns the mapping's size if it is watched, and else 0.
 */
static size_t watched_mapping_of(size_t *block, char **start)
{
	size_t size;

	if (!has_watches() || !block || next()->has_own_allocator || !(block[-1] & BLOCK_IS_MAPPED))
		return 0;
	*start = (char *)&block[-2] - block[-2];
	size = block[-2] + (block[-1] & ~BLOCK_FLAGS);
	return is_watched((uintptr_t)*start, size) ? size : 0;
}

static void own_free(size_t *block)
{
	struct heap heap = look_at_heap();
	char *start;
	size_t size = watched_mapping_of(block, &start);

	if (size) {
		size_t header[] = { block[-2], block[-1] };
		struct kept kept = {};

		keep(&kept, start, size, true);
		memcpy(&block[-2], header, sizeof(header));
	}
	next()->free(block);
	note_trimming(heap);
}

EXPORT_UNLISTED(own_free, free);

static void *own_realloc(void *block, size_t size)
{
	struct heap heap = look_at_heap();
	char *start;
	void *copy;

	if (!watched_mapping_of(block, &start)) {
		copy = next()->realloc(block, size);
		note_trimming(heap);
		return copy;
	}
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
