// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * What a process may do to itself while it has regions. A guest shows what Linux does, and a native
 * host must do the same.
 */
#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "pair.h"

#define PAGE (64 * 1024)

static uint8_t *map(void *address, size_t size, int flags)
{
	void *memory = mmap(address, size, PROT_READ | PROT_WRITE,
			    flags | MAP_ANONYMOUS | (address ? MAP_FIXED : 0), -1, 0);

	must(memory != MAP_FAILED, "mmap");
	return memory;
}

static bool is_zero(const uint8_t *bytes, size_t size)
{
	return !bytes[0] && !memcmp(bytes, bytes + 1, size - 1);
}

/* Makes it what the other end reads and writes. */
static struct ibv_mr *offer(struct end *a, struct end *b, void *memory)
{
	struct ibv_mr *mr = ibv_reg_mr(b->pd, memory, SIZE, ALL_ACCESS);

	must(mr, "ibv_reg_mr");
	ends_connect(a, b);
	a->peer.addr = (uintptr_t)memory;
	a->peer.rkey = mr->rkey;
	return mr;
}

/* Writes new bytes to the region, and reads them back. */
static bool holds_bytes(struct end *a, uint64_t seed)
{
	static uint8_t expected[SIZE];

	fill_random(a->buffer, SIZE, seed);
	memcpy(expected, a->buffer, SIZE);
	if (perform(a, IBV_WR_RDMA_WRITE, SIZE) != IBV_WC_SUCCESS)
		return false;
	memset(a->buffer, 0, SIZE);
	return perform(a, IBV_WR_RDMA_READ, SIZE) == IBV_WC_SUCCESS &&
	       !memcmp(a->buffer, expected, SIZE);
}

static long mapped_pages(void)
{
	FILE *file = fopen("/proc/self/statm", "r");
	long pages;

	must(file && fscanf(file, "%ld", &pages) == 1 && !fclose(file), "statm");
	return pages;
}

static void unmap_and_map(uint8_t *memory)
{
	munmap(memory, SIZE);
	map(memory, SIZE, MAP_PRIVATE);
}

static void map_over(uint8_t *memory)
{
	map(memory, SIZE, MAP_PRIVATE);
}

static void unmap_by_number(uint8_t *memory)
{
	syscall(SYS_munmap, memory, SIZE);
	must(mmap(memory, SIZE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == memory, "mmap");
}

static void map_over_with_no_descriptor(uint8_t *memory)
{
	struct rlimit usual;
	int spare = dup(0);

	getrlimit(RLIMIT_NOFILE, &usual);
	close(spare);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ spare, usual.rlim_max });
	map_over(memory);
	setrlimit(RLIMIT_NOFILE, &usual);
}

static void drop(uint8_t *memory)
{
	madvise(memory, SIZE, MADV_DONTNEED);
}

static void move_over(uint8_t *memory)
{
	mremap(map(NULL, SIZE, MAP_PRIVATE), SIZE, SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, memory);
}

PAIR_TEST(a_region_keeps_its_pages_when_others_take_their_place)
{
	void (*ways[])(uint8_t *) = {
		unmap_and_map, map_over, unmap_by_number, map_over_with_no_descriptor, drop,
		move_over
	};

	for (size_t way = 0; way < ARRAY_SIZE(ways); way++) {
		uint8_t *memory = map(NULL, SIZE, MAP_PRIVATE);
		struct ibv_mr *mr;
		long before;

		/* Two mappings, which the kernel cannot move as one. */
		madvise(memory, 3 * PAGE, MADV_RANDOM);
		mr = offer(&self->a, &self->b, memory);
		before = mapped_pages();
		memset(memory, 0x5a, SIZE);
		ways[way](memory);
		ASSERT_EQ(IBV_WC_SUCCESS, perform(&self->a, IBV_WR_RDMA_READ, SIZE));
		ASSERT_TRUE(self->a.buffer[0] == 0x5a &&
			    !memcmp(self->a.buffer, self->a.buffer + 1, SIZE - 1));
		ASSERT_TRUE(holds_bytes(&self->a, way + 1));
		ASSERT_TRUE(is_zero(memory, SIZE)) TH_LOG("way %zu", way);
		ASSERT_EQ(0, ibv_dereg_mr(mr));
		ASSERT_EQ(before, mapped_pages());
		munmap(memory, SIZE);
	}
}

