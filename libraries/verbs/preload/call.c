// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Calls the fabric, and runs the errands that it answers with. */
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/un.h>
#include <time.h>

#include "preload.h"

#define GRANULE_SHIFT	18
#define GRANULES	65536

/* A child of fork() finds this zeroed, since to the fabric it is a new process. */
struct state {
	uintptr_t guard;
	int watches;
	uint64_t watches_begun;
	/* How many watched ranges touch each granule of addresses, and those that alias it. */
	int granules[GRANULES];
};

static struct state *state;

void complain(const char *text)
{
	SYS(write, STDERR_FILENO, text, strlen(text));
}

/* Maps memory and stores its address, unless another thread does so first. */
static long map_once(uintptr_t *place, uintptr_t hint, size_t size, int advice)
{
	uintptr_t none = 0;
	long memory;

	if (__atomic_load_n(place, __ATOMIC_ACQUIRE))
		return 0;
	memory = SYS(mmap, hint, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	if (memory < 0)
		return memory;
	SYS(madvise, memory, size, advice);
	if (!__atomic_compare_exchange_n(place, &none, memory, false, __ATOMIC_ACQ_REL,
					 __ATOMIC_ACQUIRE))
		SYS(munmap, memory, size);
	return 0;
}

static long make_guard(void)
{
	long err = map_once((uintptr_t *)&state, 0, sizeof(*state), MADV_WIPEONFORK);
	uintptr_t hint = 0;

	if (err || state->guard)
		return err;
	SYS(getrandom, &hint, sizeof(hint));
	return map_once(&state->guard, 1UL << 45 | (hint & ((1UL << 44) - 1)), 1, MADV_DONTFORK);
}

static size_t granules_of(uintptr_t start, size_t size)
{
	return MIN(((start + size - 1) >> GRANULE_SHIFT) - (start >> GRANULE_SHIFT) + 1, GRANULES);
}

static int *granule(uintptr_t start, size_t index)
{
	return &state->granules[((start >> GRANULE_SHIFT) + index) % GRANULES];
}

static void count_watch(uintptr_t start, size_t size, int change)
{
	for (size_t i = granules_of(start, size); i--;)
		__atomic_fetch_add(granule(start, i), change, __ATOMIC_RELAXED);
	__atomic_fetch_add(&state->watches_begun, change > 0, __ATOMIC_RELAXED);
	__atomic_fetch_add(&state->watches, change, __ATOMIC_RELEASE);
}

bool has_watches(void)
{
	return state && __atomic_load_n(&state->watches, __ATOMIC_ACQUIRE);
}

uint64_t watches_begun(void)
{
	return __atomic_load_n(&state->watches_begun, __ATOMIC_RELAXED);
}

bool is_watched(uintptr_t start, size_t size)
{
	if (!size || !has_watches())
		return false;
	for (size_t i = granules_of(start, size); i--;)
		if (__atomic_load_n(granule(start, i), __ATOMIC_RELAXED))
			return true;
	return false;
}

union one_descriptor {
	struct cmsghdr header;
	struct {
		char header_bytes[CMSG_LEN(0)];
		int fd;
	};
	char padded[CMSG_SPACE(sizeof(int))];
};

static long send_call(const struct weft_call *call, int for_answer)
{
	struct sockaddr_un fabric = { AF_UNIX, WEFT_HOST_FOLDER "/" WEFT_SOCKET_NAME };
	union one_descriptor control = { { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
	struct iovec part = { (void *)call, sizeof(*call) };
	struct msghdr message = { &fabric, sizeof(fabric), &part, 1, &control, sizeof(control) };
	long result, sender = SYS(socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC);

	if (sender < 0)
		return sender;
	control.fd = for_answer;
	do
		result = SYS(sendmsg, sender, &message, MSG_NOSIGNAL);
	while (result == -EINTR);
	SYS(close, sender);
	return result == -ECONNREFUSED ? -EIO : MIN(result, 0);
}

static long receive_answer(int socket, struct weft_answer *answer, int *descriptor)
{
	union one_descriptor control = { .fd = -1 };
	struct iovec part = { answer, sizeof(*answer) };
	struct msghdr message = { NULL, 0, &part, 1, &control, sizeof(control) };
	long size;

	do
		size = SYS(recvmsg, socket, &message, MSG_CMSG_CLOEXEC);
	while (size == -EINTR);
	*descriptor = control.fd;
	return size == sizeof(*answer) ? 0 : -EIO;
}

/* Each call has sockets of its own, so threads, children and signal handlers share nothing. */
static void exchange(const struct weft_call *call, struct weft_answer *answer, int *descriptor)
{
	int ends[2];
	long err = SYS(socketpair, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends);

	*descriptor = -1;
	if (!err) {
		err = send_call(call, ends[1]);
		SYS(close, ends[1]);
		err = err ?: receive_answer(ends[0], answer, descriptor);
		SYS(close, ends[0]);
	}
	if (err)
		*answer = (struct weft_answer){ .result = err };
}

static void pause_for(uint64_t ms)
{
	struct timespec time = { ms / 1000, ms % 1000 * 1000000 };

	SYS(nanosleep, &time);
}

/* Returns a result that replaces the call's, or 0. */
static long run_errand(const struct weft_errand *errand, struct weft_call *call, int *descriptor)
{
	uintptr_t start = errand->address;
	size_t size = errand->size;
	uint64_t number = *descriptor;

	switch (errand->kind) {
	case WEFT_ERRAND_WAIT:
		pause_for(size);
		call->waited_ms += size;
		return 0;
	case WEFT_ERRAND_POPULATE:
		call->has_populated = true;
		number = errand->argument ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;
		return SYS(madvise, start, size, number) ? -EFAULT : 0;
	case WEFT_ERRAND_STORE_FD:
		memcpy((void *)start, &number, size);
		*descriptor = -1;
		return 0;
	case WEFT_ERRAND_SHARE:
		return SYS(mmap, start, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
			   *descriptor, errand->argument) < 0 ? -ENOMEM : 0;
	case WEFT_ERRAND_UNSHARE:
		SYS(mmap, start, size, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1);
		return 0;
	case WEFT_ERRAND_WATCH:
	case WEFT_ERRAND_UNWATCH:
		count_watch(start, size, errand->kind == WEFT_ERRAND_WATCH ? 1 : -1);
		return 0;
	case WEFT_ERRAND_KEEP:
		call->address = start;
		call->size = size;
		return 1;
	default:
		SYS(munmap, start, size);
		return 0;
	}
}

/* Yama lets only a process's ancestors read it, unless it says otherwise. */
static void exchange_as_readable(const struct weft_call *call, struct weft_answer *answer,
				 int *descriptor)
{
	exchange(call, answer, descriptor);
	if (answer->result != -WEFT_UNREADABLE)
		return;
	SYS(prctl, PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	exchange(call, answer, descriptor);
	if (answer->result != -WEFT_UNREADABLE)
		return;
	complain("weft: the fabric may not read this process's memory, so it has no HCA. ");
	complain("It must be dumpable, have its first thread, and run as the lab's user. ");
	complain("See \"weft doctor --native all\".\n");
	answer->result = -EACCES;
}

__attribute__((visibility("default"))) long weft_native_call(struct weft_call *call,
							     int *descriptor)
{
	struct weft_call rest = { .kind = WEFT_CALL_SYNC };
	long result = make_guard() ?: -WEFT_RESTART;
	struct weft_answer answer = {};
	int given;

	while (result == -WEFT_RESTART || answer.has_more) {
		struct weft_call *now = result == -WEFT_RESTART ? call : &rest;

		now->guard = state->guard;
		exchange_as_readable(now, &answer, &given);
		if (now == call)
			result = answer.result;
		for (unsigned int i = 0; i < answer.count; i++)
			result = run_errand(&answer.errands[i], call, &given) ?: result;
		if (given >= 0 && descriptor)
			*descriptor = given;
		else if (given >= 0)
			SYS(close, given);
	}
	return result;
}
