// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Moves seeded random bytes between two guests and checks them.
 *
 * usage: transfer bytes|small|lossy|quiet|MEBIBYTES [SERVER]    with no SERVER, it is the server
 *
 * The two ends keep in step over TCP, but no payload goes that way: each
 * computes from the seed what must have arrived. $ACK_TIMEOUT is the QPs', in
 * InfiniBand's code. With $GID_INDEX, packets are addressed by GID, and with
 * $ROUTER_LID they go by way of that router.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "peer.h"

#define LARGEST (64 << 20)
#define SLACK 16384
#define GUARD 0xa5
#define GRH 40

static struct end end;
static bool client;
static uint8_t *expected;
static uint64_t random_state = 2026;
static unsigned long long moved[2]; /* to the server, and to the client */

static void connect_qp(enum ibv_qp_type type, enum ibv_mtu mtu)
{
	end.init.qp_type = type;
	end.attr.path_mtu = mtu;
	peer_connect(&end);
}

/* Three SGEs that cover the bytes, cut at places that only this end knows. */
static void split(struct ibv_sge *sges, size_t offset, size_t length, uint64_t seed)
{
	size_t first = next_random(&seed) % (length + 1);
	size_t second = next_random(&seed) % (length - first + 1);

	sges[0] = end_sge(&end, offset, first);
	sges[1] = end_sge(&end, offset + first, second);
	sges[2] = end_sge(&end, offset + first + second, length - first - second);
}

static void check_receive(enum ibv_wr_opcode opcode, size_t length, uint32_t imm)
{
	bool has_imm = opcode != IBV_WR_SEND;
	struct ibv_wc wc;

	if (!next_completion(end.cq, &wc, TIMEOUT_MS) || wc.status || wc.byte_len != length ||
	    !!(wc.wc_flags & IBV_WC_WITH_IMM) != has_imm ||
	    (has_imm && wc.imm_data != htobe32(imm)))
		errx(1, "opcode %d, %zu bytes: a wrong receive completion", opcode, length);
}

static void transfer(enum ibv_wr_opcode opcode, size_t length)
{
	/* Odd, and a few bytes before the end of a page. */
	size_t offsets[2] = { 4095 - next_random(&random_state) % 32 * 2,
			      8191 - next_random(&random_state) % 32 * 2 };
	uint64_t seed = next_random(&random_state);
	size_t grh = end.init.qp_type == IBV_QPT_UD ? GRH : 0;
	bool uses_receive = opcode != IBV_WR_RDMA_WRITE && opcode != IBV_WR_RDMA_READ;
	bool target = client == (opcode == IBV_WR_RDMA_READ);
	uint8_t *at = end.buffer + offsets[client];
	struct ibv_sge sges[3];
	struct ibv_send_wr wr;

	if (target)
		memset(at - grh - 1, GUARD, grh + length + 2);
	fill_random(target ? expected : at, length, seed);
	if (client)
		split(sges, offsets[1], length, seed + 1);
	else
		split(sges, offsets[0] - grh, length + grh, seed + 2);
	if (!client && uses_receive)
		must(!post_recv(&end, 0, sges, 3), "ibv_post_recv");
	peer_meet();

	if (client) {
		wr = end_request(&end, opcode, sges, 3);
		wr.imm_data = htobe32(seed);
		if (!grh)
			wr.wr.rdma.remote_addr += offsets[0];
		if (opcode != IBV_WR_RDMA_READ && length <= 64 && seed & 1)
			wr.send_flags |= IBV_SEND_INLINE;
		if (post_send(&end, wr) || next_status(&end))
			errx(1, "opcode %d, %zu bytes: the request failed", opcode, length);
	}
	peer_meet();
	if (!client && uses_receive)
		check_receive(opcode, length + grh, seed);
	if (target && (memcmp(at, expected, length) || at[-1 - (int)grh] != GUARD ||
		       at[length] != GUARD))
		errx(1, "opcode %d, %zu bytes: the wrong bytes arrived", opcode, length);
	moved[opcode == IBV_WR_RDMA_READ] += length;
}

static void transfer_each_way(size_t length)
{
	transfer(IBV_WR_SEND, length);
	transfer(IBV_WR_SEND_WITH_IMM, length);
	if (end.init.qp_type == IBV_QPT_UD)
		return;
	transfer(IBV_WR_RDMA_WRITE_WITH_IMM, length);
	/* On UC the sender's completion would not say that these have arrived. */
	if (end.init.qp_type == IBV_QPT_RC) {
		transfer(IBV_WR_RDMA_WRITE, length);
		transfer(IBV_WR_RDMA_READ, length);
	}
}

