// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Sending and receiving frames. A receive's wr_id is the index of its buffer.
 *
 * Frames are copied through buffers that stay mapped. Behind an IOMMU each
 * change to a mapping is a message to the device, which costs far more.
 */
#include <linux/etherdevice.h>

#include "weft_en.h"

static void weft_free_some(struct weft_ethernet *port, struct weft_buffer *buffer, int count)
{
	for (; count && buffer->cpu; count--, buffer++) {
		dma_free_coherent(port->ibdev->dma_device, port->max_frame, buffer->cpu,
				  buffer->dma);
		buffer->cpu = NULL;
	}
}

static int weft_alloc_some(struct weft_ethernet *port, struct weft_buffer *buffer, int count)
{
	for (; count; count--, buffer++) {
		buffer->cpu = dma_alloc_coherent(port->ibdev->dma_device, port->max_frame,
						 &buffer->dma, GFP_KERNEL);
		if (!buffer->cpu)
			return -ENOMEM;
	}
	return 0;
}

/* Call weft_buffers_free() even if this fails. */
int weft_buffers_alloc(struct weft_netdev *net)
{
	return weft_alloc_some(net->port, net->tx, WEFT_TX_FRAMES) ?:
	       weft_alloc_some(net->port, net->rx, WEFT_RX_FRAMES);
}

void weft_buffers_free(struct weft_netdev *net)
{
	weft_free_some(net->port, net->tx, WEFT_TX_FRAMES);
	weft_free_some(net->port, net->rx, WEFT_RX_FRAMES);
}

static void weft_count_frame(struct weft_frame_stats *stats, unsigned int bytes)
{
	u64_stats_update_begin(&stats->sync);
	u64_stats_inc(&stats->packets);
	u64_stats_add(&stats->bytes, bytes);
	u64_stats_update_end(&stats->sync);
}

static u32 weft_tx_room(const struct weft_netdev *net)
{
	return WEFT_TX_FRAMES - (READ_ONCE(net->tx_head) - READ_ONCE(net->tx_tail));
}

netdev_tx_t weft_start_xmit(struct sk_buff *skb, struct net_device *ndev)
{
	struct weft_netdev *net = netdev_priv(ndev);
	struct weft_buffer *buffer = &net->tx[net->tx_head % WEFT_TX_FRAMES];
	struct ib_sge sge = { buffer->dma, skb->len, net->pd->local_dma_lkey };
	struct ib_send_wr wr = { .sg_list = &sge, .num_sge = 1, .opcode = IB_WR_SEND };

	if (skb->len > net->port->max_frame || skb_copy_bits(skb, 0, buffer->cpu, skb->len) ||
	    ib_post_send(net->qp, &wr, NULL)) {
		dev_core_stats_tx_dropped_inc(ndev);
		dev_kfree_skb_any(skb);
		return NETDEV_TX_OK;
	}

	WRITE_ONCE(net->tx_head, net->tx_head + 1);
	weft_count_frame(&net->sent, skb->len);
	skb_tx_timestamp(skb);
	dev_consume_skb_any(skb);
	if (!weft_tx_room(net)) {
		netif_stop_queue(ndev);
		/* Pairs with the barrier in weft_poll_frames(). */
		smp_mb__after_atomic();
		if (weft_tx_room(net) >= WEFT_TX_FRAMES / 2)
			netif_start_queue(ndev);
	}
	return NETDEV_TX_OK;
}

static int weft_post_frame(struct weft_netdev *net, u32 index)
{
	struct ib_sge sge = { net->rx[index].dma, net->port->max_frame, net->pd->local_dma_lkey };
	struct ib_recv_wr wr = { .wr_id = index, .sg_list = &sge, .num_sge = 1 };

	return ib_post_recv(net->qp, &wr, NULL);
}

static void weft_receive_frame(struct weft_netdev *net, const struct ib_wc *wc)
{
	struct net_device *ndev = net->napi.dev;
	struct sk_buff *skb = NULL;

	if (wc->byte_len >= ETH_HLEN && wc->byte_len <= net->port->max_frame)
		skb = napi_alloc_skb(&net->napi, wc->byte_len);
	if (skb) {
		skb_put_data(skb, net->rx[wc->wr_id].cpu, wc->byte_len);
		skb->protocol = eth_type_trans(skb, ndev);
		weft_count_frame(&net->received, wc->byte_len);
		napi_gro_receive(&net->napi, skb);
	} else {
		dev_core_stats_rx_dropped_inc(ndev);
	}
	weft_post_frame(net, wc->wr_id);
}

