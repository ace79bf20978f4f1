// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Finding the device, and opening a context on it. */
#include <sys/mman.h>
#include <unistd.h>

#include "weft.h"

static int weft_query_device(struct ibv_context *ibctx,
			     const struct ibv_query_device_ex_input *input,
			     struct ibv_device_attr_ex *attr, size_t attr_size)
{
	struct ib_uverbs_ex_query_device_resp resp;
	size_t resp_size = sizeof(resp);
	uint64_t version;
	int err;

	err = ibv_cmd_query_device_any(ibctx, input, attr, attr_size, &resp, &resp_size);
	if (err)
		return err;

	version = resp.base.fw_ver;
	snprintf(attr->orig_attr.fw_ver, sizeof(attr->orig_attr.fw_ver), "%u.%u.%u",
		 (uint16_t)(version >> 32), (uint16_t)(version >> 16), (uint16_t)version);
	return 0;
}

static int weft_query_own(struct ibv_context *ibctx, struct uweft_query_device_resp *resp)
{
	size_t resp_size = sizeof(*resp);
	struct ibv_device_attr_ex attr;

	return ibv_cmd_query_device_any(ibctx, NULL, &attr, sizeof(attr), &resp->ibv_resp,
					&resp_size);
}

static int weft_query_rt_values(struct ibv_context *ibctx, struct ibv_values_ex *values)
{
	struct uweft_query_device_resp resp = {};
	int err;

	if (!check_comp_mask(values->comp_mask, IBV_VALUES_MASK_RAW_CLOCK))
		return EINVAL;

	err = weft_query_own(ibctx, &resp);
	/* The raw clock is a cycle count. By convention all of it goes in tv_nsec. */
	values->raw_clock = (struct timespec){ .tv_nsec = resp.clock };
	return err;
}

/* Every null MR is the device's one null key, so the kernel has no object for it. */
static struct ibv_mr *weft_alloc_null_mr(struct ibv_pd *pd)
{
	struct uweft_query_device_resp resp = {};
	struct verbs_mr *vmr;
	int err;

	err = weft_query_own(pd->context, &resp);
	if (err || !resp.null_lkey)
		return weft_fail(NULL, err ?: EOPNOTSUPP);

	vmr = calloc(1, sizeof(*vmr));
	if (!vmr)
		return NULL;
	vmr->ibv_mr = (struct ibv_mr){
		.context = pd->context,
		.pd = pd,
		.length = SIZE_MAX,
		.lkey = resp.null_lkey,
	};
	vmr->mr_type = IBV_MR_TYPE_NULL_MR;
	return &vmr->ibv_mr;
}

static int weft_query_port(struct ibv_context *ibctx, uint8_t port, struct ibv_port_attr *attr)
{
	struct ibv_query_port cmd;

	return ibv_cmd_query_port(ibctx, port, attr, &cmd, sizeof(cmd));
}

static void weft_free_context(struct ibv_context *ibctx)
{
	struct weft_context *ctx = to_weft_context(ibctx);

	weft_release_spare(ctx);
	pthread_mutex_destroy(&ctx->spare_lock);
	if (ctx->wake)
		munmap(ctx->wake, ctx->page_size);
	if (ctx->doorbells)
		munmap(ctx->doorbells, ctx->page_size);
	weft_store(ctx->doorbells, NULL); /* for weft_injected_destroy_error() */
	verbs_uninit_context(&ctx->vctx);
	free(ctx);
}

static const struct verbs_context_ops weft_context_ops = {
	.advise_mr = ibv_cmd_advise_mr,
	.alloc_dm = weft_alloc_dm,
	.alloc_mw = weft_alloc_mw,
	.alloc_null_mr = weft_alloc_null_mr,
	.alloc_parent_domain = weft_alloc_parent_domain,
	.alloc_pd = weft_alloc_pd,
	.alloc_td = weft_alloc_td,
	.attach_mcast = ibv_cmd_attach_mcast,
	.bind_mw = weft_bind_mw,
	.close_xrcd = weft_close_xrcd,
	.create_ah = weft_create_ah,
	.create_cq = weft_create_cq,
	.create_cq_ex = weft_create_cq_ex,
	.create_qp = weft_create_qp,
	.create_qp_ex = weft_create_qp_ex,
	.create_srq = weft_create_srq,
	.create_srq_ex = weft_create_srq_ex,
	.dealloc_mw = weft_dealloc_mw,
	.dealloc_pd = weft_dealloc_pd,
	.dealloc_td = weft_dealloc_td,
	.dereg_mr = weft_dereg_mr,
	.destroy_ah = weft_destroy_ah,
	.destroy_cq = weft_destroy_cq,
	.destroy_qp = weft_destroy_qp,
	.destroy_srq = weft_destroy_srq,
	.detach_mcast = ibv_cmd_detach_mcast,
	.free_context = weft_free_context,
	.free_dm = weft_free_dm,
	.get_srq_num = weft_get_srq_num,
	.import_dm = weft_import_dm,
	.import_mr = weft_import_mr,
	.import_pd = weft_import_pd,
	.modify_cq = weft_modify_cq,
	.modify_qp = weft_modify_qp,
	.modify_srq = weft_modify_srq,
	.open_qp = weft_open_qp,
	.open_xrcd = weft_open_xrcd,
	.poll_cq = weft_poll_cq,
	.post_recv = weft_post_recv,
	.post_send = weft_post_send,
	.post_srq_recv = weft_post_srq_recv,
	.query_device_ex = weft_query_device,
	.query_port = weft_query_port,
	.query_qp = weft_query_qp,
	.query_qp_data_in_order = weft_query_qp_data_in_order,
	.query_rt_values = weft_query_rt_values,
	.query_srq = weft_query_srq,
	.reg_dm_mr = weft_reg_dm_mr,
	.reg_dmabuf_mr = weft_reg_dmabuf_mr,
	.reg_mr = weft_reg_mr,
	.req_notify_cq = weft_req_notify_cq,
	.rereg_mr = weft_rereg_mr,
	.resize_cq = weft_resize_cq,
	.unimport_dm = weft_unimport_dm,
	.unimport_mr = weft_unimport_mr,
	.unimport_pd = weft_unimport_pd,
};

