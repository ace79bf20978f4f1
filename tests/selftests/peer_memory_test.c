// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Regions on dma-bufs and on the HCA's own memory. The guest needs an accelerator. */
#include <fcntl.h>
#include <misc/weft_accel.h>

#include "buffers.h"
#include "pair.h"

static bool has_iommu(void)
{
	return !access("/sys/class/infiniband/weft0/device/iommu_group", F_OK);
}

PAIR_TEST(a_udmabuf_is_written_and_read)
{
	struct end *a = &self->a, *b = &self->b;
	int fd = end_use_udmabuf(b, 2 * SIZE);
	struct ibv_mr *part = ibv_reg_dmabuf_mr(b->pd, 5000, SIZE, 0x7000 + 5000 % 4096, fd,
						ALL_ACCESS);

	ASSERT_NE(NULL, part);
	EXPECT_EQ(NULL, ibv_reg_dmabuf_mr(b->pd, SIZE, SIZE + 1, 0, fd, ALL_ACCESS));
	EXPECT_EQ(NULL, ibv_reg_dmabuf_mr(b->pd, 0, SIZE, 0, STDOUT_FILENO, ALL_ACCESS));
	ends_connect(a, b);
	a->peer.addr = 0x7000 + 5000 % 4096;
	a->peer.rkey = part->rkey;
	EXPECT_EQ(IBV_WC_SUCCESS, perform(a, IBV_WR_RDMA_WRITE, SIZE));
	EXPECT_TRUE(is_filled(b->buffer + 5000, SIZE, 1));
	EXPECT_EQ(0, b->buffer[4999] | b->buffer[5000 + SIZE]);
	fill_random(b->buffer + 5000, SIZE, 2);
	EXPECT_EQ(IBV_WC_SUCCESS, perform(a, IBV_WR_RDMA_READ, SIZE));
	EXPECT_TRUE(is_filled(a->buffer, SIZE, 2));

	a->peer.addr++;
	EXPECT_EQ(IBV_WC_REM_ACCESS_ERR, perform(a, IBV_WR_RDMA_WRITE, SIZE));
	EXPECT_TRUE(is_filled(b->buffer + 5000, SIZE, 2));
}

PAIR_TEST(a_revoked_buffer_fails_its_qp_and_no_other)
{
	struct end *a = &self->a, *b = &self->b, c, d;
	int fd = end_use_accelerator(b, SIZE);
	uint64_t written;

	end_open(&c, 0, SIZE);
	end_open(&d, 0, SIZE);
	end_use_accelerator(&d, SIZE);
	fill_random(c.buffer, SIZE, 5);
	ends_connect(&c, &d);
	ends_connect(a, b);
	EXPECT_EQ(IBV_WC_SUCCESS, perform(a, IBV_WR_RDMA_WRITE, SIZE));
	EXPECT_TRUE(is_filled(b->buffer, SIZE, 1));

	ASSERT_EQ(0, accelerator_do(WEFT_ACCEL_REVOKE, fd));
	written = device_counter("peer_write_bytes");
	EXPECT_EQ(IBV_WC_REM_ACCESS_ERR, perform(a, IBV_WR_RDMA_WRITE, SIZE));
	ends_connect(a, b);
	EXPECT_EQ(IBV_WC_LOC_PROT_ERR, perform(b, IBV_WR_RDMA_WRITE, 8));
	EXPECT_EQ(written, device_counter("peer_write_bytes"));
	EXPECT_EQ(NULL, ibv_reg_dmabuf_mr(b->pd, 0, SIZE, 0, fd, ALL_ACCESS));
	EXPECT_EQ(0, ibv_dereg_mr(b->mr));

	EXPECT_EQ(IBV_WC_SUCCESS, perform(&c, IBV_WR_RDMA_WRITE, SIZE));
	EXPECT_TRUE(is_filled(d.buffer, SIZE, 5));
}

/* Only an IOMMU can tell that the address is stale. */
PAIR_TEST(dma_outside_the_mappings_fails_behind_an_iommu)
{
	struct end *a = &self->a, *b = &self->b;
	int fd = end_use_accelerator(b, SIZE);

	ends_connect(a, b);
	EXPECT_EQ(IBV_WC_SUCCESS, perform(a, IBV_WR_RDMA_WRITE, SIZE));
	ASSERT_EQ(0, accelerator_do(WEFT_ACCEL_UNMAP, fd));
	fill_random(a->buffer, SIZE, 2);
	EXPECT_EQ(has_iommu() ? IBV_WC_REM_ACCESS_ERR : IBV_WC_SUCCESS,
		  perform(a, IBV_WR_RDMA_WRITE, SIZE));
	EXPECT_TRUE(is_filled(b->buffer, SIZE, has_iommu() ? 1 : 2));
}

PAIR_TEST(device_memory_has_regions_and_comes_zeroed)
{
	struct ibv_alloc_dm_attr wanted = { .length = SIZE + 100 };
	uint64_t written = device_counter("dm_write_bytes");
	struct end *a = &self->a, *b = &self->b;
	struct ibv_dm *dm = ibv_alloc_dm(b->context, &wanted);
	struct ibv_mr *mr;

	ASSERT_NE(NULL, dm);
	EXPECT_EQ(NULL, ibv_reg_dm_mr(b->pd, dm, 101, SIZE, ALL_ACCESS | IBV_ACCESS_ZERO_BASED));
	mr = ibv_reg_dm_mr(b->pd, dm, 96, SIZE, ALL_ACCESS | IBV_ACCESS_ZERO_BASED);
	ASSERT_NE(NULL, mr);
	ends_connect(a, b);
	a->peer.addr = 0;
	a->peer.rkey = mr->rkey;
	EXPECT_EQ(IBV_WC_SUCCESS, perform(a, IBV_WR_RDMA_WRITE, SIZE));
	EXPECT_EQ(written + SIZE, device_counter("dm_write_bytes"));
	EXPECT_EQ(0, ibv_memcpy_from_dm(b->buffer, dm, 96, SIZE));
	EXPECT_TRUE(is_filled(b->buffer, SIZE, 1));

	EXPECT_EQ(0, ibv_memcpy_to_dm(dm, 96, &(uint64_t){ 41 }, 8));
	EXPECT_EQ(IBV_WC_SUCCESS, perform(a, IBV_WR_ATOMIC_FETCH_AND_ADD, 8));
	EXPECT_EQ(IBV_WC_SUCCESS, perform(a, IBV_WR_RDMA_READ, 8));
	EXPECT_EQ(42, *(uint64_t *)a->buffer);
	a->peer.addr = 1;
	EXPECT_EQ(IBV_WC_REM_ACCESS_ERR, perform(a, IBV_WR_RDMA_WRITE, SIZE));
	EXPECT_EQ(EFAULT, ibv_memcpy_from_dm(b->buffer, dm, 101, SIZE));

	EXPECT_EQ(EBUSY, ibv_free_dm(dm));
	EXPECT_EQ(0, ibv_dereg_mr(mr));
	EXPECT_EQ(0, ibv_free_dm(dm));
	dm = ibv_alloc_dm(a->context, &wanted);
	ASSERT_NE(NULL, dm);
	EXPECT_EQ(0, ibv_memcpy_from_dm(b->buffer, dm, 96, SIZE));
	memset(a->buffer, 0, SIZE);
	EXPECT_EQ(0, memcmp(a->buffer, b->buffer, SIZE));
}

TEST_HARNESS_MAIN
