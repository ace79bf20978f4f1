/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One end of a conversation, and the steps that every test of verbs needs. */
#ifndef WEFT_TEST_VERBS_H
#define WEFT_TEST_VERBS_H

#include <infiniband/verbs.h>
#include <stdbool.h>

#define QKEY 0x11223344
#define ALL_ACCESS (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | \
		    IBV_ACCESS_REMOTE_ATOMIC)

/* What the other end has to know. */
struct address {
	uint64_t addr;
	uint32_t rkey;
	uint32_t qpn;
	uint16_t lid;
	union ibv_gid gid;
};

struct end {
	/* Settings, which end_open() fills in and a test may change before end_make_qp(). */
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;
	uint16_t router_lid;	/* if the peer is in another subnet */

	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	struct ibv_mr *mr;
	struct ibv_qp *qp;
	struct ibv_ah *ah;
	uint8_t *buffer;
	size_t size;
	struct address peer;
};

/* These end the process if a verb fails, which fails the test. */
void must(bool ok, const char *what);
void end_open(struct end *end, int device, size_t size);
void end_make_qp(struct end *end);
struct address end_address(const struct end *end);
void end_connect(struct end *end, struct address peer);
/* Gives each a new QP, and connects them. */
void ends_connect(struct end *a, struct end *b);
void end_close(struct end *end);

struct ibv_sge end_sge(const struct end *end, size_t offset, size_t length);
/* A signaled request, to the start of the peer's buffer. */
struct ibv_send_wr end_request(const struct end *end, enum ibv_wr_opcode opcode,
			       struct ibv_sge *sges, int count);
int post_send(struct end *end, struct ibv_send_wr wr);
int post_recv(struct end *end, uint64_t id, struct ibv_sge *sges, int count);
int set_state(struct end *end, enum ibv_qp_state state);

/* Long enough that only a hang runs into it. */
#define TIMEOUT_MS 60000
/* How long to watch for something that must not happen. */
#define QUIET_MS 100

bool next_completion(struct ibv_cq *cq, struct ibv_wc *wc, int milliseconds);
/* The status of the next completion, or -1. */
int next_status(struct end *end);
/* Posts a request from the start of the buffer, and returns its status. */
int perform(struct end *end, enum ibv_wr_opcode opcode, size_t length);
/* The type of the next asynchronous event about a CQ, QP or SRQ, or -1. */
int next_event(struct end *end, int milliseconds);

double seconds(void);
uint64_t next_random(uint64_t *state);
void fill_random(uint8_t *bytes, size_t size, uint64_t seed);

#endif
