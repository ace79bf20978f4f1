// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The net device of an Ethernet port. RoCE needs one for IP addresses and
 * neighbour resolution. It is a client of the driver's own verbs: a raw packet
 * QP carries every frame that is not RoCE.
 *
 * Frames are copied through buffers that stay mapped. Behind an IOMMU each
 * change to a mapping is a message to the device, which costs far more.
 */
#include <linux/etherdevice.h>
#include <linux/ethtool.h>
#include <linux/if_vlan.h>
#include <net/netdev_queues.h>

#include "weft.h"

#define WEFT_TX_FRAMES	64
#define WEFT_RX_FRAMES	256

/* @pd and the later fields are valid only while the netdev is open. wr_id is a buffer index. */
struct weft_netdev {
	struct weft_dev *dev;
	struct napi_struct napi;
	u32 port;
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_qp *qp;
	struct weft_dma_page *tx;
	struct weft_dma_page *rx;
	u32 tx_head;
	u32 tx_tail;
};

static u32 weft_frame_size(const struct weft_netdev *net)
{
	return le16_to_cpu(net->dev->info.max_frame);
}

static u32 weft_tx_room(const struct weft_netdev *net)
{
	return WEFT_TX_FRAMES - (READ_ONCE(net->tx_head) - READ_ONCE(net->tx_tail));
}

static netdev_tx_t weft_start_xmit(struct sk_buff *skb, struct net_device *ndev)
{
	struct weft_netdev *net = netdev_priv(ndev);
	struct weft_dma_page *buffer = &net->tx[net->tx_head % WEFT_TX_FRAMES];
	struct ib_sge sge = { buffer->dma, skb->len, net->pd->local_dma_lkey };
	struct ib_send_wr wr = { .sg_list = &sge, .num_sge = 1, .opcode = IB_WR_SEND };

	if (skb->len > weft_frame_size(net) || skb_copy_bits(skb, 0, buffer->cpu, skb->len) ||
	    ib_post_send(net->qp, &wr, NULL)) {
		DEV_STATS_INC(ndev, tx_dropped);
		dev_kfree_skb_any(skb);
		return NETDEV_TX_OK;
	}

	WRITE_ONCE(net->tx_head, net->tx_head + 1);
	dev_sw_netstats_tx_add(ndev, 1, skb->len);
	skb_tx_timestamp(skb);
	dev_consume_skb_any(skb);
	netif_subqueue_maybe_stop(ndev, 0, weft_tx_room(net), 1, WEFT_TX_FRAMES / 2);
	return NETDEV_TX_OK;
}

static int weft_post_frame(struct weft_netdev *net, u32 index)
{
	struct ib_sge sge = { net->rx[index].dma, weft_frame_size(net), net->pd->local_dma_lkey };
	struct ib_recv_wr wr = { .wr_id = index, .sg_list = &sge, .num_sge = 1 };

	return ib_post_recv(net->qp, &wr, NULL);
}

static void weft_receive_frame(struct weft_netdev *net, const struct ib_wc *wc)
{
	struct net_device *ndev = net->napi.dev;
	struct sk_buff *skb = NULL;

	if (wc->byte_len >= ETH_HLEN && wc->byte_len <= weft_frame_size(net))
		skb = napi_alloc_skb(&net->napi, wc->byte_len);
	if (skb) {
		skb_put_data(skb, net->rx[wc->wr_id].cpu, wc->byte_len);
		skb->protocol = eth_type_trans(skb, ndev);
		dev_sw_netstats_rx_add(ndev, wc->byte_len);
		napi_gro_receive(&net->napi, skb);
	} else {
		DEV_STATS_INC(ndev, rx_dropped);
	}
	weft_post_frame(net, wc->wr_id);
}

