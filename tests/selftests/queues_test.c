// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Posting, polling and notification: the rules that the driver and the provider must keep. */
#include <poll.h>
#include <pthread.h>
#include <sys/sysinfo.h>

#include "pair.h"

PAIR_TEST(bad_receives_are_refused_at_once)
{
	struct ibv_sge sges[32] = {};
	struct end *b = &self->b;

	end_make_qp(b);
	EXPECT_EQ(EINVAL, post_recv(b, 0, sges, 1));
	end_connect(b, end_address(b));
	EXPECT_EQ(EINVAL, post_recv(b, 0, sges, b->init.cap.max_recv_sge + 1));
	for (uint32_t i = 0; i < b->init.cap.max_recv_wr; i++)
		ASSERT_EQ(0, post_recv(b, i, sges, 1));
	EXPECT_EQ(ENOMEM, post_recv(b, 0, sges, 1));
}

PAIR_TEST(a_send_queue_fills_until_a_completion_is_polled)
{
	struct end *a = &self->a;
	struct ibv_send_wr wr;

	ends_connect(a, &self->b);
	wr = end_request(a, IBV_WR_RDMA_WRITE, NULL, 0);
	for (uint32_t i = 1; i <= a->init.cap.max_send_wr; i++) {
		wr.send_flags = i == a->init.cap.max_send_wr ? IBV_SEND_SIGNALED : 0;
		ASSERT_EQ(0, post_send(a, wr));
	}
	usleep(QUIET_MS * 1000);
	EXPECT_EQ(ENOMEM, post_send(a, wr));
	EXPECT_EQ(IBV_WC_SUCCESS, next_status(a));
	EXPECT_EQ(0, post_send(a, wr));
}

PAIR_TEST(an_error_flushes_in_order_and_later_posts_too)
{
	struct end *b = &self->b;
	struct ibv_wc wc;

	ends_connect(&self->a, b);
	for (int i = 0; i < 16; i++)
		ASSERT_EQ(0, post_recv(b, i, NULL, 0));
	ASSERT_EQ(0, set_state(b, IBV_QPS_ERR));
	for (int i = 0; i < 17; i++) {
		if (i == 16)
			post_recv(b, i, NULL, 0);
		ASSERT_TRUE(next_completion(b->cq, &wc, TIMEOUT_MS));
		EXPECT_EQ(IBV_WC_WR_FLUSH_ERR, wc.status);
		EXPECT_EQ(i, wc.wr_id);
	}
	EXPECT_EQ(IBV_WC_WR_FLUSH_ERR, perform(b, IBV_WR_SEND, 1));
}

PAIR_TEST(a_qp_works_again_after_a_reset)
{
	struct end *a = &self->a, *b = &self->b;

	ends_connect(a, b);
	a->peer.rkey++;
	EXPECT_EQ(IBV_WC_REM_ACCESS_ERR, perform(a, IBV_WR_RDMA_WRITE, 100));
	EXPECT_EQ(IBV_EVENT_QP_ACCESS_ERR, next_event(b, TIMEOUT_MS));
	ASSERT_EQ(0, set_state(a, IBV_QPS_RESET));
	ASSERT_EQ(0, set_state(b, IBV_QPS_RESET));
	end_connect(a, end_address(b));
	end_connect(b, end_address(a));
	EXPECT_EQ(IBV_WC_SUCCESS, perform(a, IBV_WR_RDMA_WRITE, 100));
	EXPECT_EQ(0, memcmp(a->buffer, b->buffer, 100));
}

