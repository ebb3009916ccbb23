#include "rank_model/algorithms/run_steps.hpp"

#include <boost/container/small_vector.hpp>

namespace vtime {
namespace {

void start_message(RankModel& model, ContextId context, Rank peer, const CollectiveStep& step,
                   RequestId request) {
    if (step.receives()) {
        return model.receive({request, {context, peer, tag_of(step)}});
    }
    model.send(post::Send{.request = request,
                          .destination = peer,
                          .context = context,
                          .tag = tag_of(step),
                          .mode = step.synchronous ? post::SendMode::synchronous
                                                   : post::SendMode::standard,
                          .bytes = step.bytes});
}

Duration time_of_work(const MpiSpec& mpi, const CollectiveStep& step) {
    if (step.kind == CollectiveStep::Kind::share) {
        return mpi.shared.time_for(step.operation, step.bytes);
    }
    return mpi.reduce_bandwidth ? mpi.reduce_bandwidth->time_for(static_cast<double>(step.bytes))
                                : Duration{};
}

// Those that a member has started, and not yet waited for.
class StartedRequests {
public:
    // Does the step. Where that takes waiting, it only begins it.
    Task take(RankModel& model, const CollectiveStep& step, RequestId request) {
        using Kind = CollectiveStep::Kind;
        if (step.starts()) {
            by_number_.resize(std::max<std::size_t>(by_number_.size(), step.request + 1));
            in_order_.push_back(by_number_[step.request] = request);
        } else if (request != no_request && model.requests()[request].is_applied) {
            model.free(request);
        } else if (request != no_request) {
            return model.wait_and_free(request);
        } else if (step.kind == Kind::wait) {
            const RequestId awaited = by_number_[step.request];
            in_order_.erase(
                std::next(std::find(in_order_.rbegin(), in_order_.rend(), awaited)).base());
            return model.wait_and_free(awaited);
        } else if (step.kind == Kind::wait_all) {
            std::vector<RequestId> all{in_order_.begin(), in_order_.end()};
            in_order_.clear();
            return model.wait_and_free_all(std::move(all));
        } else {
            model.pay_for_work(time_of_work(model.mpi(), step));
        }
        return {};
    }

private:
    boost::container::small_vector<RequestId, 2> by_number_;
    boost::container::small_vector<RequestId, 2> in_order_;
};

} // namespace

Duration packing_time(const MpiSpec& mpi, const AlgorithmChoice& algorithms,
                      const CollectiveCall& call, std::size_t members) {
    const auto blocks =
        static_cast<double>(algorithms.packed_blocks(call, static_cast<std::uint32_t>(members)));
    return from_picoseconds(
        blocks * static_cast<double>(mpi.pack_overhead.of(call.count * call.element).count()));
}

Task run_steps(RankModel& model, ContextId context, std::span<const Rank> members,
               PackedSteps steps, StepListener* listener) {
    StartedRequests started;
    while (!steps.empty()) {
        const CollectiveStep step = steps.take();
        const RequestId request =
            step.sends() || step.receives() ? model.requests().add() : no_request;
        if (listener != nullptr) {
            listener->before(step, request);
        }
        if (request != no_request) {
            start_message(model, context, members[step.peer], step, request);
        }
        co_await started.take(model, step, request);
        if (listener != nullptr) {
            listener->after(step);
        }
    }
}

} // namespace vtime
