// Heat spreads over a plate that is cut into strips, one for each rank. An ordinary MPI program:
// it knows nothing of vtime.
#include <mpi.h>

#include <cmath>
#include <cstdio>
#include <vector>

namespace {

constexpr std::size_t columns = 16384;
constexpr std::size_t rows = 8; // of each strip, between two halo rows
constexpr int steps = 200;

using Strip = std::vector<double>;

void exchange_halos(Strip& strip, int above, int below) {
    const auto row = [&](std::size_t index) { return &strip[index * columns]; };
    MPI_Sendrecv(row(1), columns, MPI_DOUBLE, above, 0, row(rows + 1), columns, MPI_DOUBLE, below,
                 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(row(rows), columns, MPI_DOUBLE, below, 1, row(0), columns, MPI_DOUBLE, above, 1,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

// Returns the sum of the squared changes.
double relax(const Strip& now, Strip& next) {
    double change = 0;
    for (std::size_t row = 1; row <= rows; ++row) {
        for (std::size_t at = row * columns + 1; at < (row + 1) * columns - 1; ++at) {
            next[at] = (now[at - 1] + now[at + 1] + now[at - columns] + now[at + columns]) / 4;
            change += (next[at] - now[at]) * (next[at] - now[at]);
        }
    }
    return change;
}

} // namespace

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    int rank = 0;
    int ranks = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const int above = rank > 0 ? rank - 1 : MPI_PROC_NULL;
    const int below = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;
    Strip now((rows + 2) * columns, rank % 2 == 0 ? 100.0 : 20.0);
    Strip next = now;

    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    double change = 0;
    for (int step = 0; step < steps; ++step) {
        exchange_halos(now, above, below);
        change = relax(now, next);
        MPI_Allreduce(MPI_IN_PLACE, &change, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        now.swap(next);
    }
    if (rank == 0) {
        std::printf("residual %.6f after %d steps, in %.1f ms\n", std::sqrt(change), steps,
                    (MPI_Wtime() - start) * 1e3);
    }
    MPI_Finalize();
}
