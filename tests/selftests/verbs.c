// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <err.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

#include "verbs.h"

void must(bool ok, const char *what)
{
	if (!ok)
		err(1, "%s", what);
}

static void end_defaults(struct end *end)
{
	end->init = (struct ibv_qp_init_attr){
		.qp_type = IBV_QPT_RC,
		.send_cq = end->cq,
		.recv_cq = end->cq,
		.cap = { 128, 128, 4, 4, 64 },
	};
	end->attr = (struct ibv_qp_attr){
		.port_num = 1,
		.qkey = QKEY,
		.qp_access_flags = ALL_ACCESS,
		.path_mtu = IBV_MTU_4096,
		.sq_psn = 0xffff00,
		.rq_psn = 0xffff00,
		.max_rd_atomic = 16,
		.max_dest_rd_atomic = 16,
		.min_rnr_timer = 12,
		.timeout = 14,
		.retry_cnt = 7,
		.rnr_retry = 7,
		.ah_attr.port_num = 1,
	};
}

void end_open(struct end *end, int device, size_t size)
{
	int count = 0;
	struct ibv_device **devices = ibv_get_device_list(&count);

	must(device < count, "finding a device");
	*end = (struct end){ .context = ibv_open_device(devices[device]), .size = size };
	must(end->context, "ibv_open_device");
	ibv_free_device_list(devices);

	end->pd = ibv_alloc_pd(end->context);
	end->channel = ibv_create_comp_channel(end->context);
	end->cq = ibv_create_cq(end->context, 1024, NULL, end->channel, 0);
	must(end->pd && end->channel && end->cq, "making a PD and a CQ");

	end->buffer = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	must(end->buffer != MAP_FAILED, "mmap");
	/* Small pages, so that the buffer is scattered in the guest's memory. */
	madvise(end->buffer, size, MADV_NOHUGEPAGE);
	end->mr = ibv_reg_mr(end->pd, end->buffer, size, ALL_ACCESS | IBV_ACCESS_MW_BIND);
	must(end->mr, "ibv_reg_mr");
	end_defaults(end);
}

void end_make_qp(struct end *end)
{
	end->qp = ibv_create_qp(end->pd, &end->init);
	must(end->qp, "ibv_create_qp");
}

struct address end_address(const struct end *end)
{
	struct address own = { (uintptr_t)end->buffer, end->mr->rkey, end->qp->qp_num };
	struct ibv_port_attr port;

	must(!ibv_query_port(end->context, end->attr.port_num, &port), "ibv_query_port");
	must(!ibv_query_gid(end->context, end->attr.port_num, end->attr.ah_attr.grh.sgid_index,
			    &own.gid), "ibv_query_gid");
	own.lid = port.lid;
	return own;
}

static void step(struct end *end, enum ibv_qp_state state, int ud, int connected, int reliable)
{
	enum ibv_qp_type type = end->qp->qp_type;
	int mask = type == IBV_QPT_UD ? ud : connected | (type == IBV_QPT_UC ? 0 : reliable);

	end->attr.qp_state = state;
	must(!ibv_modify_qp(end->qp, &end->attr, IBV_QP_STATE | mask), "ibv_modify_qp");
}

