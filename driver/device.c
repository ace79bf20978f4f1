// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The device as the RDMA core sees it: its limits and its table of verbs. */
#include <linux/bitfield.h>

#include "weft.h"

static bool weft_has_odp(struct weft_dev *dev)
{
	return IS_ENABLED(CONFIG_INFINIBAND_ON_DEMAND_PAGING) &&
	       le64_to_cpu(dev->info.capabilities) & WEFT_CAP_PAGING;
}

/* UC gets no ODP, because it would lose any message that hits a page fault. */
static void weft_query_odp(struct ib_device_attr *attr)
{
	const u32 messages = IB_ODP_SUPPORT_SEND | IB_ODP_SUPPORT_RECV | IB_ODP_SUPPORT_SRQ_RECV;
	const u32 all = messages | IB_ODP_SUPPORT_WRITE | IB_ODP_SUPPORT_READ |
			IB_ODP_SUPPORT_ATOMIC;

	attr->kernel_cap_flags |= IBK_ON_DEMAND_PAGING;
	attr->odp_caps = (struct ib_odp_caps){
		.general_caps = IB_ODP_SUPPORT | IB_ODP_SUPPORT_IMPLICIT,
		.per_transport_caps.rc_odp_caps = all,
		.per_transport_caps.ud_odp_caps = messages,
		.per_transport_caps.xrc_odp_caps = all,
	};
}

static void weft_query_features(u64 caps, struct ib_device_attr *attr)
{
	attr->device_cap_flags = IB_DEVICE_BAD_PKEY_CNTR | IB_DEVICE_BAD_QKEY_CNTR |
				 IB_DEVICE_CHANGE_PHY_PORT | IB_DEVICE_CURR_QP_STATE_MOD |
				 IB_DEVICE_SHUTDOWN_PORT | IB_DEVICE_PORT_ACTIVE_EVENT |
				 IB_DEVICE_SYS_IMAGE_GUID | IB_DEVICE_RC_RNR_NAK_GEN |
				 IB_DEVICE_SRQ_RESIZE | IB_DEVICE_MEM_MGT_EXTENSIONS;
	attr->kernel_cap_flags = IBK_BLOCK_MULTICAST_LOOPBACK;

	if (caps & WEFT_CAP_ATOMICS) {
		attr->atomic_cap = IB_ATOMIC_HCA;
		attr->device_cap_flags |= IB_DEVICE_ATOMIC_WRITE;
	}
	if (caps & WEFT_CAP_FLUSH)
		attr->device_cap_flags |= IB_DEVICE_FLUSH_GLOBAL;
	if (caps & WEFT_CAP_WINDOWS) {
		attr->device_cap_flags |= IB_DEVICE_MEM_WINDOW | IB_DEVICE_MEM_WINDOW_TYPE_2B;
		attr->max_mw = attr->max_mr;
	}
	if (caps & WEFT_CAP_XRC)
		attr->device_cap_flags |= IB_DEVICE_XRC;
	if (caps & WEFT_CAP_MIGRATION)
		attr->device_cap_flags |= IB_DEVICE_AUTO_PATH_MIG;
	if (caps & WEFT_CAP_IP_OFFLOADS) {
		attr->device_cap_flags |= IB_DEVICE_UD_IP_CSUM;
		attr->kernel_cap_flags |= IBK_UD_TSO;
	}
}

static u32 weft_firmware_version(struct weft_dev *dev, u32 *minor)
{
	u32 version = readl(dev->regs + WEFT_REG_VERSION);

	*minor = FIELD_GET(WEFT_VERSION_MINOR_MASK, version);
	return FIELD_GET(WEFT_VERSION_MAJOR_MASK, version);
}

static void weft_get_fw_str(struct ib_device *ibdev, char *str)
{
	u32 minor, major = weft_firmware_version(to_weft_dev(ibdev), &minor);

	snprintf(str, IB_FW_VERSION_NAME_MAX, "%u.%u.0", major, minor);
}

