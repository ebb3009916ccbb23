#include "calibration/published/prediction.hpp"

#include "rank_model/algorithms/run_steps.hpp"
#include "rank_model/barriers.hpp"
#include "rank_model/simulated_job.hpp"

namespace vtime::calibration {
namespace {

using Kind = CollectiveStep::Kind;
using Steps = std::vector<CollectiveStep>;

// Both suites reduce floats.
constexpr ByteCount element_bytes = 4;
constexpr ByteCount answer_bytes = 4;

CollectiveCall call_of(Operation operation, ByteCount bytes) {
    const ByteCount element = least_bytes_of(operation);
    return {.operation = operation, .element = element, .count = bytes / element};
}

// Two ranks on a node that holds more are neighbours, as mpirun binds them.
Platform placed_for(const Curve& curve, Platform platform) {
    platform.placement = {};
    platform.node.ranks =
        std::max(curve.ranks_per_node, curve.nodes == 1 ? platform.node.ranks : 1);
    return platform;
}

// Receives from each of `sources`, and sends to each of `destinations`, `window` times at once.
void add_exchange(std::initializer_list<std::uint32_t> sources,
                  std::initializer_list<std::uint32_t> destinations, std::uint32_t window,
                  ByteCount bytes, Steps& steps) {
    std::uint32_t request = 0;
    for (const auto& [kind, peers] :
         {std::pair{Kind::ireceive, sources}, std::pair{Kind::isend, destinations}}) {
        for (const std::uint32_t peer : peers) {
            for (std::uint32_t message = 0; message < window; ++message) {
                steps.push_back({kind, peer, request++, bytes});
            }
        }
    }
    steps.push_back({Kind::wait_all});
}

// One repeat of a benchmark that is no collective.
Steps steps_of(const Curve& curve, std::uint32_t rank, ByteCount bytes) {
    const std::uint32_t ranks = curve.ranks();
    const std::uint32_t partner = (rank + ranks / 2) % ranks;
    const std::uint32_t next = (rank + 1) % ranks;
    const std::uint32_t previous = (rank + ranks - 1) % ranks;
    const bool leads = rank < ranks / 2;
    Steps steps;
    switch (curve.benchmark->traffic) {
    case Traffic::ping_pong:
        return {{leads ? Kind::send : Kind::receive, partner, 0, bytes},
                {leads ? Kind::receive : Kind::send, partner, 0, bytes}};
    case Traffic::stream:
        leads ? add_exchange({}, {partner}, curve.window, bytes, steps)
              : add_exchange({partner}, {}, curve.window, bytes, steps);
        steps.push_back({leads ? Kind::receive : Kind::send, partner, 0, answer_bytes});
        break;
    case Traffic::ring:
        add_exchange({previous}, {next}, 1, bytes, steps);
        break;
    case Traffic::two_way_ring:
        add_exchange({previous, next}, {previous, next}, 1, bytes, steps);
        break;
    default:
        add_exchange({partner}, {partner}, curve.benchmark->gives_rate() ? curve.window : 1, bytes,
                     steps);
    }
    return steps;
}

class BenchmarkRun {
public:
    BenchmarkRun(const Platform& platform, const Curve& curve, ByteCount bytes)
        : platform_{placed_for(curve, platform)}, curve_{curve}, bytes_{bytes} {
        std::vector<NodeId> nodes;
        for (std::uint32_t rank = 0; rank < curve.ranks(); ++rank) {
            members_.push_back(Rank{rank});
            nodes.push_back(NodeId{rank / curve.ranks_per_node});
        }
        layout_ = NodeLayout{nodes, platform_.mpi};
    }

    double seconds() {
        SimulatedJob{platform_, curve_.ranks()}.run([this](RankModel& model) {
            return curve_.benchmark->traffic == Traffic::collective ? time_collective(model)
                                                                    : time_repeats(model);
        });
        if (curve_.benchmark->gives_rate()) {
            return longest_;
        }
        return total_ / curve_.ranks() / (curve_.benchmark->traffic == Traffic::ping_pong ? 2 : 1);
    }

