// The order is read from the flat algorithm's steps.
#include "rank_model/algorithms/reduction_order.hpp"

#include "rank_model/algorithms/algorithms.hpp"

#include <algorithm>

namespace vtime {
namespace {

class OrderReader {
public:
    OrderReader(const CollectiveCall& call, std::uint32_t members)
        : call_{call}, members_{members}, is_read_(members) {}

    std::vector<Combination> read() {
        // Another member may hand the root its result.
        const CollectiveStep last = steps_of(call_.root).back();
        result_at(last.receives() ? last.peer : call_.root);
        return std::move(order_);
    }

private:
    [[nodiscard]] std::vector<CollectiveStep> steps_of(std::uint32_t place) const {
        std::vector<CollectiveStep> steps;
        AlgorithmChoice{}.expand(call_, place, members_, steps);
        return steps;
    }

    // NOLINTNEXTLINE(misc-no-recursion): as deep as the algorithm's tree
    std::uint32_t result_at(std::uint32_t place) {
        is_read_[place] = true;
        const std::vector<CollectiveStep> steps = steps_of(place);
        const auto adds_own = [place](const CollectiveStep& step) {
            return step.kind == CollectiveStep::Kind::combine && step.peer == place;
        };
        std::uint32_t result =
            std::ranges::any_of(steps, adds_own)
                ? result_at(std::ranges::find_if(steps, &CollectiveStep::receives)->peer)
                : place;
        for (const CollectiveStep& step : steps) {
            // Two that swap halves make one combination between them.
            if (adds_own(step) ||
                (step.kind == CollectiveStep::Kind::combine && !is_read_[step.peer])) {
                const std::uint32_t in = adds_own(step) ? place : result_at(step.peer);
                order_.push_back({in, result});
                result = members_ + static_cast<std::uint32_t>(order_.size()) - 1;
            }
        }
        return result;
    }

    const CollectiveCall& call_;
    std::uint32_t members_;
    std::vector<bool> is_read_;
    std::vector<Combination> order_;
};

} // namespace

std::vector<Combination> reduction_order(const CollectiveCall& call, std::uint32_t members) {
    return OrderReader{call, members}.read();
}

} // namespace vtime