static void transfer_up_to(enum ibv_qp_type type, enum ibv_mtu mtu, size_t largest)
{
	size_t packet = 128 << mtu;

	connect_qp(type, mtu);
	transfer_each_way(0);
	for (size_t length = packet - 1; length <= packet + 1 && length <= largest; length++)
		transfer_each_way(length);
	for (size_t length = 1; length < largest; length *= 4)
		transfer_each_way(length + next_random(&random_state) % length);
	transfer_each_way(largest);
}

static void test_bytes(void)
{
	for (enum ibv_mtu mtu = IBV_MTU_256; mtu < IBV_MTU_4096; mtu++)
		transfer_up_to(IBV_QPT_RC, mtu, 1 << 18);
	transfer_up_to(IBV_QPT_RC, IBV_MTU_4096, LARGEST);
	transfer_up_to(IBV_QPT_UC, IBV_MTU_1024, 1 << 20);
	transfer_up_to(IBV_QPT_UD, IBV_MTU_4096, 4096);
}

/* Each must see what all before it have left, so none is lost and none is done twice. */
static void count_atomically(enum ibv_wr_opcode opcode, uint64_t count)
{
	uint64_t *words = (uint64_t *)end.buffer;
	struct ibv_send_wr wr;
	struct ibv_sge sge;

	words[0] = 0;
	peer_meet();
	for (uint64_t posted = 0, done = 0; client && done < count; done++) {
		for (; posted < count && posted - done < 64; posted++) {
			sge = end_sge(&end, posted % 64 * sizeof(*words), sizeof(*words));
			wr = end_request(&end, IBV_WR_ATOMIC_FETCH_AND_ADD, &sge, 1);
			wr.opcode = opcode;
			wr.wr.atomic.compare_add = opcode == IBV_WR_ATOMIC_CMP_AND_SWP ? posted : 1;
			wr.wr.atomic.swap = posted + 1;
			must(!post_send(&end, wr), "ibv_post_send");
		}
		if (next_status(&end) || words[done % 64] != done)
			errx(1, "opcode %d: atomic %lu went wrong", opcode, done);
	}
	peer_meet();
	if (!client && words[0] != count)
		errx(1, "opcode %d: %lu atomics were done, not %lu", opcode, words[0], count);
}

/* That much by each operation that moves data, and a hundred of each atomic for a mebibyte. */
static void test_bulk(unsigned int mebibytes)
{
	connect_qp(IBV_QPT_RC, IBV_MTU_4096);
	for (unsigned int done = 0; done < mebibytes; done += 8)
		transfer_each_way(8 << 20);
	count_atomically(IBV_WR_ATOMIC_FETCH_AND_ADD, 100 * mebibytes);
	count_atomically(IBV_WR_ATOMIC_CMP_AND_SWP, 100 * mebibytes);
}

/* The same kinds of message as test_bytes(), for a peer that is slow. */
static void test_small(void)
{
	transfer_up_to(IBV_QPT_RC, IBV_MTU_1024, 1 << 16);
	transfer_up_to(IBV_QPT_UC, IBV_MTU_4096, 1 << 16);
	transfer_up_to(IBV_QPT_UD, IBV_MTU_4096, 4096);
	connect_qp(IBV_QPT_RC, IBV_MTU_4096);
	for (int round = 0; round < 10; round++)
		transfer_each_way(1 << 18);
	count_atomically(IBV_WR_ATOMIC_FETCH_AND_ADD, 500);
	count_atomically(IBV_WR_ATOMIC_CMP_AND_SWP, 500);
}

#define BATCH 100
#define SLOT 8192

static void post_slot(uint64_t slot)
{
	struct ibv_sge sge = end_sge(&end, slot * SLOT, SLOT);

	must(!post_recv(&end, slot, &sge, 1), "ibv_post_recv");
}