static void *weft_map_page(struct weft_context *ctx, enum weft_mmap_page page)
{
	void *addr = mmap(NULL, ctx->page_size, PROT_READ | PROT_WRITE, MAP_SHARED,
			  ctx->vctx.context.cmd_fd, page * ctx->page_size);

	return addr == MAP_FAILED ? NULL : addr;
}

static int weft_context_init(struct weft_context *ctx, bool imported)
{
	struct ib_uverbs_get_context_resp resp;
	struct ibv_device_attr_ex attr;
	struct ibv_get_context cmd;
	int err;

	if (imported)
		err = ibv_cmd_query_context(&ctx->vctx.context, NULL);
	else
		err = ibv_cmd_get_context(&ctx->vctx, &cmd, sizeof(cmd), NULL, &resp, sizeof(resp));
	err = err ?: weft_query_device(&ctx->vctx.context, NULL, &attr, sizeof(attr));
	if (err)
		return err;

	ctx->max_wr = attr.orig_attr.max_qp_wr;
	ctx->max_cqe = attr.orig_attr.max_cqe;
	ctx->page_size = sysconf(_SC_PAGESIZE);
	ctx->doorbells = weft_map_page(ctx, WEFT_MMAP_DOORBELL_PAGE);
	ctx->wake = weft_map_page(ctx, WEFT_MMAP_WAKE_PAGE);
	if (!ctx->doorbells || !ctx->wake)
		return errno;
	return weft_injected_error(&ctx->vctx.context, WEFT_VERB_OPEN_DEVICE);
}

static struct verbs_context *weft_open(struct ibv_device *device, int cmd_fd, bool imported)
{
	struct weft_context *ctx;
	int err;

	ctx = verbs_init_and_alloc_context(device, cmd_fd, ctx, vctx, WEFT_DRIVER_ID);
	if (!ctx)
		return NULL;

	pthread_mutex_init(&ctx->spare_lock, NULL);
	err = weft_context_init(ctx, imported);
	if (err) {
		weft_free_context(&ctx->vctx.context);
		return weft_fail(NULL, err);
	}
	verbs_set_ops(&ctx->vctx, &weft_context_ops);
	return &ctx->vctx;
}

static struct verbs_context *weft_alloc_context(struct ibv_device *device, int cmd_fd, void *unused)
{
	return weft_open(device, cmd_fd, false);
}

static struct verbs_context *weft_import_context(struct ibv_device *device, int cmd_fd)
{
	return weft_open(device, cmd_fd, true);
}

static struct verbs_device *weft_alloc_device(struct verbs_sysfs_dev *sysfs_dev)
{
	return calloc(1, sizeof(struct verbs_device));
}

static void weft_uninit_device(struct verbs_device *device)
{
	free(device);
}

static const struct verbs_match_ent weft_match_table[] = {
	VERBS_PCI_MATCH(WEFT_PCI_VENDOR, WEFT_PCI_DEVICE, NULL),
	VERBS_PCI_MATCH(WEFT_PCI_VENDOR, WEFT_PCI_DEVICE_VF, NULL),
	{},
};

static const struct verbs_device_ops weft_device_ops = {
	.name = "weft",
	.match_min_abi_version = WEFT_UVERBS_ABI_VERSION,
	.match_max_abi_version = WEFT_UVERBS_ABI_VERSION,
	.match_table = weft_match_table,
	.alloc_device = weft_alloc_device,
	.uninit_device = weft_uninit_device,
	.alloc_context = weft_alloc_context,
	.import_context = weft_import_context,
};

PROVIDER_DRIVER(weft, weft_device_ops);
