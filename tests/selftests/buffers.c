// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>
#include <fcntl.h>
#include <linux/udmabuf.h>
#include <misc/weft_accel.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "buffers.h"

static void end_map(struct end *end, size_t size, int flags, int fd)
{
	must(!ibv_dereg_mr(end->mr), "ibv_dereg_mr");
	munmap(end->buffer, end->size);
	end->size = size;
	end->buffer = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, 0);
	must(end->buffer != MAP_FAILED, "mmap");
}

void end_use_odp(struct end *end, size_t size, bool implicit)
{
	end_map(end, size, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
	madvise(end->buffer, size, MADV_NOHUGEPAGE);
	end->mr = ibv_reg_mr(end->pd, implicit ? NULL : end->buffer, implicit ? SIZE_MAX : size,
			     ALL_ACCESS | IBV_ACCESS_MW_BIND | IBV_ACCESS_ON_DEMAND);
	must(end->mr, "registering on demand");
}

static void end_use_dmabuf(struct end *end, int fd, size_t size)
{
	must(fd >= 0, "making a dma-buf");
	end_map(end, size, MAP_SHARED, fd);
	end->mr = ibv_reg_dmabuf_mr(end->pd, 0, size, (uintptr_t)end->buffer, fd, ALL_ACCESS);
	must(end->mr, "ibv_reg_dmabuf_mr");
}

int end_use_udmabuf(struct end *end, size_t size)
{
	struct udmabuf_create request = { memfd_create("pages", MFD_ALLOW_SEALING), .size = size };
	int device = open("/dev/udmabuf", O_RDWR), fd;

	must(device >= 0 && !ftruncate(request.memfd, size) &&
	     !fcntl(request.memfd, F_ADD_SEALS, F_SEAL_SHRINK), "preparing a udmabuf");
	fd = ioctl(device, UDMABUF_CREATE, &request);
	close(request.memfd);
	close(device);
	end_use_dmabuf(end, fd, size);
	return fd;
}

static int ask_accelerator(unsigned long request, const void *argument)
{
	static int device;

	device = device ?: open("/dev/weft-accel0", O_RDWR);
	must(device >= 0, "/dev/weft-accel0");
	return ioctl(device, request, argument);
}

int end_use_accelerator(struct end *end, size_t size)
{
	uint64_t bytes = size;
	int fd = ask_accelerator(WEFT_ACCEL_ALLOC, &bytes);

	end_use_dmabuf(end, fd, size);
	return fd;
}

int accelerator_do(unsigned long request, int buffer)
{
	return ask_accelerator(request, &buffer) ? errno : 0;
}

uint64_t device_counter(const char *name)
{
	char path[100], text[32] = "";
	int fd;

	usleep(30000); /* the kernel keeps a reading for 10 ms */
	snprintf(path, sizeof(path), "/sys/class/infiniband/weft0/hw_counters/%s", name);
	fd = open(path, O_RDONLY);
	must(fd >= 0 && read(fd, text, sizeof(text) - 1) > 0, path);
	close(fd);
	return strtoull(text, NULL, 10);
}

bool is_filled(const uint8_t *bytes, size_t size, uint64_t seed)
{
	uint8_t *expected = malloc(size);
	bool same;

	fill_random(expected, size, seed);
	same = !memcmp(bytes, expected, size);
	free(expected);
	return same;
}