void end_connect(struct end *end, struct address peer)
{
	const int place = IBV_QP_PKEY_INDEX | IBV_QP_PORT;

	end->peer = peer;
	end->attr.dest_qp_num = peer.qpn;
	end->attr.ah_attr.dlid = end->router_lid ?: peer.lid;
	end->attr.ah_attr.grh.dgid = peer.gid;
	step(end, IBV_QPS_INIT, place | IBV_QP_QKEY, place | IBV_QP_ACCESS_FLAGS, 0);
	step(end, IBV_QPS_RTR, 0, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN,
	     IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
	step(end, IBV_QPS_RTS, IBV_QP_SQ_PSN, IBV_QP_SQ_PSN,
	     IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC);
	if (end->qp->qp_type == IBV_QPT_UD) {
		end->ah = ibv_create_ah(end->pd, &end->attr.ah_attr);
		must(end->ah, "ibv_create_ah");
	}
}

void ends_connect(struct end *a, struct end *b)
{
	end_make_qp(a);
	end_make_qp(b);
	end_connect(a, end_address(b));
	end_connect(b, end_address(a));
}

/* The kernel destroys whatever the test has left. */
void end_close(struct end *end)
{
	must(!ibv_close_device(end->context), "ibv_close_device");
	munmap(end->buffer, end->size);
}

struct ibv_sge end_sge(const struct end *end, size_t offset, size_t length)
{
	return (struct ibv_sge){ (uintptr_t)end->buffer + offset, length, end->mr->lkey };
}

struct ibv_send_wr end_request(const struct end *end, enum ibv_wr_opcode opcode,
			       struct ibv_sge *sges, int count)
{
	struct ibv_send_wr wr = {
		.opcode = opcode,
		.send_flags = IBV_SEND_SIGNALED,
		.sg_list = sges,
		.num_sge = count,
	};

	if (end->qp->qp_type == IBV_QPT_UD) {
		wr.wr.ud.ah = end->ah;
		wr.wr.ud.remote_qpn = end->peer.qpn;
		wr.wr.ud.remote_qkey = QKEY;
	} else if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		wr.wr.atomic.remote_addr = end->peer.addr;
		wr.wr.atomic.rkey = end->peer.rkey;
		wr.wr.atomic.compare_add = 1;
	} else {
		wr.wr.rdma.remote_addr = end->peer.addr;
		wr.wr.rdma.rkey = end->peer.rkey;
	}
	return wr;
}

int post_send(struct end *end, struct ibv_send_wr wr)
{
	struct ibv_send_wr *bad = NULL;
	int result = ibv_post_send(end->qp, &wr, &bad);

	must(!result || bad == &wr, "bad_wr of a refused send");
	return result;
}

int post_recv(struct end *end, uint64_t id, struct ibv_sge *sges, int count)
{
	struct ibv_recv_wr *bad = NULL, wr = { .wr_id = id, .sg_list = sges, .num_sge = count };
	int result = end->init.srq ? ibv_post_srq_recv(end->init.srq, &wr, &bad) :
				     ibv_post_recv(end->qp, &wr, &bad);

	must(!result || bad == &wr, "bad_wr of a refused receive");
	return result;
}

int set_state(struct end *end, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = { .qp_state = state };

	return ibv_modify_qp(end->qp, &attr, IBV_QP_STATE);
}

double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

bool next_completion(struct ibv_cq *cq, struct ibv_wc *wc, int milliseconds)
{
	double end = seconds() + milliseconds / 1e3;

	while (seconds() < end) {
		if (ibv_poll_cq(cq, 1, wc))
			return true;
	}
	return ibv_poll_cq(cq, 1, wc);
}

int next_status(struct end *end)
{
	struct ibv_wc wc;

	return next_completion(end->cq, &wc, TIMEOUT_MS) ? (int)wc.status : -1;
}

int perform(struct end *end, enum ibv_wr_opcode opcode, size_t length)
{
	struct ibv_sge sge = end_sge(end, 0, length);

	must(!post_send(end, end_request(end, opcode, &sge, 1)), "ibv_post_send");
	return next_status(end);
}

int next_event(struct end *end, int milliseconds)
{
	struct pollfd ready = { .fd = end->context->async_fd, .events = POLLIN };
	struct ibv_async_event event;

	/* The subnet manager may touch the port at any time. */
	do {
		if (poll(&ready, 1, milliseconds) != 1 || ibv_get_async_event(end->context, &event))
			return -1;
		ibv_ack_async_event(&event);
	} while (event.event_type == IBV_EVENT_CLIENT_REREGISTER);
	return event.event_type;
}

/* SplitMix64. */
uint64_t next_random(uint64_t *state)
{
	uint64_t z = *state += 0x9e3779b97f4a7c15ULL;

	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9ULL;
	z = (z ^ z >> 27) * 0x94d049bb133111ebULL;
	return z ^ z >> 31;
}

void fill_random(uint8_t *bytes, size_t size, uint64_t seed)
{
	uint64_t word;

	for (; size >= sizeof(word); size -= sizeof(word), bytes += sizeof(word)) {
		word = next_random(&seed);
		memcpy(bytes, &word, sizeof(word));
	}
	word = next_random(&seed);
	memcpy(bytes, &word, size);
}
