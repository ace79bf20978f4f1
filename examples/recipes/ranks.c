// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Point-to-point, one-sided and collective MPI, with every value checked. */
#include <mpi.h>
#include <stdio.h>

#define COUNT (1 << 18)

static int mine[COUNT], theirs[COUNT];
static int rank, ranks;

/* Element i must be first + i * step. */
static void check(const char *what, int first, int step)
{
	for (int i = 0; i < COUNT; i++) {
		if (theirs[i] != first + i * step) {
			fprintf(stderr, "rank %d: %s: element %d is wrong\n", rank, what, i);
			MPI_Abort(MPI_COMM_WORLD, 1);
		}
		theirs[i] = -1;
	}
	MPI_Barrier(MPI_COMM_WORLD);
	if (!rank)
		printf("%s is right on %d ranks\n", what, ranks);
}

int main(int argc, char **argv)
{
	int left, right;
	MPI_Win window;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	left = (rank + ranks - 1) % ranks;
	right = (rank + 1) % ranks;
	for (int i = 0; i < COUNT; i++)
		mine[i] = rank + i;

	MPI_Sendrecv(mine, COUNT, MPI_INT, right, 0, theirs, COUNT, MPI_INT, left, 0,
		     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	check("send", left, 1);

	MPI_Win_create(theirs, sizeof(theirs), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
	MPI_Win_fence(0, window);
	MPI_Put(mine, COUNT, MPI_INT, left, 0, COUNT, MPI_INT, window);
	MPI_Win_fence(0, window);
	MPI_Win_free(&window);
	check("put", right, 1);

	MPI_Allreduce(mine, theirs, COUNT, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	check("all-reduce", ranks * (ranks - 1) / 2, ranks);
	return MPI_Finalize();
}
