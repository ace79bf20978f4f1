/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The net device of a weft HCA's Ethernet port. It is a client of the HCA's
 * verbs: a raw packet QP carries every frame that is not RoCE.
 */
#ifndef WEFT_EN_H
#define WEFT_EN_H

#include <linux/netdevice.h>
#include <linux/u64_stats_sync.h>
#include <rdma/ib_verbs.h>
#include <weft/ethernet.h>

#define WEFT_TX_FRAMES	64
#define WEFT_RX_FRAMES	256

struct weft_buffer {
	void *cpu;
	dma_addr_t dma;
};

struct weft_frame_stats {
	u64_stats_t packets;
	u64_stats_t bytes;
	struct u64_stats_sync sync;
};

/* @pd, @cq and @qp exist while @qp is not NULL. They change under the RTNL. */
struct weft_netdev {
	struct weft_ethernet *port;
	struct napi_struct napi;
	struct ib_event_handler events;
	struct work_struct restart_work;
	struct weft_frame_stats sent;
	struct weft_frame_stats received;
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_qp *qp;
	u32 tx_head;
	u32 tx_tail;
	struct weft_buffer tx[WEFT_TX_FRAMES];
	struct weft_buffer rx[WEFT_RX_FRAMES];
};

static inline struct weft_ethernet *weft_port_of(const struct net_device *ndev)
{
	return ((struct weft_netdev *)netdev_priv(ndev))->port;
}

/* dcb.c */
extern const struct dcbnl_rtnl_ops weft_dcbnl_ops;

/* ethtool.c */
extern const struct ethtool_ops weft_ethtool_ops;

/* frames.c */
int weft_buffers_alloc(struct weft_netdev *net);
void weft_buffers_free(struct weft_netdev *net);
int weft_frames_start(struct weft_netdev *net);
void weft_frames_stop(struct weft_netdev *net);
netdev_tx_t weft_start_xmit(struct sk_buff *skb, struct net_device *ndev);
int weft_poll_frames(struct napi_struct *napi, int budget);

#endif
