// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Ports: attributes, GID and P_Key tables, and local MADs for the device's SMA and PMA. */
#include <rdma/ib_addr.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_mad.h>

#include "weft.h"

static int weft_change_port(struct weft_dev *dev, u32 port, u32 flags, u32 set, u32 clear)
{
	struct weft_modify_port cmd = {
		.flags = cpu_to_le32(flags),
		.set_capabilities = cpu_to_le32(set),
		.clear_capabilities = cpu_to_le32(clear),
	};

	return weft_cmd(dev, WEFT_CMD_MODIFY_PORT, port, &cmd, sizeof(cmd));
}

/* An Ethernet port starts when its net device is opened. */
int weft_start_ports(struct weft_dev *dev)
{
	u32 port;
	int err;

	rdma_for_each_port(&dev->ibdev, port) {
		if (weft_is_ethernet(dev, port))
			continue;
		err = weft_change_port(dev, port, WEFT_PORT_START, 0, 0);
		if (err)
			return err;
	}
	return 0;
}

int weft_modify_port(struct ib_device *ibdev, u32 port, int mask, struct ib_port_modify *attr)
{
	u32 flags = 0;

	if (mask & ~(IB_PORT_SHUTDOWN | IB_PORT_RESET_QKEY_CNTR))
		return -EOPNOTSUPP;
	if (mask & IB_PORT_SHUTDOWN)
		flags |= WEFT_PORT_STOP;
	if (mask & IB_PORT_RESET_QKEY_CNTR)
		flags |= WEFT_PORT_CLEAR_QKEY_VIOLATIONS;

	return weft_change_port(to_weft_dev(ibdev), port, flags, attr->set_port_cap_mask,
				attr->clr_port_cap_mask);
}

enum rdma_link_layer weft_get_link_layer(struct ib_device *ibdev, u32 port)
{
	return weft_is_ethernet(to_weft_dev(ibdev), port) ? IB_LINK_LAYER_ETHERNET :
							    IB_LINK_LAYER_INFINIBAND;
}

/*
 * The device reports each change of a port itself. Without this, the core would report
 * it again when the net device's carrier follows.
 */
void weft_report_port_event(struct ib_device *ibdev, struct net_device *ndev, unsigned long event)
{
}

static void weft_query_ethernet(struct weft_dev *dev, struct ib_port_attr *attr)
{
	attr->port_cap_flags &= IB_PORT_CM_SUP;
	attr->port_cap_flags2 = 0;
	attr->ip_gids = true;
	attr->gid_tbl_len = dev->info.ethernet_gids;
	attr->pkey_tbl_len = 1;
}

int weft_query_port(struct ib_device *ibdev, u32 port, struct ib_port_attr *attr)
{
	struct weft_dev *dev = to_weft_dev(ibdev);
	struct weft_port_info info = {};
	int err;

	err = weft_cmd(dev, WEFT_CMD_QUERY_PORT, port, &info, sizeof(info));
	if (err)
		return err;

	*attr = (struct ib_port_attr){
		.state = info.state,
		.phys_state = info.physical_state,
		.lid = le16_to_cpu(info.lid),
		.lmc = info.lmc,
		.sm_lid = le16_to_cpu(info.sm_lid),
		.sm_sl = info.sm_sl,
		.subnet_prefix = le64_to_cpu(info.gid_prefix),
		.subnet_timeout = info.subnet_timeout,
		.port_cap_flags = le32_to_cpu(info.capability_mask),
		.port_cap_flags2 = le16_to_cpu(info.capability_mask2),
		.bad_pkey_cntr = le16_to_cpu(info.pkey_violations),
		.qkey_viol_cntr = le16_to_cpu(info.qkey_violations),
		.active_width = info.width,
		.active_speed = le16_to_cpu(info.speed),
		.max_mtu = info.max_mtu,
		.active_mtu = info.active_mtu,
		.max_vl_num = info.vl_cap,
		.max_msg_sz = le32_to_cpu(dev->info.max_message),
		.gid_tbl_len = dev->info.gids,
		.pkey_tbl_len = le16_to_cpu(dev->info.pkeys),
	};
	if (weft_is_ethernet(dev, port))
		weft_query_ethernet(dev, attr);
	return 0;
}

