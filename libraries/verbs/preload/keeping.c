// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Keeps a registered range's pages when the program unmaps them, as pinning would.
 * lab/native/pin.hpp has the fabric's half.
 */
#include <sched.h>
#include <sys/param.h>

#include "preload.h"

struct job {
	struct kept *kept;
	uintptr_t start, end;
	bool also_shared;
};

static void tell(int kind, uintptr_t start, size_t size, uintptr_t to)
{
	struct weft_call call = { .kind = kind, .address = start, .size = size, .argument = to };

	weft_native_call(&call, NULL);
}

void begin_move(const void *address, size_t size)
{
	tell(WEFT_CALL_BEGIN_MOVE, (uintptr_t)address, size, 0);
}

void end_move(const void *address, size_t size, const void *to)
{
	tell(WEFT_CALL_END_MOVE, (uintptr_t)address, size, (uintptr_t)to);
}

/* Moves one mapping's pages to a hidden place, and leaves the range mapped but empty. */
static void hide(struct kept *kept, uintptr_t start, size_t size, bool exists)
{
	const int flags = MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP;
	long to = exists ? SYS(mmap, 0, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1) : 0;

	to = MAX(to, 0);
	tell(WEFT_CALL_BEGIN_MOVE, start, size, to);
	if (to && SYS(mremap, start, size, size, flags, to) == to)
		SYS(madvise, to, size, MADV_DONTFORK);
	else
		to = 0;
	tell(WEFT_CALL_END_HIDING, start, size, to);
	if (to && kept->count < sizeof(kept->pieces) / sizeof(*kept->pieces))
		kept->pieces[kept->count++] = (struct kept_piece){ start, to, size };
}

static long do_job(struct job *job)
{
	while (job->start < job->end && is_watched(job->start, job->end - job->start)) {
		struct weft_call call = { WEFT_CALL_UNMAP, -1, 0, job->start,
		job->end - job->start };
		long result = weft_native_call(&call, NULL);
		struct mapping first;

		if (result != 1)
			return result;
		first = mapping_at(call.address);
		job->start = MIN(first.end, call.address + call.size);
		if (job->also_shared || !first.is_shared)
			hide(job->kept, call.address, job->start - call.address, first.exists);
	}
	return 0;
}

static int do_job_with_no_files(void *job)
{
	SYS(close_range, 0, ~0U);
	return do_job(job);
}

/* A call needs descriptors. For a program that has none left, a thread has a table of its own. */
static __attribute__((noinline)) void do_job_in_a_thread(struct job *job)
{
	long stack[2048] __attribute__((aligned(16)));
	uint64_t all = ~0ULL, earlier;

	SYS(rt_sigprocmask, SIG_SETMASK, &all, &earlier, sizeof(all));
	clone(do_job_with_no_files, &stack + 1,
	      CLONE_VM | CLONE_SIGHAND | CLONE_THREAD | CLONE_VFORK,
	      job);
	SYS(rt_sigprocmask, SIG_SETMASK, &earlier, NULL, sizeof(all));
}

void keep(struct kept *kept, const void *address, size_t size, bool also_shared)
{
	struct job job = { kept, (uintptr_t)address, (uintptr_t)address + size, also_shared };

	if (has_watches() && !(job.start % getpagesize()) && do_job(&job) == -EMFILE)
		do_job_in_a_thread(&job);
}

void put_back(const struct kept *kept)
{
	for (unsigned int i = 0; i < kept->count; i++) {
		const struct kept_piece *each = &kept->pieces[i];

		begin_move((void *)each->place, each->size);
		SYS(madvise, each->place, each->size, MADV_DOFORK);
		SYS(mremap, each->place, each->size, each->size, MREMAP_MAYMOVE | MREMAP_FIXED,
		    each->start);
		end_move((void *)each->place, each->size, (void *)each->start);
	}
}
