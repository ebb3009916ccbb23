// Bursts of a fixed amount of work between allreduces. On a free network the run takes as long on
// any number of ranks, and twice as long if one rank in each step does twice the work.
//
//   equal_work registers|streaming|chasing STEPS [fixed|moving]
#include "bench/work.hpp"

#include <mpi.h>

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <random>
#include <string>
#include <vector>

namespace {

// 256 KiB, which fit a core's own cache unless other ranks take turns at it.
class Cycle {
public:
    Cycle() {
        std::vector<std::uint32_t> order(next_.size());
        std::iota(order.begin(), order.end(), 0);
        std::shuffle(order.begin(), order.end(), std::mt19937{1});
        for (std::size_t place = 0; place < order.size(); ++place) {
            next_[order[place]] = order[(place + 1) % order.size()];
        }
    }

    void stream() {
        for (int sweep = 0; sweep < 4; ++sweep) {
            result_ = std::accumulate(next_.begin(), next_.end(), std::uint32_t{result_});
        }
    }

    void chase() {
        std::uint32_t place = result_;
        for (int hop = 0; hop < 40'000; ++hop) {
            place = next_[place];
        }
        result_ = place;
    }

private:
    std::vector<std::uint32_t> next_ = std::vector<std::uint32_t>(65536);
    volatile std::uint32_t result_ = 0;
};

} // namespace

int main(int argc, char** argv) {
    const std::vector<std::string> words(argv + 1, argv + argc);
    const std::string& kind = words.at(0);
    const int steps = std::stoi(words.at(1));
    const std::string imbalance = words.size() > 2 ? words[2] : "";
    Cycle cycle;
    MPI_Init(&argc, &argv);
    int rank = 0;
    int ranks = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int step = 0; step < steps; ++step) {
        const bool has_more =
            !imbalance.empty() && rank == (imbalance == "moving" ? step % ranks : ranks / 2);
        for (int share = 0; share < (has_more ? 2 : 1); ++share) {
            if (kind == "registers") {
                bench::compute(80'000);
            } else {
                kind == "streaming" ? cycle.stream() : cycle.chase();
            }
        }
        double sum = 0;
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    MPI_Finalize();
}