PAIR_TEST(the_rest_of_a_region_stays_in_place)
{
	uint8_t *memory = map(NULL, SIZE, MAP_SHARED);
	struct ibv_mr *mr = offer(&self->a, &self->b, memory);

	map(memory + PAGE, PAGE, MAP_PRIVATE);
	madvise(memory, PAGE, MADV_DONTNEED);
	ASSERT_TRUE(holds_bytes(&self->a, 2));
	ASSERT_EQ(0, memcmp(memory, self->a.buffer, PAGE));
	ASSERT_TRUE(is_zero(memory + PAGE, PAGE));
	ASSERT_EQ(0, memcmp(memory + 2 * PAGE, self->a.buffer + 2 * PAGE, SIZE - 2 * PAGE));
	ASSERT_EQ(0, ibv_dereg_mr(mr));
}

PAIR_TEST(a_call_that_fails_changes_nothing)
{
	uint8_t *memory = map(NULL, SIZE, MAP_PRIVATE);
	struct ibv_mr *mr = offer(&self->a, &self->b, memory);

	ASSERT_TRUE(holds_bytes(&self->a, 8));
	ASSERT_EQ(MAP_FAILED, mmap(memory, SIZE, PROT_READ, MAP_SHARED | MAP_FIXED, 999, 0));
	ASSERT_EQ(0, memcmp(memory, self->a.buffer, SIZE));
	ASSERT_TRUE(holds_bytes(&self->a, 9));
	ASSERT_EQ(0, memcmp(memory, self->a.buffer, SIZE));
	ASSERT_EQ(0, ibv_dereg_mr(mr));
}

/* Linux lets the write succeed, and a native host need not. */
PAIR_TEST(a_heap_that_shrinks_and_grows_takes_no_writes)
{
	uint8_t *memory;
	struct ibv_mr *mr;

	mallopt(M_MMAP_MAX, 0);
	memory = malloc(4 * SIZE);
	mr = offer(&self->a, &self->b, memory + 2 * SIZE);
	free(memory);
	malloc_trim(0);
	ASSERT_LT((uintptr_t)sbrk(0), self->a.peer.addr);
	memory = calloc(4, SIZE);
	ASSERT_LT(self->a.peer.addr, (uintptr_t)sbrk(0));
	ASSERT_NE(-1, perform(&self->a, IBV_WR_RDMA_WRITE, SIZE));
	ASSERT_TRUE(is_zero(memory, 4 * SIZE));
	ASSERT_EQ(0, ibv_dereg_mr(mr));
}

PAIR_TEST(a_region_follows_pages_that_move)
{
	uint8_t *memory = map(NULL, SIZE, MAP_PRIVATE), *elsewhere = map(NULL, SIZE, MAP_PRIVATE);
	struct ibv_mr *mr = offer(&self->a, &self->b, memory);

	ASSERT_EQ(elsewhere, mremap(memory, SIZE, SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, elsewhere));
	map(memory, SIZE, MAP_PRIVATE);
	ASSERT_TRUE(holds_bytes(&self->a, 3));
	ASSERT_EQ(0, memcmp(elsewhere, self->a.buffer, SIZE));
	ASSERT_TRUE(is_zero(memory, SIZE));
	ASSERT_EQ(0, ibv_dereg_mr(mr));
}

