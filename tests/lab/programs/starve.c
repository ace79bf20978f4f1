// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Makes each allocation of each verb that creates something fail in turn, on a kernel that has
 * fault injection. Prints for each verb how many allocations it made, and how often it then failed.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "buffers.h"

#define SIZE (4 << 20)

static struct end end;
static struct ibv_srq *srq;
static int udmabuf;
static int countdown;
static long left;

static void set_countdown(long count)
{
	must(dprintf(countdown, "%ld", count) > 0, "fail-nth");
}

/* A verb calls this as soon as it has its result, so that undoing it does not fail. */
static void *made(void *object)
{
	char text[32] = "";

	must(pread(countdown, text, sizeof(text) - 1, 0) > 0, "fail-nth");
	set_countdown(0);
	left = atol(text);
	return object;
}

static bool context(void)
{
	struct ibv_context *opened = made(ibv_open_device(end.context->device));

	return opened && !ibv_close_device(opened);
}

static bool pd(void)
{
	struct ibv_pd *domain = made(ibv_alloc_pd(end.context));

	return domain && !ibv_dealloc_pd(domain);
}

static bool mr(void)
{
	struct ibv_mr *region = made(ibv_reg_mr(end.pd, end.buffer, SIZE, ALL_ACCESS));

	return region && !ibv_dereg_mr(region);
}

static bool odp(void)
{
	struct ibv_mr *region = ibv_reg_mr(end.pd, NULL, SIZE_MAX,
					   ALL_ACCESS | IBV_ACCESS_ON_DEMAND);
	struct ibv_sge sge = { (uintptr_t)end.buffer, 4096, region ? region->lkey : 0 };
	bool mapped = region && !ibv_advise_mr(end.pd, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE,
					       IBV_ADVISE_MR_FLAG_FLUSH, &sge, 1);

	return made(region) && !ibv_dereg_mr(region) && mapped;
}

static bool dmabuf(void)
{
	struct ibv_mr *region = made(ibv_reg_dmabuf_mr(end.pd, 0, SIZE, 0, udmabuf, ALL_ACCESS));

	return region && !ibv_dereg_mr(region);
}

static bool dm(void)
{
	struct ibv_alloc_dm_attr wanted = { .length = 8192 };
	struct ibv_dm *memory = ibv_alloc_dm(end.context, &wanted);
	struct ibv_mr *region = made(memory ? ibv_reg_dm_mr(end.pd, memory, 0, 8192,
							    IBV_ACCESS_ZERO_BASED) : NULL);
	bool freed = region && !ibv_dereg_mr(region);

	return memory && !ibv_free_dm(memory) && freed;
}

static bool rereg(void)
{
	int err = ibv_rereg_mr(end.mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, end.buffer, SIZE, 0);

	made(NULL);
	ibv_dereg_mr(end.mr);
	end.mr = ibv_reg_mr(end.pd, end.buffer, SIZE / 2, ALL_ACCESS);
	must(end.mr, "ibv_reg_mr");
	return !err;
}

static bool mw(void)
{
	struct ibv_mw *window = made(ibv_alloc_mw(end.pd, IBV_MW_TYPE_2));

	return window && !ibv_dealloc_mw(window);
}

static bool cq(void)
{
	struct ibv_cq *queue = made(ibv_create_cq(end.context, 4096, NULL, end.channel, 0));

	return queue && !ibv_destroy_cq(queue);
}

static bool resize_cq(void)
{
	return made(ibv_resize_cq(end.cq, 8192) ? NULL : end.cq) && !ibv_resize_cq(end.cq, 1024);
}

static bool shared_queue(void)
{
	struct ibv_srq_init_attr init = { .attr = { 1024, 4 } };
	struct ibv_srq *queue = made(ibv_create_srq(end.pd, &init));

	return queue && !ibv_destroy_srq(queue);
}

static void renew_srq(void)
{
	struct ibv_srq_init_attr init = { .attr = { 1024, 4 } };

	must(!srq || !ibv_destroy_srq(srq), "destroying an SRQ");
	srq = ibv_create_srq(end.pd, &init);
	must(srq, "making an SRQ");
}

/* An SRQ that has grown does not shrink again. */
static bool resize_srq(void)
{
	struct ibv_srq_attr large = { .max_wr = 2048 };
	bool grown = made(ibv_modify_srq(srq, &large, IBV_SRQ_MAX_WR) ? NULL : srq);

	renew_srq();
	return grown;
}

static bool qp(void)
{
	struct ibv_qp *pair = made(ibv_create_qp(end.pd, &end.init));

	return pair && !ibv_destroy_qp(pair);
}

/*
 * No XRC target QP is made in it. If one of the RDMA core's own allocations fails there, its
 * create_xrc_qp_user() keeps a hold on the domain, on any device, and the domain leaks.
 */
static bool xrc_domain(void)
{
	struct ibv_xrcd_init_attr init = { IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, -1,
					   O_CREAT };
	struct ibv_xrcd *domain = made(ibv_open_xrcd(end.context, &init));

	return domain && !ibv_close_xrcd(domain);
}

static bool ah(void)
{
	struct ibv_ah_attr attr = { .dlid = 1, .port_num = 1 };
	struct ibv_ah *handle = made(ibv_create_ah(end.pd, &attr));

	return handle && !ibv_destroy_ah(handle);
}

static void starve(const char *name, bool (*verb)(void))
{
	int nth = 0, failures = 0;
	bool succeeded;

	do {
		set_countdown(++nth);
		succeeded = verb();
		failures += !succeeded;
	} while (!left);
	if (!succeeded)
		errx(1, "%s fails with all the memory that it wants", name);
	printf("%s %d %d\n", name, nth - 1, failures);
}

#define STARVE(verb) starve(#verb, verb)

int main(void)
{
	struct end other;

	end_open(&other, 0, SIZE);
	udmabuf = end_use_udmabuf(&other, SIZE);
	countdown = open("/proc/thread-self/fail-nth", O_RDWR);
	end_open(&end, 0, SIZE);
	renew_srq();
	must(countdown >= 0, "starting");

	STARVE(context);
	STARVE(pd);
	STARVE(mr);
	STARVE(odp);
	STARVE(dmabuf);
	STARVE(dm);
	STARVE(rereg);
	STARVE(mw);
	STARVE(cq);
	STARVE(resize_cq);
	STARVE(shared_queue);
	STARVE(resize_srq);
	STARVE(qp);
	STARVE(xrc_domain);
	STARVE(ah);
	return 0;
}