int weft_get_port_immutable(struct ib_device *ibdev, u32 port, struct ib_port_immutable *result)
{
	struct weft_dev *dev = to_weft_dev(ibdev);

	if (weft_is_ethernet(dev, port)) {
		result->gid_tbl_len = dev->info.ethernet_gids;
		result->pkey_tbl_len = 1;
		result->core_cap_flags = RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP;
	} else {
		result->gid_tbl_len = dev->info.gids;
		result->pkey_tbl_len = le16_to_cpu(dev->info.pkeys);
		result->core_cap_flags = RDMA_CORE_PORT_IBA_IB;
		if (!(le64_to_cpu(dev->info.capabilities) & WEFT_CAP_SMI))
			result->core_cap_flags &= ~RDMA_CORE_CAP_IB_SMI;
	}
	result->max_mad_size = IB_MGMT_MAD_SIZE;
	return 0;
}

int weft_query_pkey(struct ib_device *ibdev, u32 port, u16 index, u16 *pkey)
{
	struct weft_table_entry cmd = { .index = cpu_to_le16(index) };
	int err;

	err = weft_cmd(to_weft_dev(ibdev), WEFT_CMD_QUERY_PKEY, port, &cmd, sizeof(cmd));
	*pkey = le16_to_cpu(cmd.pkey);
	return err;
}

int weft_query_gid(struct ib_device *ibdev, u32 port, int index, union ib_gid *gid)
{
	struct weft_table_entry cmd = { .index = cpu_to_le16(index) };
	int err;

	err = weft_cmd(to_weft_dev(ibdev), WEFT_CMD_QUERY_GID, port, &cmd, sizeof(cmd));
	memcpy(gid->raw, cmd.gid, sizeof(gid->raw));
	return err;
}

int weft_add_gid(const struct ib_gid_attr *attr, void **context)
{
	struct weft_set_gid cmd = { .index = cpu_to_le16(attr->index) };
	u16 vlan;
	int err;

	err = rdma_read_gid_l2_fields(attr, &vlan, cmd.mac);
	if (err)
		return err;

	memcpy(cmd.gid, attr->gid.raw, sizeof(cmd.gid));
	cmd.vlan = cpu_to_le16(vlan < VLAN_N_VID ? vlan : WEFT_NO_VLAN);
	return weft_cmd(to_weft_dev(attr->device), WEFT_CMD_SET_GID, attr->port_num, &cmd,
			sizeof(cmd));
}

int weft_del_gid(const struct ib_gid_attr *attr, void **context)
{
	struct weft_set_gid cmd = { .index = cpu_to_le16(attr->index) };

	return weft_cmd(to_weft_dev(attr->device), WEFT_CMD_SET_GID, attr->port_num, &cmd,
			sizeof(cmd));
}

/*
 * The device's SMA and PMA handle requests from the wire without the driver. So
 * requests for them here come from this host: a local SMP, or sysfs reading counters.
 */
static bool weft_is_for_agents(const struct ib_mad_hdr *hdr)
{
	if (hdr->method & IB_MGMT_METHOD_RESP)
		return false;
	return hdr->mgmt_class == IB_MGMT_CLASS_SUBN_LID_ROUTED ||
	       hdr->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE ||
	       hdr->mgmt_class == IB_MGMT_CLASS_PERF_MGMT;
}

int weft_process_mad(struct ib_device *ibdev, int flags, u32 port, const struct ib_wc *wc,
		     const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
		     size_t *out_size, u16 *out_pkey_index)
{
	struct weft_mad cmd = {};

	if (!weft_is_for_agents(&in->mad_hdr))
		return IB_MAD_RESULT_SUCCESS;

	if (flags & IB_MAD_IGNORE_MKEY)
		cmd.flags = cpu_to_le32(WEFT_MAD_IGNORE_MKEY);
	memcpy(cmd.data, in, sizeof(cmd.data));
	if (weft_cmd(to_weft_dev(ibdev), WEFT_CMD_MAD, port, &cmd, sizeof(cmd)))
		return IB_MAD_RESULT_FAILURE;

	if (cmd.flags & cpu_to_le32(WEFT_MAD_REPLY)) {
		memcpy(out, cmd.data, sizeof(cmd.data));
		return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
	}
	if (cmd.flags & cpu_to_le32(WEFT_MAD_CONSUMED))
		return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_CONSUMED;
	return IB_MAD_RESULT_SUCCESS;
}
