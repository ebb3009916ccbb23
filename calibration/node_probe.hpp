// The part of the probe that all ranks of one node take part in.
#pragma once

#include "calibration/published/curve.hpp"

#include <mpi.h>

#include <algorithm>
#include <vector>

namespace vtime::calibration {

// Times the same calls as the benchmarks that the curves are named for.
class NodeProbe {
public:
    // `node` has two ranks or more, which all call measure().
    explicit NodeProbe(MPI_Comm node) : node_{node} {
        MPI_Comm_rank(node, &rank_);
        MPI_Comm_size(node, &ranks_);
    }

    std::vector<Curve> measure() {
        std::vector<Curve> curves{
            time("osu_latency", 2, most_bytes / 8, [this](int bytes) { ping_pong(bytes); }),
            time("osu_allreduce", ranks_, most_bytes / 8, [this](int bytes) {
                MPI_Allreduce(out_.data(), in_.data(), bytes / static_cast<int>(sizeof(float)),
                              MPI_FLOAT, MPI_SUM, node_);
            })};
        for (auto& [bytes, seconds] : curves.front().values) {
            seconds /= 2;
        }
        if (ranks_ > 2) {
            curves.push_back(time("osu_alltoall", ranks_, most_bytes / ranks_, [this](int bytes) {
                MPI_Alltoall(out_.data(), bytes, MPI_BYTE, in_.data(), bytes, MPI_BYTE, node_);
            }));
        }
        return curves;
    }

private:
    // Of each buffer: more than any core has of cache.
    static constexpr int most_bytes = 32 << 20;
    static constexpr int rounds = 3;

    void ping_pong(int bytes) {
        if (rank_ == 0) {
            MPI_Send(out_.data(), bytes, MPI_BYTE, 1, 0, node_);
            MPI_Recv(in_.data(), bytes, MPI_BYTE, 1, 0, node_, MPI_STATUS_IGNORE);
        } else if (rank_ == 1) {
            MPI_Recv(in_.data(), bytes, MPI_BYTE, 0, 0, node_, MPI_STATUS_IGNORE);
            MPI_Send(out_.data(), bytes, MPI_BYTE, 0, 0, node_);
        }
    }

    // The mean over the first `ranks`, in the quickest round. The first round warms up.
    template <class Call>
    Curve time(std::string_view benchmark, int ranks, int largest, Call call) {
        Curve curve{benchmark_named(benchmark), 1, static_cast<std::uint32_t>(ranks)};
        for (int bytes = 64; bytes <= largest; bytes *= 2) {
            const int repeats = std::clamp(largest / bytes / 4, 1, 16);
            double& least = curve.values[static_cast<ByteCount>(bytes)];
            for (int round = 0; round <= rounds; ++round) {
                MPI_Barrier(node_);
                const double start = MPI_Wtime();
                for (int repeat = 0; repeat < repeats; ++repeat) {
                    call(bytes);
                }
                double mean = rank_ < ranks ? (MPI_Wtime() - start) / repeats / ranks : 0;
                MPI_Allreduce(MPI_IN_PLACE, &mean, 1, MPI_DOUBLE, MPI_SUM, node_);
                least = round <= 1 ? mean : std::min(least, mean);
            }
        }
        return curve;
    }

    MPI_Comm node_;
    int rank_ = 0;
    int ranks_ = 0;
    std::vector<char> out_ = std::vector<char>(most_bytes);
    std::vector<char> in_ = std::vector<char>(most_bytes);
};

} // namespace vtime::calibration
