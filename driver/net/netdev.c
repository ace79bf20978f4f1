// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The auxiliary driver, and the life of a net device. */
#include <linux/etherdevice.h>
#include <linux/if_vlan.h>
#include <linux/module.h>
#include <linux/rtnetlink.h>

#include "weft_en.h"

static int weft_modify(struct weft_ethernet *port, u32 flags, u16 mtu)
{
	struct weft_modify_port change = { .flags = cpu_to_le32(flags), .mtu = cpu_to_le16(mtu) };

	return port->modify(port, &change);
}

static int weft_stop(struct net_device *ndev)
{
	struct weft_netdev *net = netdev_priv(ndev);

	weft_modify(net->port, WEFT_PORT_STOP, 0);
	weft_frames_stop(net);
	netif_carrier_off(ndev);
	weft_buffers_free(net);
	return 0;
}

static int weft_open(struct net_device *ndev)
{
	struct weft_netdev *net = netdev_priv(ndev);
	int err;

	err = weft_buffers_alloc(net) ?: weft_frames_start(net) ?:
	      weft_modify(net->port, WEFT_PORT_START, 0);
	if (err)
		weft_stop(ndev);
	return err;
}

/* After an error on the QP or its CQ. The link stays up, and RoCE goes on meanwhile. */
static void weft_restart_work(struct work_struct *work)
{
	struct weft_netdev *net = container_of(work, struct weft_netdev, restart_work);
	int err = 0;

	rtnl_lock();
	if (net->qp) {
		weft_frames_stop(net);
		err = weft_frames_start(net);
	}
	rtnl_unlock();

	/* -EIO is a failure of the whole HCA, whose driver replaces this net device. */
	if (err && err != -EIO)
		netdev_err(net->napi.dev, "cannot restart the queues: %pe\n", ERR_PTR(err));
}

static int weft_change_mtu(struct net_device *ndev, int mtu)
{
	int err = weft_modify(weft_port_of(ndev), WEFT_PORT_SET_MTU, mtu);

	if (!err)
		WRITE_ONCE(ndev->mtu, mtu);
	return err;
}

static void weft_read_stats(const struct weft_frame_stats *stats, u64 *packets, u64 *bytes)
{
	unsigned int start;

	do {
		start = u64_stats_fetch_begin(&stats->sync);
		*packets = u64_stats_read(&stats->packets);
		*bytes = u64_stats_read(&stats->bytes);
	} while (u64_stats_fetch_retry(&stats->sync, start));
}

static void weft_get_stats64(struct net_device *ndev, struct rtnl_link_stats64 *stats)
{
	struct weft_netdev *net = netdev_priv(ndev);

	weft_read_stats(&net->sent, &stats->tx_packets, &stats->tx_bytes);
	weft_read_stats(&net->received, &stats->rx_packets, &stats->rx_bytes);
}

static const struct net_device_ops weft_netdev_ops = {
	.ndo_open = weft_open,
	.ndo_stop = weft_stop,
	.ndo_start_xmit = weft_start_xmit,
	.ndo_change_mtu = weft_change_mtu,
	.ndo_get_stats64 = weft_get_stats64,
	.ndo_set_mac_address = eth_mac_addr,
	.ndo_validate_addr = eth_validate_addr,
};

static void weft_port_event(struct ib_event_handler *handler, struct ib_event *event)
{
	struct weft_netdev *net = container_of(handler, struct weft_netdev, events);
	struct net_device *ndev = net->napi.dev;

	if ((event->event != IB_EVENT_PORT_ACTIVE && event->event != IB_EVENT_PORT_ERR) ||
	    event->element.port_num != net->port->port)
		return;

	if (event->event == IB_EVENT_PORT_ACTIVE && netif_running(ndev))
		netif_carrier_on(ndev);
	else
		netif_carrier_off(ndev);
}

static void weft_netdev_init(struct net_device *ndev, struct weft_ethernet *port)
{
	struct weft_netdev *net = netdev_priv(ndev);

	net->port = port;
	INIT_IB_EVENT_HANDLER(&net->events, port->ibdev, weft_port_event);
	INIT_WORK(&net->restart_work, weft_restart_work);
	u64_stats_init(&net->sent.sync);
	u64_stats_init(&net->received.sync);

	SET_NETDEV_DEV(ndev, port->adev.dev.parent);
	ndev->dev_port = port->port - 1;
	ndev->netdev_ops = &weft_netdev_ops;
	ndev->ethtool_ops = &weft_ethtool_ops;
#ifdef CONFIG_DCB
	ndev->dcbnl_ops = &weft_dcbnl_ops;
#endif
	ndev->max_mtu = port->max_frame - VLAN_ETH_HLEN;
	eth_hw_addr_set(ndev, port->mac);
	netif_napi_add(ndev, &net->napi, weft_poll_frames);
	netif_carrier_off(ndev);
}

static void weft_unregister(struct weft_netdev *net)
{
	unregister_netdev(net->napi.dev);
	cancel_work_sync(&net->restart_work);
}

static int weft_probe(struct auxiliary_device *adev, const struct auxiliary_device_id *id)
{
	struct weft_ethernet *port = container_of(adev, struct weft_ethernet, adev);
	struct weft_netdev *net;
	struct net_device *ndev;
	int err;

	ndev = alloc_etherdev(sizeof(*net));
	if (!ndev)
		return -ENOMEM;
	net = netdev_priv(ndev);
	weft_netdev_init(ndev, port);
	auxiliary_set_drvdata(adev, net);
	ib_register_event_handler(&net->events);

	err = weft_change_mtu(ndev, ndev->mtu) ?: register_netdev(ndev);
	if (err)
		goto err_free;

	err = ib_device_set_netdev(port->ibdev, ndev, port->port);
	if (err)
		goto err_unregister;
	rdma_roce_rescan_device(port->ibdev);
	return 0;

err_unregister:
	weft_unregister(net);
err_free:
	ib_unregister_event_handler(&net->events);
	free_netdev(ndev);
	return err;
}

static void weft_remove(struct auxiliary_device *adev)
{
	struct weft_netdev *net = auxiliary_get_drvdata(adev);
	struct net_device *ndev = net->napi.dev;

	ib_unregister_event_handler(&net->events);
	ib_device_set_netdev(net->port->ibdev, NULL, net->port->port);
	weft_unregister(net);
	free_netdev(ndev);
}

static const struct auxiliary_device_id weft_ids[] = {
	{ .name = "weft." WEFT_ETHERNET_NAME },
	{}
};
MODULE_DEVICE_TABLE(auxiliary, weft_ids);

static struct auxiliary_driver weft_en_driver = {
	.id_table = weft_ids,
	.probe = weft_probe,
	.remove = weft_remove,
};
module_auxiliary_driver(weft_en_driver);

MODULE_DESCRIPTION("weft HCA Ethernet driver");
MODULE_LICENSE("Dual BSD/GPL");
