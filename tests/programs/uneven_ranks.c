/* Rank N works for (N + 1) / 10 s. */
#include "burn.h"
#include <mpi.h>

NAMED void uneven_work(int rank) {
    burn(0.1 * (rank + 1));
}

int main(int count, char **words) {
    int rank;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    uneven_work(rank);
    return MPI_Finalize();
}
