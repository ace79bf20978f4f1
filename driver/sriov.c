// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * What "ip link" sets for a physical function's VFs, through its IPoIB interface.
 * To the fabric each VF is a channel adapter of its own, behind port 1's cable.
 */
#include <linux/if_link.h>

#include "weft.h"

WEFT_ASSERT_SAME(WEFT_VF_LINK_AUTO, IFLA_VF_LINK_STATE_AUTO);
WEFT_ASSERT_SAME(WEFT_VF_LINK_UP, IFLA_VF_LINK_STATE_ENABLE);
WEFT_ASSERT_SAME(WEFT_VF_LINK_DOWN, IFLA_VF_LINK_STATE_DISABLE);

static int weft_vf_cmd(struct ib_device *ibdev, enum weft_cmd_opcode opcode, int vf, u32 port,
		       struct weft_vf *cmd)
{
	struct weft_dev *dev = to_weft_dev(ibdev);

	if (port != 1 || vf < 0 || vf >= pci_num_vf(dev->pdev))
		return -EINVAL;
	return weft_cmd(dev, opcode, vf, cmd, sizeof(*cmd));
}

int weft_get_vf_config(struct ib_device *ibdev, int vf, u32 port, struct ifla_vf_info *info)
{
	struct weft_vf cmd = {};
	int err = weft_vf_cmd(ibdev, WEFT_CMD_QUERY_VF, vf, port, &cmd);

	info->linkstate = cmd.link_state;
	return err;
}

int weft_get_vf_guid(struct ib_device *ibdev, int vf, u32 port, struct ifla_vf_guid *node_guid,
		     struct ifla_vf_guid *port_guid)
{
	struct weft_vf cmd = {};
	int err = weft_vf_cmd(ibdev, WEFT_CMD_QUERY_VF, vf, port, &cmd);

	node_guid->guid = le64_to_cpu(cmd.node_guid);
	port_guid->guid = le64_to_cpu(cmd.port_guid);
	return err;
}

int weft_get_vf_stats(struct ib_device *ibdev, int vf, u32 port, struct ifla_vf_stats *stats)
{
	struct weft_vf cmd = {};
	int err = weft_vf_cmd(ibdev, WEFT_CMD_QUERY_VF, vf, port, &cmd);

	stats->tx_packets = le64_to_cpu(cmd.packets_sent);
	stats->tx_bytes = le64_to_cpu(cmd.bytes_sent);
	stats->rx_packets = le64_to_cpu(cmd.packets_received);
	stats->rx_bytes = le64_to_cpu(cmd.bytes_received);
	stats->multicast = le64_to_cpu(cmd.multicasts_received);
	return err;
}

/* A VF that has a driver takes its new GUID when it is next bound or reset. */
int weft_set_vf_guid(struct ib_device *ibdev, int vf, u32 port, u64 guid, int type)
{
	struct weft_vf cmd = {
		.mask = type == IFLA_VF_IB_NODE_GUID ? WEFT_VF_SET_NODE_GUID :
						       WEFT_VF_SET_PORT_GUID,
		.node_guid = cpu_to_le64(guid),
		.port_guid = cpu_to_le64(guid),
	};

	return weft_vf_cmd(ibdev, WEFT_CMD_MODIFY_VF, vf, port, &cmd);
}

int weft_set_vf_link_state(struct ib_device *ibdev, int vf, u32 port, int state)
{
	struct weft_vf cmd = { .mask = WEFT_VF_SET_LINK_STATE, .link_state = state };

	if (state < IFLA_VF_LINK_STATE_AUTO || state > IFLA_VF_LINK_STATE_DISABLE)
		return -EINVAL;
	return weft_vf_cmd(ibdev, WEFT_CMD_MODIFY_VF, vf, port, &cmd);
}

/*
 * A VF's own BARs should be read-only zeros, since its PF says where its memory is. But
 * QEMU maps only what is written to them. On real hardware these writes do nothing.
 */
void weft_place_vf_bars(struct pci_dev *pdev)
{
	int bar;

	for (bar = 0; bar < PCI_STD_NUM_BARS; bar += 2) {
		pci_bus_addr_t address = pci_bus_address(pdev, bar);

		pci_write_config_dword(pdev, PCI_BASE_ADDRESS_0 + 4 * bar, lower_32_bits(address));
		pci_write_config_dword(pdev, PCI_BASE_ADDRESS_1 + 4 * bar, upper_32_bits(address));
	}
}