int weft_poll_frames(struct napi_struct *napi, int budget)
{
	struct weft_netdev *net = container_of(napi, struct weft_netdev, napi);
	int done, sent = 0;
	struct ib_wc wc;

	for (done = 0; done < budget && ib_poll_cq(net->cq, 1, &wc) == 1; done++) {
		if (wc.status != IB_WC_SUCCESS)
			schedule_work(&net->restart_work);
		else if (wc.opcode & IB_WC_RECV)
			weft_receive_frame(net, &wc);
		else
			sent++;
	}

	WRITE_ONCE(net->tx_tail, net->tx_tail + sent);
	/* Pairs with the barrier in weft_start_xmit(). */
	smp_mb();
	if (sent && weft_tx_room(net) >= WEFT_TX_FRAMES / 2)
		netif_wake_queue(napi->dev);

	if (done < budget && napi_complete_done(napi, done) &&
	    ib_req_notify_cq(net->cq, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS) > 0)
		napi_schedule(napi);
	return done;
}

static void weft_frames_completed(struct ib_cq *cq, void *context)
{
	struct weft_netdev *net = context;

	napi_schedule(&net->napi);
}

/* An error that no completion reports, such as an overrun of the CQ. */
static void weft_frames_failed(struct ib_event *event, void *context)
{
	struct weft_netdev *net = context;

	schedule_work(&net->restart_work);
}

static int weft_queues_create(struct weft_netdev *net)
{
	struct ib_cq_init_attr cq_attr = { .cqe = WEFT_TX_FRAMES + WEFT_RX_FRAMES };
	struct ib_qp_init_attr qp_attr = {
		.qp_type = IB_QPT_RAW_PACKET,
		.port_num = net->port->port,
		.sq_sig_type = IB_SIGNAL_ALL_WR,
		.cap = { WEFT_TX_FRAMES, WEFT_RX_FRAMES, 1, 1 },
		.event_handler = weft_frames_failed,
		.qp_context = net,
	};
	struct ib_qp *qp;
	int err;

	net->pd = ib_alloc_pd(net->port->ibdev, 0);
	if (IS_ERR(net->pd))
		return PTR_ERR(net->pd);

	net->cq = ib_create_cq(net->port->ibdev, weft_frames_completed, NULL, net, &cq_attr);
	if (IS_ERR(net->cq)) {
		err = PTR_ERR(net->cq);
		goto err_pd;
	}

	qp_attr.send_cq = net->cq;
	qp_attr.recv_cq = net->cq;
	qp = ib_create_qp(net->pd, &qp_attr);
	if (IS_ERR(qp)) {
		err = PTR_ERR(qp);
		goto err_cq;
	}
	net->qp = qp;
	return 0;

err_cq:
	ib_destroy_cq(net->cq);
err_pd:
	ib_dealloc_pd(net->pd);
	return err;
}

static void weft_queues_destroy(struct weft_netdev *net)
{
	ib_destroy_qp(net->qp);
	ib_destroy_cq(net->cq);
	ib_dealloc_pd(net->pd);
	net->qp = NULL;
}

int weft_frames_start(struct weft_netdev *net)
{
	struct ib_qp_attr attr = { .port_num = net->port->port };
	int i, err;

	err = weft_queues_create(net);
	if (err)
		return err;

	for (attr.qp_state = IB_QPS_INIT; !err && attr.qp_state <= IB_QPS_RTS; attr.qp_state++)
		err = ib_modify_qp(net->qp, &attr,
				   IB_QP_STATE | (attr.qp_state == IB_QPS_INIT ? IB_QP_PORT : 0));
	for (i = 0; !err && i < WEFT_RX_FRAMES; i++)
		err = weft_post_frame(net, i);
	if (err) {
		weft_queues_destroy(net);
		return err;
	}

	net->tx_head = 0;
	net->tx_tail = 0;
	napi_enable(&net->napi);
	ib_req_notify_cq(net->cq, IB_CQ_NEXT_COMP);
	netif_wake_queue(net->napi.dev);
	return 0;
}

/* Does nothing if weft_frames_start() has failed. */
void weft_frames_stop(struct weft_netdev *net)
{
	if (!net->qp)
		return;

	napi_disable(&net->napi);
	/* Wait for weft_poll_frames(), which arms the CQ after napi_complete_done(). */
	synchronize_net();
	netif_tx_disable(net->napi.dev);
	weft_queues_destroy(net);
}