static int weft_respond_to_query(struct weft_dev *dev, struct ib_udata *udata)
{
	struct weft_query_device_resp resp = { .null_lkey = WEFT_NULL_KEY };
	struct weft_clock cmd = {};
	int err;

	if (!udata || !udata->outlen)
		return 0;

	err = weft_cmd(dev, WEFT_CMD_QUERY_CLOCK, 0, &cmd, sizeof(cmd));
	resp.clock = le64_to_cpu(cmd.nanoseconds);
	return err ?: ib_respond_udata(udata, resp);
}

static int weft_query_device(struct ib_device *ibdev, struct ib_device_attr *attr,
			     struct ib_udata *udata)
{
	struct weft_dev *dev = to_weft_dev(ibdev);
	const struct weft_device_info *info = &dev->info;
	u32 minor, major = weft_firmware_version(dev, &minor);

	*attr = (struct ib_device_attr){
		.fw_ver = (u64)major << 32 | minor << 16,
		.sys_image_guid = cpu_to_be64(le64_to_cpu(info->system_guid)),
		.vendor_id = le32_to_cpu(info->vendor_id),
		.vendor_part_id = dev->pdev->device,
		.hw_ver = dev->pdev->revision,
		.max_mr_size = BIT_ULL(PAGE_SHIFT + WEFT_MAX_LEVELS * WEFT_TABLE_SHIFT),
		.page_size_cap = GENMASK(WEFT_MAX_PAGE_SHIFT, WEFT_MIN_PAGE_SHIFT),
		.max_mr = le32_to_cpu(info->max_keys) - 1,
		.max_fast_reg_page_list_len = le16_to_cpu(info->max_fast_pages),
		.max_pd = WEFT_MAX_DOMAINS,
		.max_ah = INT_MAX,
		.max_qp = le32_to_cpu(info->max_qps) - WEFT_FIRST_QPN,
		.max_qp_wr = BIT(info->max_log_wq_depth),
		.max_send_sge = WEFT_MAX_SGE,
		.max_recv_sge = WEFT_MAX_SGE,
		.max_sge_rd = WEFT_MAX_SGE,
		.max_qp_rd_atom = info->max_read_depth,
		.max_qp_init_rd_atom = info->max_read_depth,
		.max_res_rd_atom = info->max_read_depth * le32_to_cpu(info->max_qps),
		.max_cq = le32_to_cpu(info->max_cqs),
		.max_cqe = BIT(info->max_log_cq_depth),
		.cq_caps = { U16_MAX, U16_MAX },
		.max_srq = le32_to_cpu(info->max_srqs),
		.max_srq_wr = BIT(info->max_log_wq_depth),
		.max_srq_sge = WEFT_MAX_SGE,
		.max_mcast_grp = le32_to_cpu(info->max_multicast_groups),
		.max_mcast_qp_attach = le32_to_cpu(info->max_multicast_qps),
		.max_pkeys = le16_to_cpu(info->pkeys),
		.local_ca_ack_delay = info->ack_delay,
		.max_dm_size = le32_to_cpu(info->memory_size),
		.timestamp_mask = U64_MAX,
		.hca_core_clock = NSEC_PER_MSEC, /* in kHz */
	};
	attr->max_total_mcast_qp_attach = attr->max_mcast_grp * attr->max_mcast_qp_attach;
	weft_query_features(le64_to_cpu(info->capabilities), attr);
	if (weft_has_odp(dev))
		weft_query_odp(attr);
	return ib_is_udata_in_empty(udata) ?: weft_respond_to_query(dev, udata);
}

static int weft_modify_device(struct ib_device *ibdev, int mask, struct ib_device_modify *attr)
{
	struct weft_description cmd;
	int err;

	if (mask != IB_DEVICE_MODIFY_NODE_DESC)
		return -EOPNOTSUPP;

	memcpy(cmd.text, attr->node_desc, sizeof(cmd.text));
	err = weft_cmd(to_weft_dev(ibdev), WEFT_CMD_SET_DESCRIPTION, 0, &cmd, sizeof(cmd));
	if (!err)
		memcpy(ibdev->node_desc, attr->node_desc, sizeof(ibdev->node_desc));
	return err;
}

