// Hierarchical collectives: their times, their results, and the names of the nodes.
#include "tests/programs/dice.hpp"
#include "tests/programs/harness.hpp"

#include <array>
#include <functional>
#include <string>

namespace {

// A barrier, an allreduce, an allgather, a bcast, a reduce, a gather and a scatter of 1,000 bytes.
// Rank 3 is the root, and so leads its node.
void expect_of_each(const std::array<std::array<double, 4>, 7>& microseconds) {
    MPI_Comm world = MPI_COMM_WORLD;
    const std::array<std::function<int()>, 7> calls{
        [&] { return MPI_Barrier(world); },
        [&] { return MPI_Allreduce(scratch(), scratch(1), 125, MPI_DOUBLE, MPI_SUM, world); },
        [&] { return MPI_Allgather(scratch(), 1000, MPI_BYTE, scratch(1), 1000, MPI_BYTE, world); },
        [&] { return MPI_Bcast(scratch(), 1000, MPI_BYTE, 3, world); },
        [&] { return MPI_Reduce(scratch(), scratch(1), 125, MPI_DOUBLE, MPI_SUM, 3, world); },
        [&] { return MPI_Gather(scratch(), 1000, MPI_BYTE, scratch(1), 1000, MPI_BYTE, 3, world); },
        [&] {
            return MPI_Scatter(scratch(), 1000, MPI_BYTE, scratch(1), 1000, MPI_BYTE, 3, world);
        }};
    double start = 0;
    for (std::size_t call = 0; call < calls.size(); ++call) {
        calls.at(call)();
        EXPECT_NOW(start + microseconds.at(call).at(static_cast<std::size_t>(rank)) * us);
        advance_to(start += 200 * us);
    }
}

// Ranks 0 and 2 are on one node, and 1 and 3 on the other. 1,000 bytes take 2 us within a node and
// 110 us between them; each further 1,000 add 1 us and 10 us. To combine them takes 2 us.
void derived_times() {
    expect_of_each({{{101, 101, 102, 102},
                     {116, 116, 118, 118},
                     {122, 122, 127, 127},
                     {110, 2, 112, 0},
                     {4, 0, 0, 116},
                     {2, 0, 0, 122},
                     {120, 2, 122, 0}}});
}

// The same machine. A flag takes 1 us, and the work in shared memory takes 5 us in a barrier or an
// allreduce, 8 in the allgather, 3 in the bcast and 7 in the reduce. The last two send messages.
void in_shared_memory() {
    expect_of_each({{{106, 106, 107, 107},
                     {118, 118, 119, 119},
                     {129, 129, 130, 130},
                     {113, 4, 114, 3},
                     {8, 7, 7, 120},
                     {2, 0, 0, 122},
                     {120, 2, 122, 0}}});
}

// On 16 nodes. Each of Bruck's four rounds packs 8 blocks at 1 us, and sends their 64 bytes.
void packing() {
    MPI_Alltoall(scratch(), 8, MPI_BYTE, scratch(1), 8, MPI_BYTE, MPI_COMM_WORLD);
    EXPECT_NOW(4 * (8 + 100.64) * us);
}

// From a common start, until the last rank is done.
double time_of(const std::function<void()>& work) {
    double start = MPI_Wtime() + 1 * ms;
    MPI_Allreduce(MPI_IN_PLACE, &start, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    vtime_add_time(start - MPI_Wtime());
    work();
    double time = MPI_Wtime() - start;
    MPI_Allreduce(MPI_IN_PLACE, &time, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return time;
}

// Prints the microseconds of an allreduce of 64 KiB, and of the same in two levels by hand. The
// latter's communicators have one level each, so Open MPI's own algorithms run there.
void beside_hand_written() {
    constexpr int count = 8192;
    MPI_Comm node = MPI_COMM_NULL;
    MPI_Comm leaders = MPI_COMM_NULL;
    int place = 0;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &place);
    MPI_Comm_split(MPI_COMM_WORLD, place, 0, &leaders);
    const double whole = time_of(
        [] { MPI_Allreduce(scratch(), scratch(1), count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); });
    const double by_hand = time_of([&] {
        MPI_Reduce(scratch(), scratch(1), count, MPI_DOUBLE, MPI_SUM, 0, node);
        if (place == 0) {
            MPI_Allreduce(MPI_IN_PLACE, scratch(1), count, MPI_DOUBLE, MPI_SUM, leaders);
        }
        MPI_Bcast(scratch(1), count, MPI_DOUBLE, 0, node);
    });
    if (rank == 0) {
        std::printf("%.1f %.1f\n", whole / us, by_hand / us);
    }
}

// Neither commutative nor associative, whatever it is declared to be: any other order shows.
// NOLINTNEXTLINE(readability-non-const-parameter): MPI's signature
void mix(void* in, void* in_out, int* count, MPI_Datatype* type) {
    const std::ptrdiff_t stride = *type == MPI_DOUBLE ? 1 : 2;
    for (std::ptrdiff_t at = 0; at < *count * stride; at += stride) {
        double& result = static_cast<double*>(in_out)[at];
        result = 0.75 * static_cast<double*>(in)[at] - 0.5 * result;
    }
}

// All members draw the same call from `dice`. Returns all that it may have written.
std::vector<double> random_collective(MPI_Comm comm, Dice& dice, Dice& own, MPI_Datatype spaced,
                                      const std::array<MPI_Op, 3>& operations) {
    int place = 0;
    int members = 0;
    MPI_Comm_rank(comm, &place);
    MPI_Comm_size(comm, &members);
    const int count = dice.below(std::size_t{2} << dice.below(14));
    const int root = dice.below(static_cast<std::size_t>(members));
    const int kind = dice.below(9);
    MPI_Op op = operations.at(static_cast<std::size_t>(dice.below(operations.size())));
    // Only a reduction's members must agree on the datatype.
    MPI_Datatype operand = dice.one_in(2) && op != MPI_SUM ? spaced : MPI_DOUBLE;
    MPI_Datatype sent = own.one_in(2) ? spaced : MPI_DOUBLE;
    MPI_Datatype received = own.one_in(2) ? spaced : MPI_DOUBLE;
    const bool in_place = dice.one_in(3);
    std::vector<double> in(2 * static_cast<std::size_t>(count * members) + 1);
    std::vector<double> out(in.size());
    double value = own.below(1000) / 7.0;
    for (std::size_t at = 0; at < in.size(); ++at) {
        in[at] = value += 0.1;
        out[at] = 1 / value;
    }
    const void* const source = in_place ? MPI_IN_PLACE : in.data();
    const void* const source_to_root = place == root ? source : in.data();
    if (kind == 0) {
        MPI_Barrier(comm);
    } else if (kind == 1) {
        MPI_Bcast(out.data(), count, received, root, comm);
    } else if (kind == 2) {
        MPI_Allreduce(source, out.data(), count, operand, op, comm);
    } else if (kind == 3) {
        MPI_Allgather(source, count, sent, out.data(), count, received, comm);
    } else if (kind == 4) {
        MPI_Gather(source_to_root, count, sent, out.data(), count, received, root, comm);
    } else if (kind == 5) {
        MPI_Scatter(in.data(), count, sent, in_place && place == root ? MPI_IN_PLACE : out.data(),
                    count, received, root, comm);
    } else if (kind == 6) {
        // Open MPI makes some of these from a reduce and a scatter.
        MPI_Reduce_scatter_block(in.data(), out.data(), count, MPI_DOUBLE, op, comm);
    } else {
        MPI_Reduce(source_to_root, out.data(), count, operand, op, root, comm);
    }
    return out;
}

// Prints a digest of every bit of the results. Ranks come at different times, and a nonblocking
// collective and a large message are under way meanwhile.
void random_results() {
    Dice dice{static_cast<std::uint64_t>(ranks)};
    Dice own{static_cast<std::uint64_t>(1000 + rank)};
    MPI_Datatype spaced = MPI_DATATYPE_NULL;
    MPI_Type_create_resized(MPI_DOUBLE, 0, 2 * sizeof(double), &spaced);
    MPI_Type_commit(&spaced);
    std::array<MPI_Op, 3> operations{MPI_SUM};
    MPI_Op_create(mix, 1, &operations[1]);
    MPI_Op_create(mix, 0, &operations[2]);
    std::size_t digest = 0;
    for (int round = 0; round < 6; ++round) {
        MPI_Comm comm = MPI_COMM_NULL;
        MPI_Comm_split(MPI_COMM_WORLD, own.one_in(4) ? round % 2 : 0, own.below(100), &comm);
        std::array<MPI_Request, 3> requests{start_receive((rank + ranks - 1) % ranks),
                                            start_send(100'000, (rank + 1) % ranks)};
        MPI_Ibarrier(MPI_COMM_WORLD, &requests[2]);
        for (int call = 0; call < 25; ++call) {
            vtime_add_time(own.one_in(3) ? own.below(500) * us : 0);
            const std::vector<double> out = random_collective(comm, dice, own, spaced, operations);
            digest = 31 * digest + std::hash<std::string_view>{}(
                                       {reinterpret_cast<const char*>(out.data()), 8 * out.size()});
        }
        MPI_Waitall(requests.size(), requests.data(), MPI_STATUSES_IGNORE);
        MPI_Comm_free(&comm);
    }
    MPI_Allreduce(MPI_IN_PLACE, &digest, 1, MPI_UNSIGNED_LONG, MPI_BXOR, MPI_COMM_WORLD);
    if (rank == 0) {
        std::printf("digest %zx\n", digest);
    }
}

// Each other rank in turn enters a collective only after one that may leave it early has done so.
// On the nodes {0, 2} and {1, 3}, that is rank 3 in all four.
void entering_late() {
    for (int turn = 0; turn < 4 * 3; ++turn) {
        const int late = turn / 4;
        std::array<int, 4> all{10, 11, 12, 13};
        int own = rank;
        if (rank == late) {
            receive_bytes(3);
        }
        if (turn % 4 == 0) {
            MPI_Bcast(&own, 1, MPI_INT, 3, MPI_COMM_WORLD);
            EXPECT(own == 3);
        } else if (turn % 4 == 1) {
            MPI_Scatter(all.data(), 1, MPI_INT, &own, 1, MPI_INT, 3, MPI_COMM_WORLD);
            EXPECT(own == 10 + rank);
        } else if (turn % 4 == 2) {
            MPI_Reduce(&own, all.data(), 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
            EXPECT(rank != 0 || all[0] == 6);
        } else {
            MPI_Gather(&own, 1, MPI_INT, all.data(), 1, MPI_INT, 0, MPI_COMM_WORLD);
            EXPECT(rank != 0 || (all == std::array{0, 1, 2, 3}));
        }
        if (rank == 3) {
            send_bytes(0, late);
        }
    }
}

// Large enough for Open MPI to send it in parts among 16 leaders.
void large_broadcast() {
    std::vector<int> data(megabyte / 2);
    for (std::size_t at = 0; at < data.size() && rank == 1; ++at) {
        data[at] = static_cast<int>(at);
    }
    MPI_Bcast(data.data(), static_cast<int>(data.size()), MPI_INT, 1, MPI_COMM_WORLD);
    for (std::size_t at = 0; at < data.size(); ++at) {
        EXPECT(data[at] == static_cast<int>(at));
    }
}

void sizes_that_differ() {
    MPI_Bcast(scratch(), rank == 0 ? 10 : 20, MPI_BYTE, 0, MPI_COMM_WORLD);
}

} // namespace

int main(int argc, char** argv) {
    return harness::run(argc, argv,
                        {CASE(derived_times), CASE(in_shared_memory), CASE(packing),
                         CASE(beside_hand_written), CASE(random_results), CASE(entering_late),
                         CASE(large_broadcast), CASE(sizes_that_differ)});
}
