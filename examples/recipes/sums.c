// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* An ordinary MPI program: collective operations, with every value checked. */
#include <mpi.h>
#include <stdio.h>

#define COUNT 100000

static double mine[COUNT], all[COUNT];
static int rank, ranks;

static void check(const char *what, int is_right)
{
	if (!is_right) {
		fprintf(stderr, "rank %d: %s is wrong\n", rank, what);
		MPI_Abort(MPI_COMM_WORLD, 1);
	}
}

static void reduce(void)
{
	long greatest = -rank - 5;
	int product = rank < 16 ? 2 : 1;

	for (int i = 0; i < COUNT; i++)
		mine[i] = i + 0.5 * rank;
	MPI_Allreduce(mine, all, COUNT, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
	for (int i = 0; i < COUNT; i++)
		check("a sum", all[i] == (double)i * ranks + 0.25 * ranks * (ranks - 1));

	MPI_Reduce(mine, all, COUNT, MPI_DOUBLE, MPI_MIN, 1, MPI_COMM_WORLD);
	for (int i = 0; rank == 1 && i < COUNT; i++)
		check("a minimum", all[i] == i);

	MPI_Allreduce(MPI_IN_PLACE, &greatest, 1, MPI_LONG, MPI_MAX, MPI_COMM_WORLD);
	check("a maximum", greatest == -5);
	MPI_Allreduce(MPI_IN_PLACE, &product, 1, MPI_INT, MPI_PROD, MPI_COMM_WORLD);
	check("a product", product == 1 << (ranks < 16 ? ranks : 16));
}

/* The root sends every other number, and the rest take them side by side. */
static void broadcast(void)
{
	MPI_Datatype alternate;

	MPI_Type_vector(COUNT / 2, 1, 2, MPI_DOUBLE, &alternate);
	MPI_Type_commit(&alternate);
	if (!rank)
		MPI_Bcast(mine, 1, alternate, 0, MPI_COMM_WORLD);
	else
		MPI_Bcast(all, COUNT / 2, MPI_DOUBLE, 0, MPI_COMM_WORLD);
	for (int i = 0; rank && i < COUNT / 2; i++)
		check("a copy", all[i] == 2 * i);
	MPI_Type_free(&alternate);
}

/* One rank is in the barrier, with a message unread, while another needs it to go on sending. */
static void overlap(void)
{
	MPI_Request request = MPI_REQUEST_NULL;

	if (rank == 0) {
		MPI_Probe(1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		MPI_Isend(mine, COUNT, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, &request);
	} else if (rank == 1) {
		MPI_Isend(mine, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &request);
		MPI_Recv(all, COUNT, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	}
	MPI_Barrier(MPI_COMM_WORLD);
	if (rank == 0)
		MPI_Recv(all, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void split(void)
{
	int count = 1;
	MPI_Comm half;

	MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
	MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, half);
	check("a count", count == (ranks + !(rank % 2)) / 2);
	MPI_Comm_free(&half);
}

int main(int argc, char **argv)
{
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	reduce();
	broadcast();
	overlap();
	split();
	MPI_Barrier(MPI_COMM_WORLD);
	if (!rank)
		printf("all is right on %d ranks\n", ranks);
	MPI_Finalize();
	return 0;
}
