// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Protection, thread, parent and XRC domains. */
#include "weft.h"

struct ibv_pd *weft_alloc_pd(struct ibv_context *ibctx)
{
	struct weft_pd *pd = weft_alloc(ibctx, WEFT_VERB_ALLOC_PD, sizeof(*pd));
	struct ib_uverbs_alloc_pd_resp resp;
	struct ibv_alloc_pd cmd;
	int err;

	if (!pd)
		return NULL;
	err = ibv_cmd_alloc_pd(ibctx, &pd->ibpd, &cmd, sizeof(cmd), &resp, sizeof(resp));
	return err ? weft_fail(pd, err) : &pd->ibpd;
}

struct ibv_pd *weft_import_pd(struct ibv_context *ibctx, uint32_t handle)
{
	struct weft_pd *pd = calloc(1, sizeof(*pd));

	if (!pd)
		return NULL;
	pd->ibpd.context = ibctx;
	pd->ibpd.handle = handle;
	return &pd->ibpd;
}

void weft_unimport_pd(struct ibv_pd *ibpd)
{
	free(to_weft_pd(ibpd));
}

static void weft_parent_hold(struct weft_pd *pd, int change)
{
	atomic_fetch_add(&to_weft_pd(pd->parent.pd)->users, change);
	if (pd->parent.td)
		atomic_fetch_add(&to_weft_td(pd->parent.td)->users, change);
}

struct ibv_pd *weft_alloc_parent_domain(struct ibv_context *ibctx,
					struct ibv_parent_domain_init_attr *attr)
{
	struct weft_pd *pd;

	if (ibv_check_alloc_parent_domain(attr))
		return NULL;
	if (!check_comp_mask(attr->comp_mask, IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS |
					      IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT))
		return weft_fail(NULL, EINVAL);

	pd = calloc(1, sizeof(*pd));
	if (!pd)
		return NULL;
	ibv_initialize_parent_domain(&pd->ibpd, attr->pd);
	pd->parent.pd = attr->pd;
	pd->parent.td = attr->td;
	if (attr->comp_mask & IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS) {
		pd->parent.alloc = attr->alloc;
		pd->parent.free = attr->free;
	}
	if (attr->comp_mask & IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT)
		pd->parent.pd_context = attr->pd_context;
	weft_parent_hold(pd, 1);
	return &pd->ibpd;
}

int weft_dealloc_pd(struct ibv_pd *ibpd)
{
	struct weft_pd *pd = to_weft_pd(ibpd);
	int err = 0;

	if (atomic_load(&pd->users))
		return EBUSY;
	if (pd->parent.pd)
		weft_parent_hold(pd, -1);
	else
		err = ibv_cmd_dealloc_pd(ibpd);
	if (!err)
		free(pd);
	return err;
}

struct ibv_td *weft_alloc_td(struct ibv_context *ibctx, struct ibv_td_init_attr *attr)
{
	struct weft_td *td;

	if (attr->comp_mask)
		return weft_fail(NULL, EINVAL);

	td = calloc(1, sizeof(*td));
	if (!td)
		return NULL;
	td->ibtd.context = ibctx;
	return &td->ibtd;
}

int weft_dealloc_td(struct ibv_td *ibtd)
{
	if (atomic_load(&to_weft_td(ibtd)->users))
		return EBUSY;
	free(to_weft_td(ibtd));
	return 0;
}

void weft_lock_init(struct weft_lock *lock, struct ibv_pd *ibpd)
{
	pthread_spin_init(&lock->spinlock, PTHREAD_PROCESS_PRIVATE);
	lock->needed = !ibpd || !to_weft_pd(ibpd)->parent.td;
}

struct ibv_xrcd *weft_open_xrcd(struct ibv_context *ibctx, struct ibv_xrcd_init_attr *attr)
{
	struct verbs_xrcd *xrcd = calloc(1, sizeof(*xrcd));
	struct ib_uverbs_open_xrcd_resp resp;
	struct ibv_open_xrcd cmd;
	int err;

	if (!xrcd)
		return NULL;
	err = ibv_cmd_open_xrcd(ibctx, xrcd, sizeof(*xrcd), attr, &cmd, sizeof(cmd), &resp,
				sizeof(resp));
	return err ? weft_fail(xrcd, err) : &xrcd->xrcd;
}

int weft_close_xrcd(struct ibv_xrcd *ibxrcd)
{
	struct verbs_xrcd *xrcd = container_of(ibxrcd, struct verbs_xrcd, xrcd);
	int err = ibv_cmd_close_xrcd(xrcd);

	if (!err)
		free(xrcd);
	return err;
}
