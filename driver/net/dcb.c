// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Data Center Bridging. Only PFC can be changed: each priority is a traffic class
 * of its own, the classes take equal turns, and a DSCP's top three bits are its priority.
 */
#include <net/dcbnl.h>

#include "weft_en.h"

static int weft_getpfc(struct net_device *ndev, struct ieee_pfc *pfc)
{
	struct weft_ethernet *port = weft_port_of(ndev);
	struct weft_ethernet_info info;
	int i, err;

	err = port->query(port, &info);
	if (err)
		return err;

	pfc->pfc_cap = WEFT_PRIORITIES;
	pfc->pfc_en = info.pfc;
	for (i = 0; i < WEFT_PRIORITIES; i++)
		pfc->indications[i] = le64_to_cpu(info.pauses[i]);
	return 0;
}

static int weft_setpfc(struct net_device *ndev, struct ieee_pfc *pfc)
{
	struct weft_ethernet *port = weft_port_of(ndev);
	struct weft_modify_port change = {
		.flags = cpu_to_le32(WEFT_PORT_SET_PFC),
		.pfc = pfc->pfc_en,
	};

	return port->modify(port, &change);
}

static int weft_getets(struct net_device *ndev, struct ieee_ets *ets)
{
	int i;

	ets->ets_cap = WEFT_PRIORITIES;
	for (i = 0; i < WEFT_PRIORITIES; i++) {
		ets->prio_tc[i] = i;
		ets->tc_tsa[i] = IEEE_8021QAZ_TSA_VENDOR;
	}
	return 0;
}

static int weft_setets(struct net_device *ndev, struct ieee_ets *ets)
{
	struct ieee_ets own = {};

	weft_getets(ndev, &own);
	return memcmp(ets, &own, sizeof(own)) ? -EOPNOTSUPP : 0;
}

static int weft_setapp(struct net_device *ndev, struct dcb_app *app)
{
	if (app->selector != IEEE_8021QAZ_APP_SEL_DSCP || app->priority != app->protocol >> 3)
		return -EOPNOTSUPP;
	return dcb_ieee_setapp(ndev, app);
}

static u8 weft_getdcbx(struct net_device *ndev)
{
	return DCB_CAP_DCBX_HOST | DCB_CAP_DCBX_VER_IEEE;
}

static u8 weft_setdcbx(struct net_device *ndev, u8 mode)
{
	return mode != weft_getdcbx(ndev);
}

const struct dcbnl_rtnl_ops weft_dcbnl_ops = {
	.ieee_getets = weft_getets,
	.ieee_setets = weft_setets,
	.ieee_getpfc = weft_getpfc,
	.ieee_setpfc = weft_setpfc,
	.ieee_setapp = weft_setapp,
	.getdcbx = weft_getdcbx,
	.setdcbx = weft_setdcbx,
};