PAIR_TEST(a_freed_block_and_a_detached_segment_take_no_writes)
{
	int segment = shmget(IPC_PRIVATE, SIZE, 0600);
	uint8_t *memory;
	struct ibv_mr *mr;

	mallopt(M_MMAP_THRESHOLD, SIZE / 2);
	memory = malloc(SIZE);
	mr = offer(&self->a, &self->b, memory);
	free(memory);
	memory = calloc(1, SIZE);
	ASSERT_EQ(self->a.peer.addr, (uintptr_t)memory);
	ASSERT_TRUE(holds_bytes(&self->a, 4));
	ASSERT_TRUE(is_zero(memory, SIZE));
	ASSERT_EQ(0, ibv_dereg_mr(mr));

	memory = shmat(segment, NULL, 0);
	shmctl(segment, IPC_RMID, NULL);
	mr = offer(&self->a, &self->b, memory);
	ASSERT_EQ(0, shmdt(memory));
	ASSERT_EQ(memory, mmap(memory, SIZE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	ASSERT_TRUE(holds_bytes(&self->a, 5));
	ASSERT_TRUE(is_zero(memory, SIZE));
	ASSERT_EQ(0, ibv_dereg_mr(mr));
}

PAIR_TEST(a_child_takes_none_of_its_parents_writes)
{
	uint8_t *memory = map(NULL, SIZE, MAP_PRIVATE);
	struct ibv_mr *mr = offer(&self->a, &self->b, memory);
	int ends[2], status;
	char byte;

	ASSERT_EQ(0, pipe(ends));
	if (!fork()) {
		bool is_untouched = read(ends[0], &byte, 1) == 1 && is_zero(memory, SIZE);

		munmap(memory, SIZE);
		_exit(!is_untouched);
	}
	ASSERT_TRUE(holds_bytes(&self->a, 6));
	ASSERT_EQ(1, write(ends[1], "", 1));
	ASSERT_TRUE(wait(&status) > 0 && status == 0);
	ASSERT_TRUE(holds_bytes(&self->a, 7));
	ASSERT_EQ(0, memcmp(memory, self->a.buffer, SIZE));
	ASSERT_EQ(0, ibv_dereg_mr(mr));
}

#define FAR_ADDRESS ((void *)0x6000000000)

/* The program that a process becomes, with new memory where its region was. */
static __attribute__((constructor)) void stand_by(void)
{
	uint8_t *memory;
	char byte;

	if (!getenv("STAND_BY"))
		return;
	memory = map(FAR_ADDRESS, SIZE, MAP_PRIVATE);
	must(write(STDOUT_FILENO, "", 1) == 1 && read(STDIN_FILENO, &byte, 1) == 1, "the parent");
	_exit(!is_zero(memory, SIZE));
}

/* The parent keeps the context open, so the region outlives the program that made it. */
PAIR_TEST(a_new_program_takes_none_of_the_old_ones_writes)
{
	int up[2], down[2], status;
	uint32_t rkey;
	char byte;

	ends_connect(&self->a, &self->b);
	ASSERT_EQ(0, pipe(up) | pipe(down));
	if (!fork()) {
		struct ibv_mr *mr = ibv_reg_mr(self->b.pd, map(FAR_ADDRESS, SIZE, MAP_PRIVATE),
					       SIZE, ALL_ACCESS);

		must(mr && write(up[1], &mr->rkey, sizeof(rkey)) == sizeof(rkey), "ibv_reg_mr");
		dup2(down[0], STDIN_FILENO);
		dup2(up[1], STDOUT_FILENO);
		setenv("STAND_BY", "1", 1);
		execl("/proc/self/exe", "process_test", NULL);
		_exit(2);
	}
	ASSERT_TRUE(read(up[0], &rkey, sizeof(rkey)) == sizeof(rkey) && read(up[0], &byte, 1) == 1);
	self->a.peer.addr = (uintptr_t)FAR_ADDRESS;
	self->a.peer.rkey = rkey;
	ASSERT_NE(-1, perform(&self->a, IBV_WR_RDMA_WRITE, SIZE));
	ASSERT_EQ(1, write(down[1], "", 1));
	ASSERT_TRUE(wait(&status) > 0 && status == 0);
	/* With that region in it, the domain can go only with its context. */
	end_close(&self->a);
	ASSERT_EQ(0, ibv_close_device(self->b.context));
	end_open(&self->a, 0, SIZE);
	end_open(&self->b, 0, SIZE);
}

PAIR_TEST(only_a_contexts_own_objects_and_real_memory_are_taken)
{
	uint8_t *memory = map(NULL, 2 * PAGE, MAP_PRIVATE);
	struct ibv_pd *others[4], foreign;

	for (int i = 0; i < 4; i++)
		others[i] = ibv_alloc_pd(self->b.context);
	foreign = (struct ibv_pd){ self->a.context, others[3]->handle };
	ASSERT_EQ(NULL, ibv_reg_mr(&foreign, memory, PAGE, ALL_ACCESS));
	mprotect(memory, PAGE, PROT_READ);
	ASSERT_EQ(NULL, ibv_reg_mr(self->a.pd, memory, PAGE, ALL_ACCESS));
	ASSERT_EQ(EFAULT, errno);
	munmap(memory + PAGE, PAGE);
	ASSERT_EQ(NULL, ibv_reg_mr(self->a.pd, memory, 2 * PAGE, 0));
	ASSERT_EQ(EFAULT, errno);
	for (int i = 0; i < 4; i++)
		ASSERT_EQ(0, ibv_dealloc_pd(others[i]));
}

TEST_HARNESS_MAIN