PAIR_TEST(inline_data_is_copied_at_once_and_only_if_it_fits)
{
	struct end *a = &self->a, *b = &self->b;
	uint8_t data[256], expected[256];
	struct ibv_sge sges[2] = { { (uintptr_t)data, 200 }, { (uintptr_t)data + 200, 57 } };
	struct ibv_sge to = end_sge(b, 0, SIZE);
	struct ibv_send_wr wr;

	a->init.cap.max_inline_data = 257;
	EXPECT_EQ(NULL, ibv_create_qp(a->pd, &a->init));
	EXPECT_EQ(EINVAL, errno);
	a->init.cap.max_inline_data = 250;
	ends_connect(a, b);
	EXPECT_EQ(256, a->init.cap.max_inline_data);

	fill_random(data, sizeof(data), 3);
	memcpy(expected, data, sizeof(data));
	wr = end_request(a, IBV_WR_SEND, sges, 2);
	wr.send_flags |= IBV_SEND_INLINE;
	EXPECT_EQ(ENOMEM, post_send(a, wr));
	sges[1].length--;
	ASSERT_EQ(0, post_send(a, wr));
	memset(data, 0, sizeof(data));
	post_recv(b, 0, &to, 1);
	EXPECT_EQ(IBV_WC_SUCCESS, next_status(b));
	EXPECT_EQ(0, memcmp(expected, b->buffer, sizeof(expected)));
}

/* Leaves a completion unpolled. The response to the peer's read proves that it is there. */
static void leave_completion(struct end *end, struct end *peer, uint64_t id)
{
	struct ibv_send_wr wr = end_request(end, IBV_WR_SEND, NULL, 0);

	wr.wr_id = id;
	must(!post_recv(peer, 0, NULL, 0) && !post_send(end, wr), "posting");
	must(next_status(peer) == IBV_WC_SUCCESS, "the receive");
	must(perform(peer, IBV_WR_RDMA_READ, 0) == IBV_WC_SUCCESS, "the read");
}

PAIR_TEST(a_destroyed_qp_takes_only_its_own_completions)
{
	struct end survivor = self->a, survivors_peer = self->b;
	struct end *a = &self->a, *b = &self->b;
	struct ibv_wc wc[4];

	ends_connect(&survivor, &survivors_peer);
	ends_connect(a, b);
	for (int id = 0; id < 4; id += 2) {
		leave_completion(&survivor, &survivors_peer, id);
		leave_completion(a, b, id + 1);
	}
	ASSERT_EQ(0, ibv_destroy_qp(a->qp));
	ends_connect(a, b);
	ASSERT_EQ(2, ibv_poll_cq(a->cq, 4, wc));
	EXPECT_EQ(0, wc[0].wr_id);
	EXPECT_EQ(2, wc[1].wr_id);
	EXPECT_EQ(survivor.qp->qp_num, wc[1].qp_num);
}

PAIR_TEST(resizing_keeps_completions)
{
	struct end *a = &self->a;
	struct ibv_wc wc[8];

	ends_connect(a, &self->b);
	for (int id = 0; id < 3; id++)
		leave_completion(a, &self->b, id);
	ASSERT_EQ(1, ibv_poll_cq(a->cq, 1, wc));
	leave_completion(a, &self->b, 3);
	EXPECT_EQ(EINVAL, ibv_resize_cq(a->cq, 2));
	ASSERT_EQ(0, ibv_resize_cq(a->cq, 4));
	leave_completion(a, &self->b, 4);
	ASSERT_EQ(4, ibv_poll_cq(a->cq, 8, wc));
	for (int i = 0; i < 4; i++)
		EXPECT_EQ(i + 1, wc[i].wr_id);
}

PAIR_TEST(extended_polling_gives_each_completion_once_with_its_time)
{
	struct ibv_cq_init_attr_ex init = { 4, .wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP };
	struct ibv_values_ex before = { IBV_VALUES_MASK_RAW_CLOCK }, after = before;
	struct ibv_cq_ex *cq = ibv_create_cq_ex(self->a.context, &init);
	struct ibv_poll_cq_attr attr = {};
	struct end *a = &self->a;

	ASSERT_NE(NULL, cq);
	a->init.send_cq = ibv_cq_ex_to_cq(cq);
	ends_connect(a, &self->b);
	for (int id = 0; id < 2; id++) {
		ASSERT_EQ(0, ibv_query_rt_values_ex(a->context, &before));
		leave_completion(a, &self->b, id);
		ASSERT_EQ(0, ibv_query_rt_values_ex(a->context, &after));
		ASSERT_EQ(0, ibv_start_poll(cq, &attr));
		EXPECT_EQ(id, cq->wr_id);
		EXPECT_GT(ibv_wc_read_completion_ts(cq), before.raw_clock.tv_nsec);
		EXPECT_LT(ibv_wc_read_completion_ts(cq), after.raw_clock.tv_nsec);
		EXPECT_EQ(ENOENT, ibv_next_poll(cq));
		ibv_end_poll(cq);
		EXPECT_EQ(ENOENT, ibv_start_poll(cq, &attr));
	}
}

