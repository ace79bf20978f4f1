// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* On two ranks, prints microseconds for half an 8-byte ping-pong, and for a 1 MiB all-reduce. */
#include <mpi.h>
#include <stdio.h>

#define COUNT (1 << 17)

static double in[COUNT], out[COUNT];
static int rank;

static void ping_pong(void)
{
	int turn;

	for (turn = 0; turn < 2; turn++) {
		if (turn == rank)
			MPI_Send(in, 1, MPI_DOUBLE, !rank, 0, MPI_COMM_WORLD);
		else
			MPI_Recv(out, 1, MPI_DOUBLE, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	}
}

static void all_reduce(void)
{
	MPI_Allreduce(in, out, COUNT, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static double time_of(void (*work)(void), int rounds)
{
	double start = 0;
	int i;

	for (i = -rounds / 4; i < rounds; i++) {
		if (i == 0)
			start = MPI_Wtime();
		work();
	}
	return (MPI_Wtime() - start) * 1e6 / rounds;
}

int main(int argc, char **argv)
{
	double half_trip, reduction;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	in[COUNT - 1] = rank + 1;
	half_trip = time_of(ping_pong, 1000) / 2;
	reduction = time_of(all_reduce, 20);
	if (rank == 0)
		printf("%f %f\n", half_trip, reduction);
	MPI_Finalize();
	return out[COUNT - 1] != 3;
}
