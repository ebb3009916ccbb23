#include "rank_model/algorithms/run_steps.hpp"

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

} // namespace

Duration packing_time(const MpiSpec& mpi, const AlgorithmChoice& algorithms,
                      const CollectiveCall& call, std::size_t members) {
    const auto blocks =
        static_cast<double>(algorithms.packed_blocks(call, static_cast<std::uint32_t>(members)));
    return from_picoseconds(
        blocks * static_cast<double>(mpi.pack_overhead.of(call.count * call.element).count()));
}

Task run_steps(RankModel& model, ContextId context, std::span<const Rank> members,
               std::span<const CollectiveStep> steps, StepListener* listener) {
    using Kind = CollectiveStep::Kind;
    std::vector<RequestId> by_number;
    std::vector<RequestId> started; // and not yet waited for
    for (const CollectiveStep& step : steps) {
        const bool is_message = step.sends() || step.receives();
        const RequestId request = is_message ? model.requests().add() : no_request;
        if (listener != nullptr) {
            listener->before(step, request);
        }
        if (is_message) {
            start_message(model, context, members[step.peer], step, request);
        }
        Task waiting;
        if (step.starts()) {
            by_number.resize(std::max<std::size_t>(by_number.size(), step.request + 1));
            started.push_back(by_number[step.request] = request);
        } else if (is_message && model.requests()[request].is_applied) {
            model.free(request);
        } else if (is_message) {
            waiting = model.wait_and_free(request);
        } else if (step.kind == Kind::wait) {
            const RequestId awaited = by_number[step.request];
            started.erase(std::find(started.rbegin(), started.rend(), awaited).base() - 1);
            waiting = model.wait_and_free(awaited);
        } else if (step.kind == Kind::wait_all) {
            waiting = model.wait_and_free_all(std::exchange(started, {}));
        } else {
            model.pay_for_work(time_of_work(model.mpi(), step));
        }
        co_await waiting;
        if (listener != nullptr) {
            listener->after(step);
        }
    }
}

} // namespace vtime
