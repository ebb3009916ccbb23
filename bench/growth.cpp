// Many messages or requests at once, on two ranks. Prints the seconds that they take on the host.
//
//   growth stream COUNT    one rank sends words, and the other receives them
//   growth sends COUNT     large sends, all pending before the first is received
//   growth barriers COUNT  nonblocking barriers, all pending at once
#include <mpi.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>
#include <ctime>
#include <string>
#include <vector>

namespace {

// Past the plugin, which makes libc's clocks virtual.
double host_seconds() {
    timespec now{};
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

void stream(int rank, int count) {
    for (int word = 0, received = 0; word < count; ++word) {
        rank == 0 ? MPI_Send(&word, 1, MPI_INT, 1, 0, MPI_COMM_WORLD)
                  : MPI_Recv(&received, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

void sends(int rank, int count) {
    constexpr int bytes = 70'000;
    std::vector<char> data(bytes);
    std::vector<MPI_Request> requests(rank == 0 ? count : 0);
    for (MPI_Request& request : requests) {
        MPI_Isend(data.data(), bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    for (int message = 0; rank == 1 && message < count; ++message) {
        MPI_Recv(data.data(), bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
}

void barriers(int /*rank*/, int count) {
    std::vector<MPI_Request> requests(count);
    for (MPI_Request& request : requests) {
        MPI_Ibarrier(MPI_COMM_WORLD, &request);
    }
    MPI_Waitall(count, requests.data(), MPI_STATUSES_IGNORE);
}

} // namespace

int main(int argc, char** argv) {
    const std::vector<std::string> words(argv + 1, argv + argc);
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    auto* const other = words.at(0) == "sends" ? sends : barriers;
    const double start = host_seconds();
    (words[0] == "stream" ? stream : other)(rank, std::stoi(words.at(1)));
    if (rank == 1) {
        std::printf("%.6f\n", host_seconds() - start);
    }
    MPI_Finalize();
}
