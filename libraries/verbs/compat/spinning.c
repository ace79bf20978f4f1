// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Makes a thread that polls in vain give way, on a native host.
 *
 * A real HCA needs no CPU, and a real cluster has a core for each rank. Here, ranks that spin can
 * outnumber the cores, and keep them from the fabric and from the one rank that has work. So they
 * nap, for long enough that together they take half of the machine. With no more processes than
 * cores, or with a core to spare, polling never makes a system call.
 */
#include <ccan/minmax.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define WEFT_POLLS_PER_LOOK	16
#define WEFT_SPIN_NS		50000

static __thread struct {
	unsigned int polls;	/* in a row that found nothing */
	int64_t began;
	int64_t resumed;	/* after the last nap */
	int64_t looked;
} weft_spin;

static int (*weft_plain_start_poll)(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr);

static int64_t weft_now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

/*
 * The number before the slash in "0.10 0.20 0.30 2/150 4242". Polling is no point of cancellation.
 */
static unsigned int weft_count_runnable(void)
{
	int fd = syscall(SYS_openat, AT_FDCWD, "/proc/loadavg", O_RDONLY | O_CLOEXEC);
	char text[128] = {}, *field;
	unsigned int count = 0;

	syscall(SYS_read, fd, text, sizeof(text) - 1);
	syscall(SYS_close, fd);
	for (field = text; *field && *field != '/'; field++)
		count = *field == ' ' ? 0 : 10 * count + *field - '0';
	return count;
}

static void weft_give_way(const struct weft_crowd *crowd)
{
	int64_t now = weft_now(), nap = 2L * WEFT_SPIN_NS * crowd->processes / crowd->cores;
	int error = errno;

	/* A thread that polls only now and then has other work, and may hold a lock. */
	if (weft_spin.polls == WEFT_POLLS_PER_LOOK)
		weft_spin.began = now;
	if (weft_spin.polls == WEFT_POLLS_PER_LOOK || now - weft_spin.looked > WEFT_SPIN_NS)
		weft_spin.resumed = now;
	weft_spin.looked = now;
	if (now - weft_spin.resumed < WEFT_SPIN_NS)
		return;
	nap = min_t(int64_t, nap, (now - weft_spin.began) / 2);
	if (weft_count_runnable() > crowd->cores)
		syscall(SYS_nanosleep, &(struct timespec){ .tv_nsec = nap }, NULL);
	weft_spin.resumed = weft_now();
	errno = error;
}

static void weft_note_poll(struct ibv_context *ibctx, bool is_in_vain)
{
	const struct weft_crowd *crowd = (void *)to_weft_context(ibctx)->doorbells->reserved2;

	if (likely(crowd->processes <= crowd->cores))
		return;
	weft_spin.polls = is_in_vain ? weft_spin.polls + 1 : 0;
	if (is_in_vain && !(weft_spin.polls % WEFT_POLLS_PER_LOOK))
		weft_give_way(crowd);
}

static int weft_poll_cq_gently(struct ibv_cq *cq, int count, struct ibv_wc *wc)
{
	int found = weft_poll_cq(cq, count, wc);

	weft_note_poll(cq->context, !found);
	return found;
}

static int weft_start_poll_gently(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr)
{
	int err = weft_plain_start_poll(cq, attr);

	weft_note_poll(cq->context, err == ENOENT);
	return err;
}

static struct ibv_cq_ex *weft_create_gentle_cq(struct ibv_context *ibctx,
					       struct ibv_cq_init_attr_ex *attr)
{
	struct ibv_cq_ex *cq = weft_create_cq_ex(ibctx, attr);

	if (cq) {
		weft_plain_start_poll = cq->start_poll;
		cq->start_poll = weft_start_poll_gently;
	}
	return cq;
}

void weft_poll_gently(struct verbs_context_ops *ops)
{
	ops->poll_cq = weft_poll_cq_gently;
	ops->create_cq_ex = weft_create_gentle_cq;
}
