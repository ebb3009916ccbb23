#include "rank_model/algorithms/run_steps.hpp"

namespace vtime {
namespace {

void start_message(RankModel& model, ContextId context, Rank peer, const CollectiveStep& step,
                   RequestId request) {
    if (step.receives()) {
        return model.receive({request, {context, peer, step_tag}});
    }
    model.send(post::Send{.request = request,
                          .destination = peer,
                          .context = context,
                          .tag = step_tag,
                          .mode = step.synchronous ? post::SendMode::synchronous
                                                   : post::SendMode::standard,
                          .bytes = step.bytes});
}

void pay_for_combining(RankModel& model, ByteCount bytes) {
    if (const std::optional<Bandwidth>& rate = model.mpi().reduce_bandwidth) {
        const Duration cost = rate->time_for(static_cast<double>(bytes));
        model.spend(Span::Kind::overhead, no_request, [&] { model.timeline().spend(cost); });
    }
}

} // namespace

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
            pay_for_combining(model, step.bytes);
        }
        co_await waiting;
        if (listener != nullptr) {
            listener->after(step);
        }
    }
}

} // namespace vtime
