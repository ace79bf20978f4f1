// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Device memory (ibv_alloc_dm()), which is mapped into the process. */
#include <infiniband/cmd_ioctl.h>
#include <sys/mman.h>

#include "weft.h"

struct weft_dm {
	struct verbs_dm vdm;
	uint8_t *bytes;
	size_t length;
};

static struct weft_dm *to_weft_dm(struct ibv_dm *ibdm)
{
	return container_of(ibdm, struct weft_dm, vdm.dm);
}

/* Requires 4-byte alignment, as other HCAs do, so that what works here works on them. */
static int weft_check_copy(struct weft_dm *dm, uint64_t offset, size_t length)
{
	if (offset > dm->length || length > dm->length - offset)
		return EFAULT;
	return (offset | length) % sizeof(uint32_t) ? EINVAL : 0;
}

/* The mapping is uncached, and memcpy() may make unaligned accesses, which fault there on arm64. */
static int weft_memcpy_to_dm(struct ibv_dm *ibdm, uint64_t offset, const void *from, size_t length)
{
	struct weft_dm *dm = to_weft_dm(ibdm);
	int err = weft_check_copy(dm, offset, length);
	__le32 word;
	size_t done;

	for (done = 0; !err && done < length; done += sizeof(word)) {
		memcpy(&word, from + done, sizeof(word));
		mmio_write32_le(dm->bytes + offset + done, word);
	}
	return err;
}

static int weft_memcpy_from_dm(void *to, struct ibv_dm *ibdm, uint64_t offset, size_t length)
{
	struct weft_dm *dm = to_weft_dm(ibdm);
	int err = weft_check_copy(dm, offset, length);
	__le32 word;
	size_t done;

	for (done = 0; !err && done < length; done += sizeof(word)) {
		word = mmio_read32_le(dm->bytes + offset + done);
		memcpy(to + done, &word, sizeof(word));
	}
	return err;
}

static int weft_map_dm(struct ibv_context *ibctx, struct weft_dm *dm)
{
	DECLARE_COMMAND_BUFFER(cmd, UVERBS_OBJECT_DM, WEFT_METHOD_DM_QUERY, 2);
	struct weft_query_dm_resp resp;
	int err;

	fill_attr_in_obj(cmd, WEFT_ATTR_QUERY_DM_HANDLE, dm->vdm.handle);
	fill_attr_out_ptr(cmd, WEFT_ATTR_QUERY_DM_RESP, &resp);
	err = execute_ioctl(ibctx, cmd);
	if (err)
		return err;

	dm->length = resp.length;
	dm->bytes = mmap(NULL, dm->length, PROT_READ | PROT_WRITE, MAP_SHARED, ibctx->cmd_fd,
			 resp.mmap_offset);
	dm->vdm.dm.context = ibctx;
	dm->vdm.dm.memcpy_to_dm = weft_memcpy_to_dm;
	dm->vdm.dm.memcpy_from_dm = weft_memcpy_from_dm;
	dm->vdm.dm.comp_mask = IBV_DM_MASK_HANDLE;
	dm->vdm.dm.handle = dm->vdm.handle;
	return dm->bytes == MAP_FAILED ? errno : 0;
}

struct ibv_dm *weft_alloc_dm(struct ibv_context *ibctx, struct ibv_alloc_dm_attr *attr)
{
	struct weft_dm *dm;
	int err;

	if (attr->comp_mask)
		return weft_fail(NULL, EINVAL);

	dm = calloc(1, sizeof(*dm));
	if (!dm)
		return NULL;

	err = ibv_cmd_alloc_dm(ibctx, attr, &dm->vdm, NULL);
	if (err)
		return weft_fail(dm, err);

	err = weft_map_dm(ibctx, dm);
	if (err) {
		ibv_cmd_free_dm(&dm->vdm);
		return weft_fail(dm, err);
	}
	return &dm->vdm.dm;
}

struct ibv_dm *weft_import_dm(struct ibv_context *ibctx, uint32_t handle)
{
	struct weft_dm *dm = calloc(1, sizeof(*dm));
	int err;

	if (!dm)
		return NULL;
	dm->vdm.handle = handle;
	err = weft_map_dm(ibctx, dm);
	return err ? weft_fail(dm, err) : &dm->vdm.dm;
}

void weft_unimport_dm(struct ibv_dm *ibdm)
{
	struct weft_dm *dm = to_weft_dm(ibdm);

	munmap(dm->bytes, dm->length);
	free(dm);
}

int weft_free_dm(struct ibv_dm *ibdm)
{
	int err = ibv_cmd_free_dm(&to_weft_dm(ibdm)->vdm);

	if (!err)
		weft_unimport_dm(ibdm);
	return err;
}

struct ibv_mr *weft_reg_dm_mr(struct ibv_pd *pd, struct ibv_dm *ibdm, uint64_t offset,
			      size_t length, unsigned int access)
{
	struct verbs_mr *vmr = calloc(1, sizeof(*vmr));
	int err;

	if (!vmr)
		return NULL;
	err = ibv_cmd_reg_dm_mr(pd, &to_weft_dm(ibdm)->vdm, offset, length, access, vmr, NULL);
	return err ? weft_fail(vmr, err) : &vmr->ibv_mr;
}
