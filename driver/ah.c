// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Address handles. The device has no AH object: each send WQE carries its address. */
#include "weft.h"

void weft_address_from_ib(struct weft_address *address, const struct rdma_ah_attr *attr)
{
	const struct ib_global_route *grh = rdma_ah_read_grh(attr);

	*address = (struct weft_address){
		.dlid = cpu_to_le16(rdma_ah_get_dlid(attr)),
		.sl = rdma_ah_get_sl(attr),
		.path_bits = rdma_ah_get_path_bits(attr),
		.port = rdma_ah_get_port_num(attr),
		.static_rate = rdma_ah_get_static_rate(attr),
	};
	if (rdma_ah_get_ah_flags(attr) & IB_AH_GRH) {
		address->flags = WEFT_ADDRESS_GRH;
		address->gid_index = grh->sgid_index;
		address->flow_label = cpu_to_le32(grh->flow_label);
		address->traffic_class = grh->traffic_class;
		address->hop_limit = grh->hop_limit;
		memcpy(address->dgid, grh->dgid.raw, sizeof(address->dgid));
	}
	if (attr->type == RDMA_AH_ATTR_TYPE_ROCE)
		memcpy(address->dmac, attr->roce.dmac, sizeof(address->dmac));
}

void weft_address_to_ib(struct ib_device *ibdev, struct rdma_ah_attr *attr,
			const struct weft_address *address)
{
	*attr = (struct rdma_ah_attr){ .type = RDMA_AH_ATTR_TYPE_IB };
	if (address->port && weft_is_ethernet(to_weft_dev(ibdev), address->port)) {
		attr->type = RDMA_AH_ATTR_TYPE_ROCE;
		memcpy(attr->roce.dmac, address->dmac, sizeof(address->dmac));
	}
	rdma_ah_set_dlid(attr, le16_to_cpu(address->dlid));
	rdma_ah_set_sl(attr, address->sl);
	rdma_ah_set_path_bits(attr, address->path_bits);
	rdma_ah_set_port_num(attr, address->port);
	rdma_ah_set_static_rate(attr, address->static_rate);
	if (address->flags & WEFT_ADDRESS_GRH) {
		rdma_ah_set_grh(attr, NULL, le32_to_cpu(address->flow_label), address->gid_index,
				address->hop_limit, address->traffic_class);
		rdma_ah_set_dgid_raw(attr, (void *)address->dgid);
	}
}

int weft_create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init, struct ib_udata *udata)
{
	struct weft_address *address = &to_weft_ah(ibah)->address;
	struct weft_create_ah_resp resp = {};

	if (rdma_ah_get_sl(init->ah_attr) > 15)
		return -EINVAL;

	weft_address_from_ib(address, init->ah_attr);
	if (!udata)
		return 0;

	memcpy(resp.dmac, address->dmac, sizeof(resp.dmac));
	return ib_is_udata_in_empty(udata) ?: ib_respond_udata(udata, resp);
}

int weft_query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr)
{
	weft_address_to_ib(ibah->device, attr, &to_weft_ah(ibah)->address);
	return 0;
}

int weft_destroy_ah(struct ib_ah *ibah, u32 flags)
{
	return 0;
}
