// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A first RDMA write: the writer puts a text into the target's memory, and the
 * target's CPU takes no part in that.
 *
 *	./write			on the target
 *	./write TEXT		on the writer, in the same shared folder
 */
#include <err.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define PORT 1

/* What each end must tell the other by some other way. Here that is a file. */
struct card {
	uint16_t lid;
	uint32_t qp;
	uint32_t rkey;
	uint64_t address;
};

static char buffer[10000];

static void *need(void *object, const char *verb)
{
	if (!object)
		err(1, "%s", verb);
	return object;
}

static struct card swap_cards(struct card card, const char *mine, const char *theirs)
{
	FILE *file = need(fopen(mine, "w"), mine);
	size_t count = 0;

	fwrite(&card, sizeof(card), 1, file);
	fclose(file);
	while (!count) {
		usleep(100000);
		file = fopen(theirs, "r");
		if (file) {
			count = fread(&card, sizeof(card), 1, file);
			fclose(file);
		}
	}
	unlink(theirs);
	return card;
}

/* A QP goes from RESET to INIT, to "ready to receive", and to "ready to send". */
static void connect_qp(struct ibv_qp *qp, struct card peer)
{
	struct ibv_qp_attr init = {
		.qp_state = IBV_QPS_INIT,
		.port_num = PORT,
		.qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
	};
	struct ibv_qp_attr rtr = {
		.qp_state = IBV_QPS_RTR,
		.ah_attr = { .dlid = peer.lid, .port_num = PORT },
		.dest_qp_num = peer.qp,
		.path_mtu = IBV_MTU_4096,
	};
	/* What is not acknowledged in 4.096 us * 2^18, a second, is sent again. */
	struct ibv_qp_attr rts = { .qp_state = IBV_QPS_RTS, .timeout = 18, .retry_cnt = 7 };

	if (ibv_modify_qp(qp, &init, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
			  IBV_QP_ACCESS_FLAGS) ||
	    ibv_modify_qp(qp, &rtr, IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
			  IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER) ||
	    ibv_modify_qp(qp, &rts, IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
			  IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC))
		errx(1, "ibv_modify_qp");
}

static int write_text(struct ibv_qp *qp, struct ibv_mr *mr, struct card peer, const char *text)
{
	struct ibv_sge source = { (uintptr_t)buffer, sizeof(buffer), mr->lkey };
	struct ibv_send_wr *refused, request = {
		.opcode = IBV_WR_RDMA_WRITE,
		.sg_list = &source,
		.num_sge = 1,
		.wr.rdma = { peer.address, peer.rkey },
		.send_flags = IBV_SEND_SIGNALED,
	};
	struct ibv_wc completion;

	snprintf(buffer, sizeof(buffer) - 1, "%s", text);
	buffer[sizeof(buffer) - 1] = 1;
	if (ibv_post_send(qp, &request, &refused))
		errx(1, "ibv_post_send");
	while (!ibv_poll_cq(qp->send_cq, 1, &completion))
		;
	printf("the write has completed: %s\n", ibv_wc_status_str(completion.status));
	return completion.status != IBV_WC_SUCCESS;
}

/* A write gives its target no completion, so this watches the last byte. */
static int await_text(void)
{
	while (!__atomic_load_n(&buffer[sizeof(buffer) - 1], __ATOMIC_ACQUIRE))
		usleep(1000);
	printf("my memory now says: %s\n", buffer);
	return 0;
}

int main(int argc, char **argv)
{
	struct ibv_device **devices = need(ibv_get_device_list(NULL), "ibv_get_device_list");
	struct ibv_context *hca = need(ibv_open_device(need(devices[0], "no HCA")), "opening it");
	/* Only the QPs of a protection domain can use its memory regions. */
	struct ibv_pd *pd = need(ibv_alloc_pd(hca), "ibv_alloc_pd");
	/* This pins the pages, tells the HCA where they are, and gives keys to them. */
	struct ibv_mr *mr = need(ibv_reg_mr(pd, buffer, sizeof(buffer), IBV_ACCESS_LOCAL_WRITE |
					    IBV_ACCESS_REMOTE_WRITE), "ibv_reg_mr");
	struct ibv_cq *cq = need(ibv_create_cq(hca, 1, NULL, NULL, 0), "ibv_create_cq");
	struct ibv_qp_init_attr wanted = {
		.qp_type = IBV_QPT_RC,
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { .max_send_wr = 1, .max_send_sge = 1 },
	};
	struct ibv_qp *qp = need(ibv_create_qp(pd, &wanted), "ibv_create_qp");
	struct ibv_port_attr port;
	struct card card;

	if (ibv_query_port(hca, PORT, &port))
		errx(1, "ibv_query_port");
	card = (struct card){ port.lid, qp->qp_num, mr->rkey, (uintptr_t)buffer };
	card = argc > 1 ? swap_cards(card, "writer.card", "target.card") :
			  swap_cards(card, "target.card", "writer.card");
	connect_qp(qp, card);
	return argc > 1 ? write_text(qp, mr, card, argv[1]) : await_text();
}
