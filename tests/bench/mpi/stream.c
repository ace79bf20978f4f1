// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* On two ranks, prints the MiB/s of a stream of 1 MiB messages. */
#include <mpi.h>
#include <stdio.h>

#define MESSAGES 4000

static char buffer[1 << 20];

int main(int argc, char **argv)
{
	double start;
	int rank, i;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	for (i = 0; i < sizeof(buffer); i++)
		buffer[i] = rank ? 0 : i;
	MPI_Barrier(MPI_COMM_WORLD);
	start = MPI_Wtime();
	for (i = 0; i < MESSAGES; i++) {
		if (rank == 0)
			MPI_Send(buffer, sizeof(buffer), MPI_BYTE, 1, 0, MPI_COMM_WORLD);
		else
			MPI_Recv(buffer, sizeof(buffer), MPI_BYTE, 0, 0, MPI_COMM_WORLD,
				 MPI_STATUS_IGNORE);
	}
	if (rank == 1)
		printf("%f\n", MESSAGES / (MPI_Wtime() - start));
	MPI_Finalize();
	return buffer[1] != 1;
}
