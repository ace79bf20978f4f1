// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The link's settings and the port's counters, which take in RoCE too. */
#include <linux/ethtool.h>

#include "weft_en.h"

/* For "ethtool -S": those that have no standard place. RoCE's tools know them by these names. */
static const struct {
	const char *name;
	enum weft_frame_counter counter;
} weft_own_counters[] = {
	{ "tx_discards_phy", WEFT_FRAMES_DISCARDED },
	{ "rx_discards_phy", WEFT_FRAMES_REFUSED },
	{ "rx_pause_duration", WEFT_PAUSED_MICROSECONDS },
	{ "link_down_events_phy", WEFT_LINK_DOWNS },
};

static int weft_query(struct net_device *ndev, struct weft_ethernet_info *info)
{
	struct weft_ethernet *port = weft_port_of(ndev);

	return port->query(port, info);
}

static void weft_get_drvinfo(struct net_device *ndev, struct ethtool_drvinfo *info)
{
	u64 version = weft_port_of(ndev)->ibdev->attrs.fw_ver;

	strscpy(info->driver, KBUILD_MODNAME, sizeof(info->driver));
	strscpy(info->bus_info, dev_name(ndev->dev.parent), sizeof(info->bus_info));
	snprintf(info->fw_version, sizeof(info->fw_version), "%u.%u.%u", (u16)(version >> 32),
		 (u16)(version >> 16), (u16)version);
}

/* The cable decides the speed, so there is nothing to negotiate or to set. */
static int weft_get_link_ksettings(struct net_device *ndev, struct ethtool_link_ksettings *settings)
{
	struct weft_ethernet_info info;
	int err = weft_query(ndev, &info);

	if (err)
		return err;

	settings->base.port = PORT_DA;
	settings->base.autoneg = AUTONEG_DISABLE;
	if (netif_carrier_ok(ndev)) {
		settings->base.speed = le32_to_cpu(info.megabits);
		settings->base.duplex = DUPLEX_FULL;
		settings->lanes = info.lanes;
	} else {
		settings->base.speed = SPEED_UNKNOWN;
		settings->base.duplex = DUPLEX_UNKNOWN;
	}
	return 0;
}

static void weft_get_eth_mac_stats(struct net_device *ndev, struct ethtool_eth_mac_stats *stats)
{
	struct weft_ethernet_info info;

	if (weft_query(ndev, &info))
		return;

	stats->FramesTransmittedOK = le64_to_cpu(info.counter[WEFT_FRAMES_SENT]);
	stats->OctetsTransmittedOK = le64_to_cpu(info.counter[WEFT_FRAME_BYTES_SENT]);
	stats->FramesReceivedOK = le64_to_cpu(info.counter[WEFT_FRAMES_RECEIVED]);
	stats->OctetsReceivedOK = le64_to_cpu(info.counter[WEFT_FRAME_BYTES_RECEIVED]);
	stats->FrameCheckSequenceErrors = le64_to_cpu(info.counter[WEFT_FRAMES_DAMAGED]);
}

static int weft_get_sset_count(struct net_device *ndev, int set)
{
	return set == ETH_SS_STATS ? ARRAY_SIZE(weft_own_counters) + WEFT_PRIORITIES : -EOPNOTSUPP;
}

static void weft_get_strings(struct net_device *ndev, u32 set, u8 *data)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(weft_own_counters); i++)
		ethtool_puts(&data, weft_own_counters[i].name);
	for (i = 0; i < WEFT_PRIORITIES; i++)
		ethtool_sprintf(&data, "rx_prio%d_pause", i);
}

static void weft_get_ethtool_stats(struct net_device *ndev, struct ethtool_stats *stats, u64 *data)
{
	struct weft_ethernet_info info;
	int i;

	if (weft_query(ndev, &info))
		return;

	for (i = 0; i < ARRAY_SIZE(weft_own_counters); i++)
		*data++ = le64_to_cpu(info.counter[weft_own_counters[i].counter]);
	for (i = 0; i < WEFT_PRIORITIES; i++)
		*data++ = le64_to_cpu(info.pauses[i]);
}

const struct ethtool_ops weft_ethtool_ops = {
	.cap_link_lanes_supported = true,
	.get_drvinfo = weft_get_drvinfo,
	.get_eth_mac_stats = weft_get_eth_mac_stats,
	.get_ethtool_stats = weft_get_ethtool_stats,
	.get_link = ethtool_op_get_link,
	.get_link_ksettings = weft_get_link_ksettings,
	.get_sset_count = weft_get_sset_count,
	.get_strings = weft_get_strings,
	.get_ts_info = ethtool_op_get_ts_info,
};