/* Each message has its seed as immediate data. Most must arrive, whole and in order. */
static void send_unreliably(enum ibv_qp_type type, size_t length)
{
	size_t grh = type == IBV_QPT_UD ? GRH : 0;
	uint32_t sent = 0, arrived = 0, last = 0;
	struct ibv_send_wr wr;
	struct ibv_sge sge;
	struct ibv_wc wc;

	connect_qp(type, IBV_MTU_1024);
	for (int slot = 0; !client && slot < BATCH; slot++)
		post_slot(slot);
	while (sent < 4 * BATCH) {
		peer_meet();
		for (uint32_t seed = sent + 1; client && seed <= sent + BATCH; seed++) {
			fill_random(end.buffer, length, seed);
			sge = end_sge(&end, 0, length);
			wr = end_request(&end, IBV_WR_SEND_WITH_IMM, &sge, 1);
			wr.imm_data = htobe32(seed);
			must(!post_send(&end, wr) && !next_status(&end), "sending");
		}
		sent += BATCH;
		peer_meet();
		for (; !client && next_completion(end.cq, &wc, 5 * QUIET_MS); arrived++) {
			fill_random(expected, length, be32toh(wc.imm_data));
			if (wc.status || wc.byte_len != grh + length ||
			    be32toh(wc.imm_data) <= last ||
			    memcmp(end.buffer + wc.wr_id * SLOT + grh, expected, length))
				errx(1, "QP type %d: a wrong message after number %u", type, last);
			last = be32toh(wc.imm_data);
			post_slot(wc.wr_id);
		}
	}
	if (!client && arrived < sent / 2)
		errx(1, "QP type %d: only %u of %u messages arrived", type, arrived, sent);
	moved[0] += arrived * length;
}

/* For a fabric that loses packets. */
static void test_lossy(void)
{
	connect_qp(IBV_QPT_RC, IBV_MTU_4096);
	for (int round = 0; round < 20; round++)
		transfer_each_way(1 << 16);
	count_atomically(IBV_WR_ATOMIC_FETCH_AND_ADD, 500);
	count_atomically(IBV_WR_ATOMIC_CMP_AND_SWP, 500);
	send_unreliably(IBV_QPT_UC, 3000);
	send_unreliably(IBV_QPT_UD, 1000);
}

#define ROUNDS 100000

/* The test counts the system calls between the two marks. Each message is its own number. */
static void test_quiet(void)
{
	uint64_t *slots;
	struct ibv_sge sge;
	struct ibv_wc wc;

	connect_qp(IBV_QPT_RC, IBV_MTU_4096);
	slots = (uint64_t *)end.buffer;
	for (uint64_t i = 0; i < ROUNDS; i++)
		slots[i] = client ? i : UINT64_MAX;
	peer_meet();

	access("quiet begins", F_OK);
	for (uint64_t posted = 0, done = 0; done < ROUNDS; done += ibv_poll_cq(end.cq, 1, &wc)) {
		if (done && wc.status)
			errx(1, "request %lu failed", done);
		if (posted == ROUNDS || posted - done == 64)
			continue;
		sge = end_sge(&end, posted++ * sizeof(*slots), sizeof(*slots));
		must(!(client ? post_send(&end, end_request(&end, IBV_WR_SEND, &sge, 1)) :
				post_recv(&end, 0, &sge, 1)), "posting");
	}
	access("quiet ends", F_OK);

	for (uint64_t i = 0; i < ROUNDS; i++)
		must(slots[i] == i, "the wrong bytes arrived");
	moved[0] = ROUNDS * sizeof(*slots);
}

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(2, "usage: transfer bytes|small|lossy|quiet|MEBIBYTES [SERVER]");
	client = argc > 2;
	expected = malloc(LARGEST);
	end_open(&end, 0, LARGEST + SLACK);
	end.attr.port_num = atoi(getenv("PORT") ?: "1");
	end.attr.ah_attr.port_num = end.attr.port_num;
	if (getenv("ACK_TIMEOUT"))
		end.attr.timeout = atoi(getenv("ACK_TIMEOUT"));
	if (getenv("GID_INDEX")) {
		end.attr.ah_attr.is_global = 1;
		end.attr.ah_attr.grh.sgid_index = atoi(getenv("GID_INDEX"));
		end.attr.ah_attr.grh.hop_limit = atoi(getenv("HOP_LIMIT") ?: "64");
	}
	end.router_lid = atoi(getenv("ROUTER_LID") ?: "0");
	peer_join(argv[2]);
	if (!strcmp(argv[1], "quiet"))
		test_quiet();
	else if (!strcmp(argv[1], "bytes"))
		test_bytes();
	else if (!strcmp(argv[1], "small"))
		test_small();
	else if (!strcmp(argv[1], "lossy"))
		test_lossy();
	else
		test_bulk(atoi(argv[1]));
	peer_meet();
	printf("%llu %llu\n", moved[0], moved[1]);
	return 0;
}
