// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Address handles. The kernel validates the attributes; each send WQE carries a copy. */
#include "weft.h"

struct ibv_ah *weft_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	struct weft_ah *ah = weft_alloc(pd->context, WEFT_VERB_CREATE_AH, sizeof(*ah));
	struct uweft_create_ah_resp resp = {};
	int err;

	if (!ah)
		return NULL;
	err = ibv_cmd_create_ah(pd, &ah->ibah, attr, &resp.ibv_resp, sizeof(resp));
	if (err)
		return weft_fail(ah, err);

	ah->address.dlid = htole16(attr->dlid);
	ah->address.sl = attr->sl;
	ah->address.path_bits = attr->src_path_bits;
	ah->address.port = attr->port_num;
	ah->address.static_rate = attr->static_rate;
	memcpy(ah->address.dmac, resp.dmac, sizeof(ah->address.dmac));
	if (attr->is_global) {
		ah->address.flags = WEFT_ADDRESS_GRH;
		ah->address.gid_index = attr->grh.sgid_index;
		ah->address.flow_label = htole32(attr->grh.flow_label);
		ah->address.traffic_class = attr->grh.traffic_class;
		ah->address.hop_limit = attr->grh.hop_limit;
		memcpy(ah->address.dgid, attr->grh.dgid.raw, sizeof(ah->address.dgid));
	}
	return &ah->ibah;
}

int weft_destroy_ah(struct ibv_ah *ibah)
{
	int err = ibv_cmd_destroy_ah(ibah);

	if (!err)
		free(to_weft_ah(ibah));
	return err;
}