    [[nodiscard]] Steps steps_of_repeat(std::uint32_t rank) const {
        return curve_.benchmark->traffic == Traffic::collective
                   ? expand(call_of(curve_.benchmark->operation, bytes_), rank)
                   : steps_of(curve_, rank, bytes_);
    }

private:
    [[nodiscard]] Steps expand(const CollectiveCall& call, std::uint32_t rank) const {
        Steps steps;
        AlgorithmChoice{}.expand(call, rank, curve_.ranks(), steps, layout_);
        return steps;
    }

    Task run(RankModel& model, const Steps& steps) {
        return run_steps(model, {}, members_, PackedSteps{steps});
    }

    Task run_collective(RankModel& model, CollectiveCall call) {
        const auto rank = static_cast<std::uint32_t>(model.rank());
        const ByteCount bytes = call.count * call.element;
        const bool suits_switches =
            call.operation == Operation::barrier || call.operation == Operation::allreduce;
        model.timeline().set_working_set(working_set_of(call, rank, curve_.ranks()));
        if (suits_switches && curve_.nodes > 1 && is_offloaded(model.mpi(), bytes)) {
            co_await reduce_in_network(model, {{}, {}, rank, curve_.ranks()}, bytes);
        } else {
            model.pay_for_work(packing_time(model.mpi(), {}, call, curve_.ranks()));
            const Steps steps = expand(call, rank);
            co_await run(model, steps);
        }
    }

    // Both suites put a barrier between the calls, and print the mean over the ranks.
    Task time_collective(RankModel& model) {
        co_await run_collective(model, call_of(Operation::barrier, 0));
        const Instant start = model.timeline().now();
        co_await run_collective(model, call_of(curve_.benchmark->operation, bytes_));
        count(to_seconds(model.timeline().now() - start));
    }

    // The first repeats bring the ranks into their steady state. A ring takes longest for that.
    Task time_repeats(RankModel& model) {
        const Traffic traffic = curve_.benchmark->traffic;
        const int repeats = traffic >= Traffic::ring ? 4 : curve_.benchmark->gives_rate() ? 1 : 2;
        const Steps steps = steps_of_repeat(static_cast<std::uint32_t>(model.rank()));
        Instant start;
        for (int repeat = 0; repeat < 2 * repeats; ++repeat) {
            start = repeat == repeats ? model.timeline().now() : start;
            co_await run(model, steps);
        }
        count(to_seconds(model.timeline().now() - start) / repeats);
    }

    void count(double seconds) {
        total_ += seconds;
        longest_ = std::max(longest_, seconds);
    }

    Platform platform_;
    const Curve& curve_;
    ByteCount bytes_;
    std::vector<Rank> members_;
    NodeLayout layout_;
    double total_ = 0;
    double longest_ = 0;
};

} // namespace

double predict_seconds(const Platform& platform, const Curve& curve, ByteCount bytes) {
    return BenchmarkRun{platform, curve, bytes}.seconds();
}

bool has_few_messages(const Platform& platform, const Curve& curve, ByteCount bytes,
                      std::uint64_t most) {
    const BenchmarkRun run{platform, curve, bytes};
    std::uint64_t messages = 0;
    for (std::uint32_t rank = 0; rank < curve.ranks() && messages <= most; ++rank) {
        messages += std::ranges::count_if(run.steps_of_repeat(rank), &CollectiveStep::sends);
    }
    return messages <= most;
}

ByteCount least_bytes_of(Operation operation) {
    return is_reduction(operation) ? element_bytes : 1;
}

std::uint64_t packed_blocks_at(const Curve& curve, ByteCount bytes) {
    return curve.benchmark->traffic == Traffic::collective
               ? AlgorithmChoice{}.packed_blocks(call_of(curve.benchmark->operation, bytes),
                                                 curve.ranks())
               : 0;
}

ByteCount working_set_at(const Curve& curve, ByteCount bytes) {
    return curve.benchmark->traffic == Traffic::collective
               ? working_set_of(call_of(curve.benchmark->operation, bytes), 0, curve.ranks())
               : 2 * bytes;
}

} // namespace vtime::calibration