PAIR_TEST(a_full_cq_has_room_for_what_is_posted_while_polling)
{
	struct ibv_cq_init_attr_ex init = { 2 };
	struct ibv_cq_ex *cq = ibv_create_cq_ex(self->a.context, &init);
	struct ibv_poll_cq_attr attr = {};
	struct end *a = &self->a;

	a->init.send_cq = ibv_cq_ex_to_cq(cq);
	ends_connect(a, &self->b);
	leave_completion(a, &self->b, 0);
	leave_completion(a, &self->b, 1);
	ASSERT_EQ(0, ibv_start_poll(cq, &attr));
	leave_completion(a, &self->b, 2);
	for (int id = 0; id < 3; id++) {
		EXPECT_EQ(id, cq->wr_id);
		EXPECT_EQ(id == 2 ? ENOENT : 0, ibv_next_poll(cq));
	}
	ibv_end_poll(cq);
}

static bool notified(struct end *end, int milliseconds)
{
	struct pollfd ready = { .fd = end->channel->fd, .events = POLLIN };
	struct ibv_cq *cq;
	void *context;

	return poll(&ready, 1, milliseconds) == 1 && !ibv_get_cq_event(end->channel, &cq, &context);
}

PAIR_TEST(arming_gives_one_event_on_every_vector)
{
	struct end *a = &self->a;

	EXPECT_GE(a->context->num_comp_vectors, get_nprocs() > 1 ? 2 : 1);
	for (int vector = 0; vector < a->context->num_comp_vectors; vector++) {
		a->cq = ibv_create_cq(a->context, 16, NULL, a->channel, vector);
		a->init.send_cq = a->cq;
		ends_connect(a, &self->b);
		leave_completion(a, &self->b, 0);
		ibv_req_notify_cq(a->cq, 0);
		EXPECT_TRUE(notified(a, TIMEOUT_MS));
		ibv_req_notify_cq(a->cq, 0);
		EXPECT_FALSE(notified(a, QUIET_MS));
		leave_completion(a, &self->b, 1);
		leave_completion(a, &self->b, 2);
		EXPECT_TRUE(notified(a, TIMEOUT_MS));
		EXPECT_FALSE(notified(a, QUIET_MS));
	}
}

PAIR_TEST(moderation_holds_an_event_back)
{
	struct ibv_modify_cq_attr attr = { IBV_CQ_ATTR_MODERATE, { 100, 50000 } };
	struct end *a = &self->a;
	double start;

	ends_connect(a, &self->b);
	ASSERT_EQ(0, ibv_modify_cq(a->cq, &attr));
	ibv_req_notify_cq(a->cq, 0);
	start = seconds();
	post_send(a, end_request(a, IBV_WR_RDMA_WRITE, NULL, 0));
	EXPECT_TRUE(notified(a, TIMEOUT_MS));
	EXPECT_TRUE(seconds() - start > 0.04);
}

PAIR_TEST(a_drained_queue_is_reported_and_can_be_changed)
{
	struct ibv_qp_attr attr = { IBV_QPS_SQD, .en_sqd_async_notify = 1, .max_rd_atomic = 17 };
	struct end *a = &self->a, *b = &self->b;

	ends_connect(a, b);
	ASSERT_EQ(0, ibv_modify_qp(b->qp, &attr, IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY));
	EXPECT_EQ(IBV_EVENT_SQ_DRAINED, next_event(b, TIMEOUT_MS));
	EXPECT_EQ(EINVAL, ibv_modify_qp(b->qp, &attr, IBV_QP_MAX_QP_RD_ATOMIC));
	ASSERT_EQ(0, ibv_modify_qp(b->qp, &attr, IBV_QP_ACCESS_FLAGS));
	EXPECT_EQ(IBV_WC_REM_INV_REQ_ERR, perform(a, IBV_WR_RDMA_WRITE, 8));
	EXPECT_EQ(IBV_EVENT_QP_REQ_ERR, next_event(b, TIMEOUT_MS));
}

