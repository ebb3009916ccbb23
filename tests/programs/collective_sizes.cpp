// Every blocking collective at many sizes, entered at uneven times, so that the order of its
// messages shows in the ranks' clocks.
//
//     collective_sizes LARGEST_BLOCK MEMBERS...
//
// Each communicator has the first MEMBERS ranks. Blocks have each power of two, and one byte less.
#include "annotations/vtime.h"
#include "support/seeded.hpp"

#include <mpi.h>

#include <algorithm>
#include <numeric>
#include <string>
#include <vector>

namespace {

// The sizes of a vector's blocks, and where they start.
struct Layout {
    template <class CountOf> Layout(int members, CountOf count_of) : starts(members) {
        for (int member = 0; member < members; ++member) {
            counts.push_back(count_of(member));
        }
        std::exclusive_scan(counts.begin(), counts.end(), starts.begin(), 0);
    }

    std::vector<int> counts;
    std::vector<int> starts;
};

// One call of each. All members draw the same arguments from `seed`.
class Round {
public:
    Round(MPI_Comm comm, int bytes, std::uint64_t seed, MPI_Op ordered) : comm_{comm}, seed_{seed} {
        MPI_Comm_rank(comm, &place_);
        MPI_Comm_size(comm, &members_);
        const bool is_wide = bytes % 4 == 0 && draw(1, 2) == 0;
        type_ = is_wide ? MPI_INT : MPI_SIGNED_CHAR;
        element_ = is_wide ? 4 : 1;
        count_ = bytes / element_;
        root_ = draw(2, members_);
        op_ = draw(3, 4) == 0 ? ordered : MPI_BOR;
        in_place_ = draw(4, 4) == 0;
        sent_.resize(std::size_t{2} * bytes * members_ + 1);
        received_.resize(sent_.size());
    }

    void reduce() {
        MPI_Barrier(enter());
        MPI_Reduce(source_at_root(), target(), count_, type_, op_, root_, enter());
        MPI_Allreduce(source(), target(), count_, type_, op_, enter());
        MPI_Scan(source(), target(), count_, type_, op_, enter());
        MPI_Exscan(source(), target(), count_, type_, op_, enter());
        MPI_Reduce_scatter_block(source(), target(), count_, type_, op_, enter());
        MPI_Reduce_scatter(source(), target(), blocks().counts.data(), type_, op_, enter());
    }

    void move_equal_blocks() {
        MPI_Bcast(target(), count_, type_, root_, enter());
        MPI_Gather(source_at_root(), count_, type_, target(), count_, type_, root_, enter());
        MPI_Scatter(sent_.data(), count_, type_, target(), count_, type_, root_, enter());
        MPI_Allgather(source(), in_place_ ? 0 : count_, type_, target(), count_, type_, enter());
        MPI_Alltoall(source(), count_, type_, target(), count_, type_, enter());
    }

    void move_uneven_blocks() {
        const Layout all = blocks();
        const int own = all.counts[place_];
        MPI_Gatherv(source_at_root(), own, type_, target(), all.counts.data(), all.starts.data(),
                    type_, root_, enter());
        MPI_Scatterv(sent_.data(), all.counts.data(), all.starts.data(), type_, target(), own,
                     type_, root_, enter());
        MPI_Allgatherv(source(), own, type_, target(), all.counts.data(), all.starts.data(), type_,
                       enter());

        Layout out{members_, [this](int peer) { return count_between(place_, peer); }};
        Layout in{members_, [this](int peer) { return count_between(peer, place_); }};
        MPI_Alltoallv(source(), out.counts.data(), out.starts.data(), type_, target(),
                      in.counts.data(), in.starts.data(), type_, enter());
        for (int member = 0; member < members_; ++member) {
            out.starts[member] *= element_;
            in.starts[member] *= element_;
        }
        const std::vector types(members_, type_);
        MPI_Alltoallw(source(), out.counts.data(), out.starts.data(), types.data(), target(),
                      in.counts.data(), in.starts.data(), types.data(), enter());
    }

private:
    [[nodiscard]] int draw(int purpose, int limit) const {
        return static_cast<int>(vtime::scrambled(vtime::scrambled(seed_) + purpose) % limit);
    }

    // A quarter of them are empty.
    [[nodiscard]] int uneven_count(int purpose) const {
        return draw(purpose, 4) == 0 ? 0 : draw(-purpose, 2 * count_ + 1);
    }

    [[nodiscard]] Layout blocks() const {
        return {members_, [this](int member) { return uneven_count(10 + member); }};
    }

    [[nodiscard]] int count_between(int from, int to) const {
        if (in_place_ && from > to) {
            std::swap(from, to);
        }
        return uneven_count(10 + from * members_ + to);
    }

    MPI_Comm enter() {
        vtime_add_time(1e-6 * draw(++calls_ * members_ + place_, 500));
        return comm_;
    }

    [[nodiscard]] const void* source() const { return in_place_ ? MPI_IN_PLACE : sent_.data(); }
    [[nodiscard]] const void* source_at_root() const {
        return place_ == root_ ? source() : sent_.data();
    }
    void* target() { return received_.data(); }

    MPI_Comm comm_;
    std::uint64_t seed_;
    int place_ = 0;
    int members_ = 0;
    MPI_Datatype type_;
    int element_;
    int count_;
    int root_;
    MPI_Op op_;
    bool in_place_;
    int calls_ = 0;
    std::vector<char> sent_;
    std::vector<char> received_;
};

void run_all_sizes(MPI_Comm comm, int largest, std::uint64_t seed, MPI_Op ordered) {
    // Open MPI's thresholds are powers of two.
    for (int power = 1; power <= largest; power *= 2) {
        for (const int bytes : {power - 1, power}) {
            Round round{comm, bytes, ++seed, ordered};
            round.reduce();
            round.move_equal_blocks();
            round.move_uneven_blocks();
        }
    }
}

} // namespace

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Op ordered = MPI_OP_NULL;
    MPI_Op_create([](void*, void*, int*, MPI_Datatype*) {}, 0, &ordered);
    for (int argument = 2; argument < argc; ++argument) {
        MPI_Comm comm = MPI_COMM_NULL;
        const int members = std::stoi(argv[argument]);
        MPI_Comm_split(MPI_COMM_WORLD, rank < members ? 0 : MPI_UNDEFINED, rank, &comm);
        if (comm != MPI_COMM_NULL) {
            run_all_sizes(comm, std::stoi(argv[1]), 1000 * argument + 100'000 * members, ordered);
            MPI_Comm_free(&comm);
        }
    }
    MPI_Op_free(&ordered);
    MPI_Finalize();
}
