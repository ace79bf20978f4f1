// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * What perftest does not measure. Each QP here is connected to itself, or to
 * one on the guest's other HCA.
 *
 * usage: objects DEVICE GID-INDEX connect     prints microseconds for one QP
 *        objects DEVICE GID-INDEX register    prints milliseconds for 1 GiB
 *        objects DEVICE GID-INDEX qps COUNT   holds idle QPs, and says "ready"
 *        objects DEVICE GID-INDEX contexts COUNT
 *        objects DEVICE GID-INDEX share COUNT OTHER-DEVICE BYTES
 *              keeps that many QPs busy, and prints the least and the most
 *              messages that any one completed
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "verbs.h"

#define REGION 65536
#define DEPTH 2

struct side {
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_mr *mr;
	struct ibv_ah_attr address;
};

static int gid_index;
static int message = REGION;

static struct side open_side(const char *name, int completions)
{
	struct ibv_device **device = ibv_get_device_list(NULL);
	struct ibv_context *context;
	struct ibv_port_attr port;
	struct side side = {};

	while (*device && strcmp(ibv_get_device_name(*device), name))
		device++;
	context = *device ? ibv_open_device(*device) : NULL;
	must(context && !ibv_query_port(context, 1, &port), name);
	side.pd = ibv_alloc_pd(context);
	side.cq = ibv_create_cq(context, completions, NULL, NULL, 0);
	side.mr = ibv_reg_mr(side.pd, calloc(1, REGION), REGION, ALL_ACCESS);
	side.address = (struct ibv_ah_attr){
		.grh = { .sgid_index = gid_index, .hop_limit = 1 },
		.dlid = port.lid,
		.is_global = port.link_layer == IBV_LINK_LAYER_ETHERNET,
		.port_num = 1,
	};
	must(side.cq && side.mr && !ibv_query_gid(context, 1, gid_index, &side.address.grh.dgid),
	     "the first objects");
	return side;
}

static struct ibv_qp *make_qp(const struct side *side)
{
	struct ibv_qp_init_attr init = {
		.send_cq = side->cq,
		.recv_cq = side->cq,
		.cap = { 16, 16, 1, 1 },
		.qp_type = IBV_QPT_RC,
		.sq_sig_all = 1,
	};
	struct ibv_qp *qp = ibv_create_qp(side->pd, &init);

	must(qp, "ibv_create_qp");
	return qp;
}

static void connect_qp(struct ibv_qp *qp, const struct side *far, const struct ibv_qp *peer)
{
	static const int masks[] = {
		[IBV_QPS_INIT] = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
		[IBV_QPS_RTR] = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
				IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
		[IBV_QPS_RTS] = IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
				IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC,
	};
	struct ibv_qp_attr attr = {
		.path_mtu = IBV_MTU_4096,
		.dest_qp_num = peer->qp_num,
		.qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
		.ah_attr = far->address,
		.port_num = 1,
		.timeout = 18,
		.retry_cnt = 7,
	};

	for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++)
		must(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | masks[attr.qp_state]), "connecting");
}

static void post_write(struct ibv_qp *qp, int id, const struct side *near, const struct side *far)
{
	struct ibv_sge sge = { (uintptr_t)near->mr->addr, message, near->mr->lkey };
	struct ibv_send_wr *bad, wr = {
		.wr_id = id,
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IBV_WR_RDMA_WRITE,
		.wr.rdma = { (uintptr_t)far->mr->addr, far->mr->rkey },
	};

	must(!ibv_post_send(qp, &wr, &bad), "ibv_post_send");
}

static int await_write(const struct side *side)
{
	struct ibv_wc wc;

	while (!ibv_poll_cq(side->cq, 1, &wc))
		;
	must(wc.status == IBV_WC_SUCCESS, ibv_wc_status_str(wc.status));
	return wc.wr_id;
}

/* With @used, each has carried a message before it falls idle. */
static double make_connected(const struct side *side, int count, bool used)
{
	double start = seconds();
	int i;

	for (i = 0; i < count; i++) {
		struct ibv_qp *qp = make_qp(side);

		connect_qp(qp, side, qp);
		if (used) {
			post_write(qp, 0, side, side);
			await_write(side);
		}
	}
	return (seconds() - start) / count;
}

static double time_registration(const struct side *side)
{
	const size_t size = 1 << 30;
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	double start = seconds();

	must(memory != MAP_FAILED && ibv_reg_mr(side->pd, memory, size, ALL_ACCESS), "ibv_reg_mr");
	return seconds() - start;
}

static void share(const struct side *near, const struct side *far, int count)
{
	struct ibv_qp **qps = calloc(count, sizeof(*qps));
	int *done = calloc(count, sizeof(*done));
	int i, least = INT32_MAX, most = 0;

	for (i = 0; i < count; i++) {
		struct ibv_qp *peer = make_qp(far);

		qps[i] = make_qp(near);
		connect_qp(qps[i], far, peer);
		connect_qp(peer, near, qps[i]);
	}
	for (i = 0; i < count * DEPTH; i++)
		post_write(qps[i % count], i % count, near, far);
	for (i = 0; i < count * 100; i++) {
		int id = await_write(near);

		done[id]++;
		post_write(qps[id], id, near, far);
	}
	for (i = 0; i < count; i++) {
		least = done[i] < least ? done[i] : least;
		most = done[i] > most ? done[i] : most;
	}
	printf("%d %d\n", least, most);
}

int main(int argc, char **argv)
{
	int count = argc > 4 ? atoi(argv[4]) : 1;
	struct side side;

	must(argc > 3, "see the top of objects.c for its usage");
	gid_index = atoi(argv[2]);
	side = open_side(argv[1], DEPTH * count);
	if (!strcmp(argv[3], "connect")) {
		make_connected(&side, 20, false);
		printf("%f\n", make_connected(&side, 500, false) * 1e6);
	} else if (!strcmp(argv[3], "register")) {
		printf("%f\n", time_registration(&side) * 1e3);
	} else if (!strcmp(argv[3], "share") && argc > 6) {
		struct side far = open_side(argv[5], 1);

		message = atoi(argv[6]);
		share(&side, &far, count);
	} else {
		bool contexts = !strcmp(argv[3], "contexts");

		make_connected(&side, contexts ? 1 : count, true);
		while (contexts && --count) {
			side = open_side(argv[1], DEPTH);
			make_connected(&side, 1, true);
		}
		puts("ready");
		fflush(stdout);
		pause();
	}
	return 0;
}