/* Failed completions are skipped: they mean a dead device, whose netdev is about to go. */
static int weft_poll_frames(struct napi_struct *napi, int budget)
{
	struct weft_netdev *net = container_of(napi, struct weft_netdev, napi);
	int done, sent = 0;
	struct ib_wc wc;

	for (done = 0; done < budget && ib_poll_cq(net->cq, 1, &wc) == 1; done++) {
		if (wc.status != IB_WC_SUCCESS)
			continue;
		if (wc.opcode & IB_WC_RECV)
			weft_receive_frame(net, &wc);
		else
			sent++;
	}

	WRITE_ONCE(net->tx_tail, net->tx_tail + sent);
	/* Pairs with the barrier in netif_subqueue_maybe_stop(). */
	smp_mb();
	if (sent && weft_tx_room(net) >= WEFT_TX_FRAMES / 2)
		netif_wake_queue(napi->dev);

	if (done < budget && napi_complete_done(napi, done) && !weft_is_dead(net->dev) &&
	    ib_req_notify_cq(net->cq, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS) > 0)
		napi_schedule(napi);
	return done;
}

static void weft_frames_completed(struct ib_cq *cq, void *napi)
{
	napi_schedule(napi);
}

static int weft_frames_start(struct weft_netdev *net)
{
	struct ib_qp_attr attr = { .port_num = net->port };
	int i, err = 0;

	for (attr.qp_state = IB_QPS_INIT; !err && attr.qp_state <= IB_QPS_RTS; attr.qp_state++)
		err = ib_modify_qp(net->qp, &attr,
				   IB_QP_STATE | (attr.qp_state == IB_QPS_INIT ? IB_QP_PORT : 0));
	for (i = 0; !err && i < WEFT_RX_FRAMES; i++)
		err = weft_post_frame(net, i);
	return err;
}

static int weft_frames_init(struct weft_netdev *net)
{
	struct ib_cq_init_attr cq_attr = { .cqe = WEFT_TX_FRAMES + WEFT_RX_FRAMES };
	struct ib_qp_init_attr qp_attr = {
		.qp_type = IB_QPT_RAW_PACKET,
		.port_num = net->port,
		.sq_sig_type = IB_SIGNAL_ALL_WR,
		.cap = { WEFT_TX_FRAMES, WEFT_RX_FRAMES, 1, 1 },
	};
	int err;

	net->pd = ib_alloc_pd(&net->dev->ibdev, 0);
	if (IS_ERR(net->pd))
		return PTR_ERR(net->pd);

	net->cq = ib_create_cq(&net->dev->ibdev, weft_frames_completed, NULL, &net->napi, &cq_attr);
	if (IS_ERR(net->cq)) {
		err = PTR_ERR(net->cq);
		goto err_pd;
	}

	qp_attr.send_cq = net->cq;
	qp_attr.recv_cq = net->cq;
	net->qp = ib_create_qp(net->pd, &qp_attr);
	if (IS_ERR(net->qp)) {
		err = PTR_ERR(net->qp);
		goto err_cq;
	}
	return 0;

err_cq:
	ib_destroy_cq(net->cq);
err_pd:
	ib_dealloc_pd(net->pd);
	return err;
}

static void weft_frames_cleanup(struct weft_netdev *net)
{
	ib_destroy_qp(net->qp);
	ib_destroy_cq(net->cq);
	ib_dealloc_pd(net->pd);
}

static void weft_buffers_free(struct weft_netdev *net)
{
	weft_dma_pages_free(net->dev, net->tx, WEFT_TX_FRAMES, weft_frame_size(net));
	weft_dma_pages_free(net->dev, net->rx, WEFT_RX_FRAMES, weft_frame_size(net));
}

static int weft_open(struct net_device *ndev)
{
	struct weft_netdev *net = netdev_priv(ndev);
	int err;

	net->tx_head = 0;
	net->tx_tail = 0;
	net->tx = weft_dma_pages_alloc(net->dev, WEFT_TX_FRAMES, weft_frame_size(net));
	net->rx = weft_dma_pages_alloc(net->dev, WEFT_RX_FRAMES, weft_frame_size(net));
	err = net->tx && net->rx ? weft_frames_init(net) : -ENOMEM;
	if (err)
		goto err_buffers;

	err = weft_frames_start(net) ?: weft_power_port(net->dev, net->port, true);
	if (err)
		goto err_frames;

	napi_enable(&net->napi);
	ib_req_notify_cq(net->cq, IB_CQ_NEXT_COMP);
	netif_start_queue(ndev);
	return 0;

err_frames:
	weft_frames_cleanup(net);
err_buffers:
	weft_buffers_free(net);
	return err;
}