/* libibumad, and so ibstat, reads these only from sysfs. */
static ssize_t hca_type_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "weft-%x\n",
			  rdma_device_to_ibdev(device)->attrs.vendor_part_id);
}
static DEVICE_ATTR_RO(hca_type);

static ssize_t hw_rev_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%x\n", rdma_device_to_ibdev(device)->attrs.hw_ver);
}
static DEVICE_ATTR_RO(hw_rev);

static struct attribute *weft_attributes[] = {
	&dev_attr_hca_type.attr,
	&dev_attr_hw_rev.attr,
	NULL,
};

static const struct attribute_group weft_attribute_group = {
	.attrs = weft_attributes,
};

static const struct uapi_definition weft_uapi[] = {
	UAPI_DEF_CHAIN(weft_dm_uapi),
	UAPI_DEF_CHAIN(weft_qp_uapi),
	{}
};

static const struct ib_device_ops weft_device_ops = {
	.owner = THIS_MODULE,
	.driver_id = WEFT_DRIVER_ID,
	.uverbs_abi_ver = WEFT_UVERBS_ABI_VERSION,
#ifdef WEFT_HAVE_ROBUST_UDATA
	.uverbs_robust_udata = true,
#endif /* WEFT_HAVE_ROBUST_UDATA */
	.device_group = &weft_attribute_group,

	.add_gid = weft_add_gid,
	.advise_mr = PTR_IF(IS_ENABLED(CONFIG_INFINIBAND_ON_DEMAND_PAGING), weft_advise_mr),
	.alloc_dm = weft_alloc_dm,
	.alloc_hw_device_stats = weft_alloc_hw_device_stats,
	.alloc_hw_port_stats = weft_alloc_hw_port_stats,
	.alloc_mr = weft_alloc_mr,
	.alloc_mw = weft_alloc_mw,
	.alloc_pd = weft_alloc_pd,
	.alloc_ucontext = weft_alloc_ucontext,
	.alloc_xrcd = weft_alloc_xrcd,
	.attach_mcast = weft_attach_mcast,
	.counter_alloc_stats = weft_counter_alloc_stats,
	.counter_bind_qp = weft_counter_bind_qp,
	.counter_dealloc = weft_counter_dealloc,
#ifdef WEFT_HAVE_COUNTER_INIT
	.counter_init = weft_counter_init,
#endif /* WEFT_HAVE_COUNTER_INIT */
	.counter_unbind_qp = weft_counter_unbind_qp,
	.counter_update_stats = weft_counter_update_stats,
	.create_ah = weft_create_ah,
	.create_cq = weft_create_cq,
	.create_qp = weft_create_qp,
	.create_srq = weft_create_srq,
	.create_user_ah = weft_create_ah,
	.dealloc_dm = weft_dealloc_dm,
	.dealloc_mw = weft_dealloc_mw,
	.dealloc_pd = weft_dealloc_pd,
	.dealloc_ucontext = weft_dealloc_ucontext,
	.dealloc_xrcd = weft_dealloc_xrcd,
	.del_gid = weft_del_gid,
	.dereg_mr = weft_dereg_mr,
	.destroy_ah = weft_destroy_ah,
	.destroy_cq = weft_destroy_cq,
	.destroy_qp = weft_destroy_qp,
	.destroy_srq = weft_destroy_srq,
	.detach_mcast = weft_detach_mcast,
	.disassociate_ucontext = weft_disassociate_ucontext,
	.fill_res_cq_entry = weft_fill_res_cq_entry,
	.fill_res_mr_entry = weft_fill_res_mr_entry,
	.fill_res_qp_entry = weft_fill_res_qp_entry,
	.get_dev_fw_str = weft_get_fw_str,
	.get_dma_mr = weft_get_dma_mr,
	.get_hw_stats = weft_get_hw_stats,
	.get_link_layer = weft_get_link_layer,
	.get_port_immutable = weft_get_port_immutable,
	.get_vf_config = weft_get_vf_config,
	.get_vf_guid = weft_get_vf_guid,
	.get_vf_stats = weft_get_vf_stats,
	.map_mr_sg = weft_map_mr_sg,
	.mmap = weft_mmap,
	.mmap_free = weft_mmap_free,
	.modify_cq = weft_modify_cq,
	.modify_device = weft_modify_device,
	.modify_port = weft_modify_port,
	.modify_qp = weft_modify_qp,
	.modify_srq = weft_modify_srq,
	.poll_cq = weft_poll_cq,
#ifdef WEFT_HAVE_PRE_DESTROY_CQ
	.post_destroy_cq = weft_post_destroy_cq,
#endif /* WEFT_HAVE_PRE_DESTROY_CQ */
	.post_recv = weft_post_recv,
	.post_send = weft_post_send,
	.post_srq_recv = weft_post_srq_recv,
#ifdef WEFT_HAVE_PRE_DESTROY_CQ
	.pre_destroy_cq = weft_pre_destroy_cq,
#endif /* WEFT_HAVE_PRE_DESTROY_CQ */
	.process_mad = weft_process_mad,
	.query_ah = weft_query_ah,
	.query_device = weft_query_device,
	.query_gid = weft_query_gid,
	.query_pkey = weft_query_pkey,
	.query_port = weft_query_port,
	.query_qp = weft_query_qp,
	.query_srq = weft_query_srq,
	.query_ucontext = weft_query_ucontext,
	.reg_dm_mr = weft_reg_dm_mr,
	.reg_user_mr = weft_reg_user_mr,
	.reg_user_mr_dmabuf = weft_reg_dmabuf_mr,
#ifdef WEFT_HAVE_REPORT_PORT_EVENT
	.report_port_event = weft_report_port_event,
#endif /* WEFT_HAVE_REPORT_PORT_EVENT */
	.req_notify_cq = weft_req_notify_cq,
	.rereg_user_mr = weft_rereg_user_mr,
	.resize_user_cq = weft_resize_cq,
	.set_vf_guid = weft_set_vf_guid,
	.set_vf_link_state = weft_set_vf_link_state,

	INIT_RDMA_OBJ_SIZE(ib_ah, weft_ah, ibah),
	INIT_RDMA_OBJ_SIZE(ib_cq, weft_cq, ibcq),
	INIT_RDMA_OBJ_SIZE(ib_mw, weft_mw, ibmw),
	INIT_RDMA_OBJ_SIZE(ib_pd, weft_pd, ibpd),
	INIT_RDMA_OBJ_SIZE(ib_qp, weft_qp, ibqp),
	INIT_RDMA_OBJ_SIZE(ib_srq, weft_srq, ibsrq),
	INIT_RDMA_OBJ_SIZE(ib_ucontext, weft_ucontext, ibucontext),
	INIT_RDMA_OBJ_SIZE(ib_xrcd, weft_xrcd, ibxrcd),
#ifdef WEFT_HAVE_COUNTER_INIT
	INIT_RDMA_OBJ_SIZE(rdma_counter, weft_rdma_counter, rdma),
#endif /* WEFT_HAVE_COUNTER_INIT */
};

int weft_register_device(struct weft_dev *dev, const char *name)
{
	struct ib_device *ibdev = &dev->ibdev;

	ibdev->dev.parent = &dev->pdev->dev;
	ibdev->node_type = RDMA_NODE_IB_CA;
	ibdev->node_guid = cpu_to_be64(le64_to_cpu(dev->info.node_guid));
	memcpy(ibdev->node_desc, dev->info.description, sizeof(ibdev->node_desc));
	ibdev->phys_port_cnt = dev->info.ports;
	ibdev->num_comp_vectors = dev->num_eqs - 1;
	ibdev->driver_def = weft_uapi;
	ib_set_device_ops(ibdev, &weft_device_ops);
	return ib_register_device(ibdev, name, &dev->pdev->dev);
}
