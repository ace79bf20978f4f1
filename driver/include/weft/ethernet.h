/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the weft RDMA driver offers to the net driver, on the auxiliary bus. */
#ifndef WEFT_ETHERNET_H
#define WEFT_ETHERNET_H

#include <linux/auxiliary_bus.h>
#include <linux/if_ether.h>
#include <weft/commands.h>

#define WEFT_ETHERNET_NAME	"eth"

struct ib_device;

/**
 * struct weft_ethernet - one Ethernet port of an HCA
 * @adev: the auxiliary device
 * @ibdev: the HCA, whose verbs work until @adev is removed. A raw packet QP
 *	carries every frame that is not RoCE.
 * @port: its number in @ibdev
 * @max_frame: the longest frame, without its FCS
 * @mac: the permanent address
 * @modify: executes WEFT_CMD_MODIFY_PORT; may sleep
 * @query: executes WEFT_CMD_QUERY_ETHERNET; may sleep
 */
struct weft_ethernet {
	struct auxiliary_device adev;
	struct ib_device *ibdev;
	u32 port;
	u32 max_frame;
	u8 mac[ETH_ALEN];
	int (*modify)(struct weft_ethernet *ethernet, struct weft_modify_port *change);
	int (*query)(struct weft_ethernet *ethernet, struct weft_ethernet_info *info);
};

#endif
