// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * provider/weft.c, for whichever libibverbs has loaded it.
 *
 * It is compiled with the headers of version 56. Later versions have more members at the start of
 * struct verbs_context, and more here and there in struct verbs_context_ops.
 */
#include <ccan/array_size.h>
#include <dlfcn.h>
#include <limits.h>
#include <unistd.h>

#define WEFT_OP(name) (offsetof(struct verbs_context_ops, name) / sizeof(void *))
#define WEFT_OPS (sizeof(struct verbs_context_ops) / sizeof(void *))
#define WEFT_VERBS_LIBRARY "libibverbs.so.1"

int weft_verbs_version;

static const struct weft_verbs_release {
	int version;
	int abi;		/* IBVERBS_PABI_VERSION */
	const char *symbol;	/* a function that is new in it, if the ABI is not */
	size_t new_members;	/* of struct verbs_context, since version 56 */
} weft_releases[] = {
	{ 65, 65, NULL, 6 },
	{ 64, 64, NULL, 6 },
	{ 62, 59, "ibv_query_port_speed", 4 },
	{ 59, 59, NULL, 3 },
	{ 57, 57, NULL, 0 },
	{ 44, 34, "ibv_query_qp_data_in_order", 0 },
}, *weft_release;

/* Each operation that is new since version 56, by the old one that it comes before. */
static const struct {
	int version;
	size_t before;
} weft_new_ops[] = {
	{ 59, WEFT_OP(alloc_mw) },
	{ 59, WEFT_OP(dealloc_mw) },
	{ 59, WEFT_OP(req_notify_cq) },
	{ 62, WEFT_OP(free_context) },
	{ 62, WEFT_OP(query_qp) },
	{ 64, WEFT_OP(alloc_dm) },
	{ 64, WEFT_OP(free_context) },
	{ 65, WEFT_OP(create_counters) },
	{ 65, WEFT_OP(destroy_counters) },
	{ 65, WEFT_OP(modify_cq) },
	{ 65, WEFT_OP(modify_cq) },
	{ 65, WEFT_OP(query_device_ex) },
	{ 65, WEFT_OP(query_device_ex) },
	{ 65, WEFT_OP(read_counters) },
	{ 65, WEFT_OP(reg_dm_mr) },
	{ 65, WEFT_OP(set_ece) },
	{ 65, WEFT_OP(unimport_dm) },
};

static size_t weft_growth(void)
{
	return weft_release->new_members * sizeof(void *);
}

/* The library's struct verbs_context, which ends where ours does. */
static void *weft_theirs(void *ours)
{
	return ours ? ours - weft_growth() : NULL;
}

static void *weft_init_context(struct ibv_device *device, int cmd_fd, size_t size,
			       struct verbs_context *offset, uint32_t driver)
{
	void *theirs = _verbs_init_and_alloc_context(device, cmd_fd, size + weft_growth(), offset,
						     driver);

	return theirs ? theirs + weft_growth() : NULL;
}

/* An old version lacks the last members of ibv_qp_ex, and so looks there for the flags after it. */
static struct ibv_qp *weft_create_any_qp(struct ibv_context *ibctx,
					 struct ibv_qp_init_attr_ex *attr)
{
	struct ibv_qp *qp = weft_create_qp_ex(ibctx, attr);
	uint64_t *flags;

	if (!qp || !(attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS))
		return qp;
	for (flags = (uint64_t *)&((struct verbs_qp *)qp)->comp_mask; !ibv_qp_to_qp_ex(qp);)
		*--flags = VERBS_QP_EX;
	return qp;
}

static void weft_set_ops(struct verbs_context *vctx, struct verbs_context_ops ops)
{
	void *theirs[WEFT_OPS + ARRAY_SIZE(weft_new_ops)] = {};

	ops.create_qp_ex = weft_create_any_qp;
	if (weft_native_call)
		weft_poll_gently(&ops);
	for (size_t ours = 0, place = 0; ours < WEFT_OPS; ours++) {
		for (size_t i = 0; i < ARRAY_SIZE(weft_new_ops); i++)
			place += weft_new_ops[i].before == ours &&
				 weft_new_ops[i].version <= weft_verbs_version;
		theirs[place++] = ((void **)&ops)[ours];
	}
	verbs_set_ops(weft_theirs(vctx), (void *)theirs);
}

int weft_get_context_57(struct verbs_context *context, struct ibv_get_context *cmd, size_t cmd_size,
			void *fds, struct ib_uverbs_get_context_resp *resp,
			size_t resp_size) asm("ibv_cmd_get_context");

#define ibv_cmd_get_context(vctx, cmd, size, fds, ...) \
	(weft_verbs_version < 57 ? ibv_cmd_get_context(vctx, cmd, size, __VA_ARGS__) : \
	 weft_get_context_57(weft_theirs(vctx), cmd, size, fds, __VA_ARGS__))
#define _verbs_init_and_alloc_context weft_init_context
#define verbs_set_ops(vctx, ops) weft_set_ops(vctx, *(ops))
#define verbs_uninit_context(vctx) verbs_uninit_context(weft_theirs(vctx))
#define weft_is_context(object) __builtin_types_compatible_p(typeof(object), struct weft_context *)
#define free(object) free(weft_is_context(object) ? weft_theirs(object) : (object))
#undef PROVIDER_DRIVER
#define PROVIDER_DRIVER(name, ops) static struct verbs_device_ops weft_any_device_ops

#include "weft.c"

static struct verbs_context *weft_alloc_any_context(struct ibv_device *device, int cmd_fd,
						    void *own)
{
	return weft_theirs(weft_alloc_context(device, cmd_fd, own));
}

static struct verbs_context *weft_import_any_context(struct ibv_device *device, int cmd_fd)
{
	return weft_theirs(weft_import_context(device, cmd_fd));
}

/* In a guest, Debian's libibverbs has the provider that was built for it. */
static bool weft_has_own_provider(void *function, int abi)
{
	char path[PATH_MAX];
	Dl_info library;

	if (weft_native_call || !dladdr(function, &library) || !strrchr(library.dli_fname, '/'))
		return false;
	snprintf(path, sizeof(path), "%.*s/libibverbs/libweft-rdmav%d.so",
		 (int)(strrchr(library.dli_fname, '/') - library.dli_fname), library.dli_fname,
		 abi);
	return !access(path, F_OK);
}

static __attribute__((constructor)) void weft_register(void)
{
	void *library = dlopen(WEFT_VERBS_LIBRARY, RTLD_LAZY | RTLD_NOLOAD);

	for (size_t i = 0; i < ARRAY_SIZE(weft_releases); i++) {
		void (*add)(const struct verbs_device_ops *ops);
		char name[32];

		weft_release = &weft_releases[i];
		snprintf(name, sizeof(name), "verbs_register_driver_%d", weft_release->abi);
		add = dlsym(library, name);
		if (!add || (weft_release->symbol && !dlsym(library, weft_release->symbol)))
			continue;
		weft_verbs_version = weft_release->version;
		weft_any_device_ops = weft_device_ops;
		weft_any_device_ops.alloc_context = weft_alloc_any_context;
		weft_any_device_ops.import_context = weft_import_any_context;
		if (!weft_has_own_provider(add, weft_release->abi))
			add(&weft_any_device_ops);
		return;
	}
	dprintf(STDERR_FILENO,
		"weft: this libibverbs finds no HCA, since weft knows only rdma-core 44 to %d\n",
		weft_releases[0].version);
}