static int weft_stop(struct net_device *ndev)
{
	struct weft_netdev *net = netdev_priv(ndev);

	weft_power_port(net->dev, net->port, false);
	napi_disable(&net->napi);
	/* Wait for weft_poll_frames(), which arms the CQ after napi_complete_done(). */
	synchronize_net();
	netif_tx_disable(ndev);
	netif_carrier_off(ndev);
	weft_frames_cleanup(net);
	weft_buffers_free(net);
	return 0;
}

void weft_netdev_link_changed(struct net_device *ndev, bool up)
{
	if (up && netif_running(ndev))
		netif_carrier_on(ndev);
	else
		netif_carrier_off(ndev);
}

static const struct net_device_ops weft_netdev_ops = {
	.ndo_open = weft_open,
	.ndo_stop = weft_stop,
	.ndo_start_xmit = weft_start_xmit,
	.ndo_set_mac_address = eth_mac_addr,
	.ndo_validate_addr = eth_validate_addr,
};

static const struct ethtool_ops weft_ethtool_ops = {
	.get_link = ethtool_op_get_link,
	.get_ts_info = ethtool_op_get_ts_info,
};

static int weft_netdev_alloc(struct weft_dev *dev, u32 port)
{
	struct weft_port_info info = {};
	struct weft_netdev *net;
	struct net_device *ndev;
	int err;

	err = weft_cmd(dev, WEFT_CMD_QUERY_PORT, port, &info, sizeof(info));
	if (err)
		return err;

	ndev = alloc_etherdev(sizeof(*net));
	if (!ndev)
		return -ENOMEM;

	net = netdev_priv(ndev);
	net->dev = dev;
	net->port = port;
	SET_NETDEV_DEV(ndev, &dev->pdev->dev);
	ndev->dev_port = port - 1;
	ndev->netdev_ops = &weft_netdev_ops;
	ndev->ethtool_ops = &weft_ethtool_ops;
	ndev->pcpu_stat_type = NETDEV_PCPU_STAT_TSTATS;
	ndev->max_mtu = weft_frame_size(net) - VLAN_ETH_HLEN;
	eth_hw_addr_set(ndev, info.mac);
	netif_napi_add(ndev, &net->napi, weft_poll_frames);
	netif_carrier_off(ndev);
	dev->netdevs[port - 1] = ndev;
	return 0;
}

/* The netdevs must exist for as long as events can arrive or the core can query a port. */
int weft_netdevs_alloc(struct weft_dev *dev)
{
	int err = 0;
	u32 port;

	for (port = 1; !err && port <= dev->info.ports; port++)
		err = weft_is_ethernet(dev, port) ? weft_netdev_alloc(dev, port) : 0;
	return err;
}

void weft_netdevs_free(struct weft_dev *dev)
{
	int i;

	for (i = 0; i < WEFT_MAX_PORTS; i++) {
		if (dev->netdevs[i])
			free_netdev(dev->netdevs[i]);
	}
}

/* Call after registering the RDMA device, since opening a netdev uses its verbs. */
int weft_netdevs_register(struct weft_dev *dev)
{
	struct net_device *ndev;
	u32 port;
	int err;

	rdma_for_each_port(&dev->ibdev, port) {
		ndev = dev->netdevs[port - 1];
		if (!ndev)
			continue;

		err = register_netdev(ndev) ?: ib_device_set_netdev(&dev->ibdev, ndev, port);
		if (err)
			return err;
	}
	if (dev->info.ethernet_ports)
		rdma_roce_rescan_device(&dev->ibdev);
	return 0;
}

/* Call after unregistering the RDMA device, whose clients need the link to disconnect. */
void weft_netdevs_unregister(struct weft_dev *dev)
{
	int i;

	for (i = 0; i < WEFT_MAX_PORTS; i++) {
		if (dev->netdevs[i] && dev->netdevs[i]->reg_state == NETREG_REGISTERED)
			unregister_netdev(dev->netdevs[i]);
	}
}