PAIR_TEST(the_wr_interface_posts_all_or_nothing_in_a_thread_domain)
{
	struct end *a = &self->a, *b = &self->b;
	struct ibv_td *td = ibv_alloc_td(a->context, &(struct ibv_td_init_attr){});
	struct ibv_parent_domain_init_attr parent = { a->pd, td };
	struct ibv_qp_init_attr_ex init = {
		.send_cq = a->cq, .recv_cq = a->cq, .cap = { 4, 4, 2, 1, 256 },
		.qp_type = IBV_QPT_RC, .pd = ibv_alloc_parent_domain(a->context, &parent),
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.send_ops_flags = IBV_QP_EX_WITH_RDMA_WRITE,
	};
	struct ibv_data_buf buffers[2] = { { a->buffer, 200 }, { a->buffer + 200, 57 } };
	struct ibv_sge sges[2] = { end_sge(a, 256, 100), end_sge(a, 356, 9000) };
	struct ibv_qp_ex *qp;

	a->qp = ibv_create_qp_ex(a->context, &init);
	ASSERT_NE(NULL, a->qp);
	end_make_qp(b);
	end_connect(a, end_address(b));
	end_connect(b, end_address(a));
	qp = ibv_qp_to_qp_ex(a->qp);
	qp->wr_flags = IBV_SEND_SIGNALED;

	/* Too much inline; then abandoned; then posted. */
	for (qp->wr_id = 0; qp->wr_id < 3; qp->wr_id++) {
		ibv_wr_start(qp);
		ibv_wr_rdma_write(qp, a->peer.rkey, a->peer.addr + 256);
		ibv_wr_set_sge_list(qp, 2, sges);
		ibv_wr_rdma_write(qp, a->peer.rkey, a->peer.addr);
		ibv_wr_set_inline_data_list(qp, 2, buffers);
		if (qp->wr_id == 1)
			ibv_wr_abort(qp);
		else
			EXPECT_EQ(qp->wr_id ? 0 : ENOMEM, ibv_wr_complete(qp));
		buffers[1].length = 56;
	}
	for (int i = 0; i < 2; i++) {
		struct ibv_wc wc;

		ASSERT_TRUE(next_completion(a->cq, &wc, TIMEOUT_MS));
		EXPECT_EQ(2, wc.wr_id);
	}
	EXPECT_EQ(0, memcmp(a->buffer, b->buffer, 9356));
	EXPECT_EQ(EBUSY, ibv_dealloc_pd(init.pd));
	EXPECT_EQ(EBUSY, ibv_dealloc_td(td));
	EXPECT_EQ(0, ibv_destroy_qp(a->qp) ?: ibv_dealloc_pd(init.pd) ?: ibv_dealloc_td(td));
}

PAIR_TEST(an_overrun_is_reported)
{
	struct end *a = &self->a;

	a->init.send_cq = ibv_create_cq(a->context, 1, NULL, NULL, 0);
	ends_connect(a, &self->b);
	for (int i = 0; i <= a->init.send_cq->cqe; i++)
		post_send(a, end_request(a, IBV_WR_RDMA_WRITE, NULL, 0));
	EXPECT_EQ(IBV_EVENT_CQ_ERR, next_event(a, TIMEOUT_MS));
	EXPECT_EQ(IBV_EVENT_QP_FATAL, next_event(a, TIMEOUT_MS));
}

