// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A server that sends each message of one client back with its letters reversed.
 *
 *	./reverse			the server
 *	./reverse HOST TEXT...		its client
 */
#include <err.h>
#include <rdma/rdma_verbs.h>
#include <stdio.h>
#include <string.h>

static struct {
	char in[256];
	char out[256];
} text;

static void check(int failed, const char *step)
{
	if (failed)
		err(1, "%s", step);
}

static struct rdma_cm_id *find_peer(const char *host)
{
	struct rdma_addrinfo *address, hints = {
		.ai_flags = host ? 0 : RAI_PASSIVE,
		.ai_port_space = RDMA_PS_TCP,
	};
	struct ibv_qp_init_attr qp = { .cap = { 1, 1, 1, 1 }, .sq_sig_all = 1 };
	struct rdma_cm_id *id;
	uint8_t timeout = 14;

	check(rdma_getaddrinfo(host ?: "0.0.0.0", "7000", &hints, &address), "rdma_getaddrinfo");
	check(rdma_create_ep(&id, address, NULL, &qp), "rdma_create_ep");
	if (!host)
		check(rdma_listen(id, 1) || rdma_get_request(id, &id), "waiting for a client");
	/* A send is tried 8 times, 67 ms apart, and not for the default of half a minute. */
	check(rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &timeout, 1),
	      "rdma_set_option");
	return id;
}

static void make_room(struct rdma_cm_id *id, struct ibv_mr *mr)
{
	check(rdma_post_recv(id, NULL, text.in, sizeof(text.in) - 1, mr), "rdma_post_recv");
}

static void send_text(struct rdma_cm_id *id, struct ibv_mr *mr)
{
	struct ibv_wc wc;

	check(rdma_post_send(id, NULL, text.out, strlen(text.out), mr, 0), "rdma_post_send");
	if (rdma_get_send_comp(id, &wc) != 1 || wc.status)
		errx(1, "the send failed: %s", ibv_wc_status_str(wc.status));
}

static size_t receive_text(struct rdma_cm_id *id)
{
	struct ibv_wc wc;

	if (rdma_get_recv_comp(id, &wc) != 1 || wc.status)
		errx(1, "the receive failed: %s", ibv_wc_status_str(wc.status));
	return wc.byte_len;
}

int main(int argc, char **argv)
{
	const char *host = argc >= 3 ? argv[1] : NULL;
	struct rdma_cm_id *id = find_peer(host);
	struct ibv_mr *mr = rdma_reg_msgs(id, &text, sizeof(text));
	size_t length;

	check(!mr, "rdma_reg_msgs");
	make_room(id, mr);
	check(host ? rdma_connect(id, NULL) : rdma_accept(id, NULL), "connecting");
	if (host) {
		for (int i = 2; i < argc; i++) {
			snprintf(text.out, sizeof(text.out), "%s", argv[i]);
			send_text(id, mr);
			printf("%.*s\n", (int)receive_text(id), text.in);
			make_room(id, mr);
		}
		/* An empty message ends the server. */
		text.out[0] = 0;
		send_text(id, mr);
		return 0;
	}
	while ((length = receive_text(id))) {
		for (size_t i = 0; i < length; i++)
			text.out[i] = text.in[length - 1 - i];
		text.out[length] = 0;
		make_room(id, mr);
		send_text(id, mr);
	}
	return 0;
}
