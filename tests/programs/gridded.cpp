// Programs on a process grid, whose traffic at any size follows from that at a small one; and some
// whose traffic does not.
#include "tests/programs/harness.hpp"

#include <array>
#include <numeric>

namespace {

constexpr int steps = 3;

struct Plane {
    explicit Plane(bool wraps) {
        const std::array periods{wraps ? 1 : 0, wraps ? 1 : 0};
        MPI_Dims_create(ranks, 2, shape.data());
        MPI_Cart_create(MPI_COMM_WORLD, 2, shape.data(), periods.data(), 0, &comm);
        for (std::size_t axis = 0; axis < 2; ++axis) {
            MPI_Cart_shift(comm, static_cast<int>(axis), 1, &neighbours.at(2 * axis),
                           &neighbours.at(2 * axis + 1));
        }
    }

    [[nodiscard]] MPI_Comm along(int axis) const {
        const std::array kept{axis == 0 ? 1 : 0, axis == 1 ? 1 : 0};
        MPI_Comm line = MPI_COMM_NULL;
        MPI_Cart_sub(comm, kept.data(), &line);
        return line;
    }

    std::array<int, 2> shape{};
    MPI_Comm comm = MPI_COMM_NULL;
    std::array<int, 4> neighbours{};
};

int size_of(MPI_Comm comm) {
    int size = 0;
    MPI_Comm_size(comm, &size);
    return size;
}

std::vector<int> starts_of(const std::vector<int>& counts) {
    std::vector<int> starts(counts.size());
    std::exclusive_scan(counts.begin(), counts.end(), starts.begin(), 0);
    return starts;
}

// With the sender's rank for a tag.
template <int count> void halos() {
    const Plane plane{false};
    for (int step = 0; step < count; ++step) {
        for (std::size_t side = 0; side < 4; ++side) {
            const int from = plane.neighbours.at(side ^ 1U);
            MPI_Sendrecv(scratch(), side < 2 ? 100'000 : 3000, MPI_BYTE, plane.neighbours.at(side),
                         rank, scratch(1), megabyte, MPI_BYTE, from, std::max(from, 0), plane.comm,
                         MPI_STATUS_IGNORE);
        }
        MPI_Allreduce(MPI_IN_PLACE, scratch(), 2, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    }
}

void in_background() {
    const Plane plane{true};
    for (int step = 0; step < steps; ++step) {
        std::array<MPI_Request, 3> requests{};
        MPI_Iallreduce(scratch(2), scratch(3), 4, MPI_INT, MPI_MAX, plane.comm, &requests.at(0));
        MPI_Ineighbor_alltoall(scratch(), 2000, MPI_BYTE, scratch(1), 2000, MPI_BYTE, plane.comm,
                               &requests.at(1));
        MPI_Ibarrier(MPI_COMM_WORLD, &requests.at(2));
        MPI_Waitall(3, requests.data(), MPI_STATUSES_IGNORE);
        MPI_Neighbor_allgather(scratch(), 90'000, MPI_BYTE, scratch(1), 90'000, MPI_BYTE,
                               plane.comm);
        MPI_Ibcast(scratch(), 500, MPI_BYTE, 0, plane.comm, requests.data());
        wait_on(requests[0]);
    }
}

// Each rank keeps 144 kB, and spreads it over its row and its column in turn.
void transposes() {
    const Plane plane{true};
    const std::array lines{plane.along(0), plane.along(1)};
    for (int step = 0; step < steps; ++step) {
        const int block = 144'000 / size_of(lines[0]);
        MPI_Alltoall(scratch(), block, MPI_BYTE, scratch(1), block, MPI_BYTE, lines[0]);
        const auto members = static_cast<std::size_t>(size_of(lines[1]));
        const std::vector<int> blocks(members, 144'000 / size_of(lines[1]));
        const std::vector<int> starts = starts_of(blocks);
        MPI_Alltoallv(scratch(), blocks.data(), starts.data(), MPI_BYTE, scratch(1), blocks.data(),
                      starts.data(), MPI_BYTE, lines[1]);
        const std::vector<int> parts(members, 700);
        MPI_Gatherv(scratch(), 700, MPI_BYTE, scratch(1), parts.data(), starts_of(parts).data(),
                    MPI_BYTE, 0, lines[1]);
        MPI_Allgather(scratch(), 100, MPI_BYTE, scratch(1), 100, MPI_BYTE, MPI_COMM_WORLD);
    }
}

void halos_in_lists() {
    const Plane plane{true};
    std::vector<int> counts(static_cast<std::size_t>(ranks));
    for (const int neighbour : plane.neighbours) {
        counts.at(static_cast<std::size_t>(neighbour)) = 5000;
    }
    const std::vector<int> starts = starts_of(counts);
    MPI_Alltoallv(scratch(), counts.data(), starts.data(), MPI_BYTE, scratch(1), counts.data(),
                  starts.data(), MPI_BYTE, MPI_COMM_WORLD);
}

// The ranks of a chain pair off, with blocking sends that wait for their receivers.
void even_ranks_first() {
    for (const int side : {1, -1}) {
        const int peer = rank + (rank % 2 == 0 ? side : -side);
        for (int turn = 0; turn < 2 && peer >= 0 && peer < ranks; ++turn) {
            if (rank % 2 == turn) {
                send_bytes(100'000, peer);
            } else {
                receive_bytes(peer);
            }
        }
    }
}

void master_and_workers() {
    for (int worker = 1; worker < ranks; ++worker) {
        if (rank == worker) {
            send_bytes(1000, 0);
        } else if (rank == 0) {
            receive_bytes(MPI_ANY_SOURCE);
        }
    }
}

void one_sided() {
    MPI_Win window = MPI_WIN_NULL;
    MPI_Win_create(scratch(1), 1000, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_fence(0, window);
    MPI_Put(scratch(), 1000, MPI_BYTE, (rank + 1) % ranks, 0, 1000, MPI_BYTE, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
}

} // namespace

int main(int argc, char** argv) {
    return harness::run(argc, argv,
                        {{"halos", halos<steps>},
                         {"many_steps", halos<60>},
                         CASE(in_background),
                         CASE(transposes),
                         CASE(halos_in_lists),
                         CASE(even_ranks_first),
                         CASE(master_and_workers),
                         CASE(one_sided)});
}