PAIR_TEST(a_shared_queue_reports_its_limit_and_outlives_a_qp)
{
	struct ibv_srq_init_attr init = { .attr = { 4, 1, .srq_limit = 4 } };
	struct end *a = &self->a, *b = &self->b;
	struct ibv_wc wc;

	b->init.srq = ibv_create_srq(b->pd, &init);
	ends_connect(a, b);
	for (int id = 0; id < 4; id++)
		ASSERT_EQ(0, post_recv(b, id, NULL, 0));
	ASSERT_EQ(0, ibv_modify_srq(b->init.srq, &init.attr, IBV_SRQ_LIMIT));
	ASSERT_EQ(0, set_state(b, IBV_QPS_ERR));
	EXPECT_EQ(IBV_EVENT_QP_LAST_WQE_REACHED, next_event(b, TIMEOUT_MS));
	EXPECT_EQ(-1, next_event(b, QUIET_MS));

	ends_connect(a, b);
	EXPECT_EQ(IBV_WC_SUCCESS, perform(a, IBV_WR_SEND, 0));
	ASSERT_TRUE(next_completion(b->cq, &wc, TIMEOUT_MS));
	EXPECT_EQ(0, wc.wr_id);
	EXPECT_EQ(IBV_EVENT_SRQ_LIMIT_REACHED, next_event(b, TIMEOUT_MS));
}

PAIR_TEST(a_shared_queue_grows_with_its_receives_in_place)
{
	struct ibv_srq_init_attr init = { .attr = { 4, 1 } };
	struct end *a = &self->a, *b = &self->b;
	uint64_t posted = 0, done = 0;
	struct ibv_sge sge;
	struct ibv_wc wc;

	b->init.srq = ibv_create_srq(b->pd, &init);
	ends_connect(a, b);
	for (int round = 0; round < 4; round++) {
		do {
			sge = end_sge(b, posted * 8, 8);
		} while (!post_recv(b, posted, &sge, 1) && ++posted);
		EXPECT_EQ(init.attr.max_wr, posted - done);

		for (; posted - done > 2; done++) {
			*(uint64_t *)a->buffer = done;
			ASSERT_EQ(IBV_WC_SUCCESS, perform(a, IBV_WR_SEND, 8));
			ASSERT_TRUE(next_completion(b->cq, &wc, TIMEOUT_MS));
			EXPECT_EQ(done, wc.wr_id);
			EXPECT_EQ(done, ((uint64_t *)b->buffer)[done]);
		}
		init.attr.max_wr *= 3;
		ASSERT_EQ(0, ibv_modify_srq(b->init.srq, &init.attr, IBV_SRQ_MAX_WR));
	}
}

#define THREADS 4
#define ADDITIONS 2000

/* All on one QP and one CQ; a thread may poll another's completion. */
static void *add_many(void *argument)
{
	struct end *end = argument;

	for (int i = 0; i < ADDITIONS; i++)
		must(perform(end, IBV_WR_ATOMIC_FETCH_AND_ADD, 8) == IBV_WC_SUCCESS, "an addition");
	return NULL;
}

PAIR_TEST(threads_share_a_qp)
{
	pthread_t threads[THREADS];

	ends_connect(&self->a, &self->b);
	for (int i = 0; i < THREADS; i++)
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, add_many, &self->a));
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	EXPECT_EQ(THREADS * ADDITIONS, *(uint64_t *)self->b.buffer);
}

PAIR_TEST(sizes_past_the_limits_are_refused)
{
	struct ibv_qp_cap *cap = &self->a.init.cap;
	struct ibv_srq_init_attr srq = {};
	struct ibv_device_attr limits;
	struct end *a = &self->a;

	ASSERT_EQ(0, ibv_query_device(a->context, &limits));
	EXPECT_GE(limits.max_qp_wr, 16384);
	EXPECT_EQ(NULL, ibv_create_cq(a->context, limits.max_cqe + 1, NULL, NULL, 0));
	EXPECT_EQ(EINVAL, errno);

	srq.attr.max_wr = limits.max_srq_wr + 1;
	EXPECT_EQ(NULL, ibv_create_srq(a->pd, &srq));
	EXPECT_EQ(EINVAL, errno);

	*cap = (struct ibv_qp_cap){ limits.max_qp_wr, limits.max_qp_wr, 16, 16, 256 };
	end_make_qp(a);
	for (uint32_t *field = &cap->max_send_wr; field <= &cap->max_inline_data; field++) {
		struct ibv_qp_cap granted = *cap;

		++*field;
		EXPECT_EQ(NULL, ibv_create_qp(a->pd, &a->init));
		EXPECT_EQ(EINVAL, errno);
		*cap = granted;
	}
}

TEST_HARNESS_MAIN
