#include "calibration/simulation.hpp"

#include "rank_model/simulated_job.hpp"

namespace vtime::calibration {
namespace {

// With two ranks on a node.
constexpr std::array<Rank, role_count> rank_of_role{Rank{0}, Rank{2}, Rank{4}, Rank{1}};
constexpr std::size_t rank_count = 5;
constexpr int polls_in_a_span = 256;

RequestId start_message(RankModel& model, const Step& step) {
    const RequestId id = model.requests().add();
    const Rank other = rank_of_role.at(index_of(step.other));
    if (step.kind == Step::Kind::send || step.kind == Step::Kind::start_send) {
        model.send(post::Send{.request = id, .destination = other, .bytes = step.bytes});
    } else {
        model.receive({id, {{}, other, {}}});
    }
    return id;
}

Task compute_and_poll(RankModel& model, Duration span) {
    for (int poll = 0; poll < polls_in_a_span; ++poll) {
        model.timeline().add_burst(span / polls_in_a_span, {});
        co_await model.synchronize();
    }
}

// What the rank's clock shows in each round goes to `readings`.
Task follow(RankModel& model, std::span<const Step> script, Readings& readings) {
    using enum Step::Kind;
    std::vector<RequestId> started;
    Duration clock{};
    for (const Step& step : script) {
        switch (step.kind) {
        case start_send:
        case start_receive:
            started.push_back(start_message(model, step));
            break;
        case send:
        case receive:
            co_await model.wait_and_free(start_message(model, step));
            break;
        case wait_all:
            co_await model.wait_and_free_all(started);
            started.clear();
            break;
        case compute:
            model.timeline().add_burst(step.span, {});
            break;
        case poll:
            co_await compute_and_poll(model, step.span);
            break;
        case probe:
            model.fail_poll();
            break;
        case start_clock:
            clock -= model.timeline().now().time_since_epoch();
            break;
        case stop_clock:
            clock += model.timeline().now().time_since_epoch();
            break;
        case end_round:
            readings.push_back(std::exchange(clock, {}));
        }
    }
}

} // namespace

Readings simulate(const Scripts& scripts, Platform platform) {
    platform.node.ranks = 2;
    std::array<Readings, rank_count> readings;
    SimulatedJob{platform, rank_count}.run([&](RankModel& model) {
        const auto* const role = std::ranges::find(rank_of_role, model.rank());
        return role == rank_of_role.end() ? Task{}
                                          : follow(model, scripts.at(role - rank_of_role.begin()),
                                                   readings.at(index_of(model.rank())));
    });
    return readings.front();
}

} // namespace vtime::calibration
