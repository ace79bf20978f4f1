// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Paths in a guest that has two HCAs of two ports each, on switch ports 1 to 4,
 * with an LMC of 1.
 */
#include <stdlib.h>

#include "verbs.h"

static struct end a, b;

static void second_lids(void)
{
	struct end from = a, to = b;
	struct ibv_sge sge = end_sge(&to, 0, 4096);
	struct address second;
	struct ibv_wc wc;

	from.init.qp_type = IBV_QPT_UD;
	to.init.qp_type = IBV_QPT_UD;
	end_make_qp(&from);
	end_make_qp(&to);
	second = end_address(&to);
	second.lid++;
	from.attr.ah_attr.src_path_bits = 1;
	end_connect(&from, second);
	end_connect(&to, end_address(&from));
	must(!post_recv(&to, 0, &sge, 1) && !perform(&from, IBV_WR_SEND, 100), "sending");
	must(next_completion(to.cq, &wc, TIMEOUT_MS) && !memcmp(a.buffer, b.buffer + 40, 100),
	     "receiving");
	must(wc.dlid_path_bits == 1 && wc.slid == to.peer.lid + 1, "the path bits");
}

static void arm(struct end *end, uint8_t port, uint16_t lid)
{
	struct ibv_qp_attr attr = {
		.alt_ah_attr = { .dlid = lid, .port_num = port },
		.alt_port_num = port,
		.alt_timeout = 14,
		.path_mig_state = IBV_MIG_REARM,
	};

	must(!ibv_modify_qp(end->qp, &attr, IBV_QP_ALT_PATH | IBV_QP_PATH_MIG_STATE), "arming");
}

static void failover(void)
{
	struct ibv_port_attr spare;

	ends_connect(&a, &b);
	must(!ibv_query_port(a.context, 2, &spare), "ibv_query_port");
	arm(&a, 2, a.peer.lid);
	arm(&b, 1, spare.lid);
	must(!perform(&a, IBV_WR_RDMA_WRITE, 0), "the write that arms both ends");

	must(!system("ibportstate -D 0,1 3 disable"), "disabling the link");
	must(next_event(&a, TIMEOUT_MS) == IBV_EVENT_PORT_ERR, "the event of a port going down");
	must(!perform(&a, IBV_WR_RDMA_WRITE, a.size) && !memcmp(a.buffer, b.buffer, a.size),
	     "writing by the other port");
	must(next_event(&a, TIMEOUT_MS) == IBV_EVENT_PATH_MIG &&
	     next_event(&b, TIMEOUT_MS) == IBV_EVENT_PATH_MIG, "the events of migration");

	must(!system("ibportstate -D 0,1 3 enable"), "enabling the link");
	must(next_event(&a, TIMEOUT_MS) == IBV_EVENT_PORT_ACTIVE, "the event of a port coming up");
}

int main(void)
{
	end_open(&a, 1, 1 << 20);
	end_open(&b, 0, 1 << 20);
	fill_random(a.buffer, a.size, 1);
	second_lids();
	failover();
	return 0;
}
