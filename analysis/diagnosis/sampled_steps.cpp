#include "analysis/diagnosis/sampled_steps.hpp"

#include <algorithm>

namespace vtime {

void SampledSteps::enter(Rank rank, std::size_t step, std::size_t repeats, const Path& path) {
    steps_.resize(std::max(steps_.size(), step + 1));
    steps_[step].before.wait_for(path);
    steps_[step].repeats = ranks_[index_of(rank)].repeats = repeats;
}

void SampledSteps::occupy(Rank rank, Activity activity, Duration length) {
    if (RankRepeats& own = ranks_[index_of(rank)]; activity != Activity::compute) {
        const auto repeats = static_cast<double>(own.repeats);
        own.in_mpi.add(activity, length, repeats);
        own.seconds_in_mpi += repeats * to_seconds(length);
    }
}

void SampledSteps::add_untimed(const UntimedSteps& untimed, Diagnosis& diagnosis) const {
    const double timed = to_seconds(diagnosis.critical_path.end());
    lengthen(diagnosis.critical_path, untimed.time);
    const double share = timed > 0 ? timed / to_seconds(diagnosis.critical_path.end()) : 1;
    for (BusyLink& link : diagnosis.links.busiest) {
        link.use *= share;
    }
    for (float& use : diagnosis.links.by_link) {
        use *= static_cast<float>(share);
    }
    for (std::size_t rank = 0; rank < ranks_.size(); ++rank) {
        const RankRepeats& own = ranks_[rank];
        diagnosis.ranks[rank].add(Activity::compute, untimed.compute[rank]);
        if (own.seconds_in_mpi > 0) {
            diagnosis.ranks[rank].add(own.in_mpi, to_seconds(untimed.time - untimed.compute[rank]) /
                                                      own.seconds_in_mpi);
        }
    }
    diagnosis.take_mean();
}

// In the proportions of the steps that stand for others.
void SampledSteps::lengthen(Path& path, Duration untimed) const {
    std::array<double, cost_names.size()> parts{};
    double all = 0;
    for (std::size_t step = 0; step + 1 < steps_.size(); ++step) {
        for (std::size_t cost = 0; cost < parts.size(); ++cost) {
            const Duration part = steps_[step + 1].before.part(static_cast<Cost>(cost)) -
                                  steps_[step].before.part(static_cast<Cost>(cost));
            const double seconds =
                static_cast<double>(steps_[step].repeats) * std::max(to_seconds(part), 0.0);
            parts.at(cost) += seconds;
            all += seconds;
        }
    }
    const Instant end = path.end() + untimed;
    for (std::size_t cost = 0; cost < parts.size() && all > 0; ++cost) {
        path.extend(static_cast<Cost>(cost),
                    std::min(end, path.end() + multiplied_by(untimed, parts.at(cost) / all)));
    }
    path.extend(static_cast<Cost>(std::ranges::max_element(parts) - parts.begin()), end);
}

} // namespace vtime
