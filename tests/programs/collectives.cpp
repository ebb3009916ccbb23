// Timing rule 8, on four ranks of fixtures/example.toml with compute=off.
#include "tests/programs/harness.hpp"

#include <array>

namespace {

using Four = std::array<int, 4>;
constexpr Four ones{1, 1, 1, 1};
constexpr Four places{0, 1, 2, 3};

// The last rank to finish a collective has waited for at least one message.
template <class Run> void expect_timed(Run run) {
    const double start = std::ceil(MPI_Wtime() / (2 * ms)) * 2 * ms;
    advance_to(start);
    run();
    double longest = MPI_Wtime() - start;
    MPI_Allreduce(MPI_IN_PLACE, &longest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    EXPECT(longest >= 100 * us && longest < 1 * ms);
}

// Runs both forms of a collective, which must each leave `expected` in `result`.
template <class Blocking, class Nonblocking, class... Arguments>
void check(Four& result, const Four& expected, Blocking blocking, Nonblocking nonblocking,
           Arguments... arguments) {
    const Four before = result;
    expect_timed([&] { blocking(arguments...); });
    EXPECT(result == expected);
    result = before;
    expect_timed([&] {
        MPI_Request request = MPI_REQUEST_NULL;
        nonblocking(arguments..., &request);
        wait_on(request);
    });
    EXPECT(result == expected);
    result = {};
}

void every_kind() {
    MPI_Comm world = MPI_COMM_WORLD;
    const Four mine{10 * rank, 10 * rank + 1, 10 * rank + 2, 10 * rank + 3};
    const Four firsts{0, 10, 20, 30};
    const Four transposed{rank, 10 + rank, 20 + rank, 30 + rank};
    const Four sums{60, 64, 68, 72};
    const Four byte_places{0, 4, 8, 12};
    const std::array<MPI_Datatype, 4> ints{MPI_INT, MPI_INT, MPI_INT, MPI_INT};
    const int* in = mine.data();
    Four got{};
    int* out = got.data();
    check(got, {}, MPI_Barrier, MPI_Ibarrier, world);
    got = mine;
    check(got, {20, 21, 22, 23}, MPI_Bcast, MPI_Ibcast, out, 4, MPI_INT, 2, world);
    check(got, sums, MPI_Allreduce, MPI_Iallreduce, in, out, 4, MPI_INT, MPI_SUM, world);
    check(got, rank == 1 ? sums : Four{}, MPI_Reduce, MPI_Ireduce, in, out, 4, MPI_INT, MPI_SUM, 1,
          world);
    check(got, {sums.at(rank)}, MPI_Reduce_scatter, MPI_Ireduce_scatter, in, out, ones.data(),
          MPI_INT, MPI_SUM, world);
    check(got, {sums.at(rank)}, MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, in, out, 1,
          MPI_INT, MPI_SUM, world);
    check(got, {5 * rank * (rank + 1)}, MPI_Scan, MPI_Iscan, in, out, 1, MPI_INT, MPI_SUM, world);
    check(got, {5 * rank * (rank - 1)}, MPI_Exscan, MPI_Iexscan, in, out, 1, MPI_INT, MPI_SUM,
          world);
    check(got, firsts, MPI_Allgather, MPI_Iallgather, in, 1, MPI_INT, out, 1, MPI_INT, world);
    check(got, firsts, MPI_Allgatherv, MPI_Iallgatherv, in, 1, MPI_INT, out, ones.data(),
          places.data(), MPI_INT, world);
    check(got, rank == 0 ? firsts : Four{}, MPI_Gather, MPI_Igather, in, 1, MPI_INT, out, 1,
          MPI_INT, 0, world);
    check(got, rank == 0 ? firsts : Four{}, MPI_Gatherv, MPI_Igatherv, in, 1, MPI_INT, out,
          ones.data(), places.data(), MPI_INT, 0, world);
    check(got, {30 + rank}, MPI_Scatter, MPI_Iscatter, in, 1, MPI_INT, out, 1, MPI_INT, 3, world);
    check(got, {30 + rank}, MPI_Scatterv, MPI_Iscatterv, in, ones.data(), places.data(), MPI_INT,
          out, 1, MPI_INT, 3, world);
    check(got, transposed, MPI_Alltoall, MPI_Ialltoall, in, 1, MPI_INT, out, 1, MPI_INT, world);
    check(got, transposed, MPI_Alltoallv, MPI_Ialltoallv, in, ones.data(), places.data(), MPI_INT,
          out, ones.data(), places.data(), MPI_INT, world);
    check(got, transposed, MPI_Alltoallw, MPI_Ialltoallw, in, ones.data(), byte_places.data(),
          ints.data(), out, ones.data(), byte_places.data(), ints.data(), world);
}

void neighbourhoods() {
    MPI_Comm ring = MPI_COMM_NULL;
    const int periodic = 1;
    MPI_Cart_create(MPI_COMM_WORLD, 1, &ranks, &periodic, 1, &ring);
    const int left = 10 * ((rank + 3) % 4);
    const int right = 10 * ((rank + 1) % 4);
    const Four mine{10 * rank, 10 * rank + 1};
    const std::array<MPI_Aint, 2> byte_places{0, 4};
    const std::array<MPI_Datatype, 2> ints{MPI_INT, MPI_INT};
    const int* in = mine.data();
    Four got{};
    int* out = got.data();
    check(got, {left, right}, MPI_Neighbor_allgather, MPI_Ineighbor_allgather, in, 1, MPI_INT, out,
          1, MPI_INT, ring);
    check(got, {left, right}, MPI_Neighbor_allgatherv, MPI_Ineighbor_allgatherv, in, 1, MPI_INT,
          out, ones.data(), places.data(), MPI_INT, ring);
    check(got, {left + 1, right}, MPI_Neighbor_alltoall, MPI_Ineighbor_alltoall, in, 1, MPI_INT,
          out, 1, MPI_INT, ring);
    check(got, {left + 1, right}, MPI_Neighbor_alltoallv, MPI_Ineighbor_alltoallv, in, ones.data(),
          places.data(), MPI_INT, out, ones.data(), places.data(), MPI_INT, ring);
    check(got, {left + 1, right}, MPI_Neighbor_alltoallw, MPI_Ineighbor_alltoallw, in, ones.data(),
          byte_places.data(), ints.data(), out, ones.data(), byte_places.data(), ints.data(), ring);
}

// With the linear algorithm, three flows share the root's link.
void linear_broadcast() {
    MPI_Bcast(scratch(), megabyte, MPI_BYTE, 0, MPI_COMM_WORLD);
    EXPECT_NOW(30.3 * ms);
}

// With recursive doubling: two exchanges of 8 bytes.
void doubling_allreduce() {
    double value = 1;
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    EXPECT_NOW(2 * (100 * us + 80 * ns));
}

// On two ranks. The transfer needs no further call, so it hides behind the computation.
void overlap() {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ibcast(scratch(), 50'000, MPI_BYTE, 0, MPI_COMM_WORLD, &request);
    advance_to(2 * ms);
    wait_on(request);
    EXPECT_NOW(2 * ms);
}

// On two ranks. Creating a communicator takes messages, and the same number every time.
void duplication() {
    double first = 0;
    for (int round = 0; round < 5; ++round) {
        advance_to((round + 1) * 10 * ms);
        const double start = MPI_Wtime();
        MPI_Comm copy = MPI_COMM_NULL;
        MPI_Comm_dup(MPI_COMM_WORLD, &copy);
        const double took = MPI_Wtime() - start;
        first = round == 0 ? took : first;
        EXPECT(took >= 300 * us);
        EXPECT_NEAR(took, first, 45 * ns);
        MPI_Sendrecv(scratch(), 60'000, MPI_BYTE, 1 - rank, 0, scratch(1), 60'000, MPI_BYTE,
                     1 - rank, 0, copy, MPI_STATUS_IGNORE);
        MPI_Comm_free(&copy);
    }
}

} // namespace

int main(int argc, char** argv) {
    return harness::run(argc, argv,
                        {CASE(every_kind), CASE(neighbourhoods), CASE(linear_broadcast),
                         CASE(doubling_allreduce), CASE(overlap), CASE(duplication)});
}
