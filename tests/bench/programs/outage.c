// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Streams datagrams, each with its number and the time when it was sent. At each gap in the
 * numbers, the server prints the milliseconds between the datagrams on either side of it.
 *
 * usage: outage [SERVER]
 */
#include <stdio.h>
#include <unistd.h>

#include "peer.h"

#define GRH 40
#define SLOTS 128
#define SLOT_SIZE 64

struct stamp {
	uint64_t number;
	double seconds;
};

static struct end end;

/* It sleeps in between, which leaves OpenSM a core. */
static void send_for_ever(void)
{
	struct ibv_sge sge = end_sge(&end, 0, sizeof(struct stamp));

	for (uint64_t number = 1;; number++) {
		*(struct stamp *)end.buffer = (struct stamp){ number, seconds() };
		must(!post_send(&end, end_request(&end, IBV_WR_SEND, &sge, 1)) &&
		     !next_status(&end), "sending");
		usleep(500);
	}
}

static void post_slot(uint64_t slot)
{
	struct ibv_sge sge = end_sge(&end, slot * SLOT_SIZE, SLOT_SIZE);

	must(!post_recv(&end, slot, &sge, 1), "ibv_post_recv");
}

static void report_gaps(void)
{
	struct stamp last = {}, stamp;
	struct ibv_wc wc;

	for (int slot = 0; slot < SLOTS; slot++)
		post_slot(slot);
	for (;; usleep(5000)) {
		while (ibv_poll_cq(end.cq, 1, &wc) == 1) {
			stamp = *(struct stamp *)(end.buffer + wc.wr_id * SLOT_SIZE + GRH);
			if (!last.number)
				puts("streaming");
			else if (stamp.number != last.number + 1)
				printf("%.2f\n", (stamp.seconds - last.seconds) * 1000);
			fflush(stdout);
			last = stamp;
			post_slot(wc.wr_id);
		}
	}
}

int main(int argc, char **argv)
{
	end_open(&end, 0, SLOTS * SLOT_SIZE);
	end.init.qp_type = IBV_QPT_UD;
	peer_join(argv[1]);
	peer_connect(&end);
	if (argc > 1)
		send_for_ever();
	report_gaps();
}
