// A rank's waits and polls: timing rules 5 to 7.
#include "replay/replayed_rank.hpp"

namespace vtime::replaying {

using post::Until;

bool ReplayedRank::is_due(Awaited awaited) const {
    return std::ranges::all_of(
               awaited.requests,
               [this](RequestId id) { return request(id).committed_at != never; }) &&
           are_finished(awaited.background_ops);
}

bool ReplayedRank::is_applied(Awaited awaited) const {
    return std::ranges::all_of(awaited.requests, [this](RequestId id) { return is_applied(id); }) &&
           are_finished(awaited.background_ops);
}

bool ReplayedRank::must_step(Awaited awaited) const {
    return has_background_work() || awaited.is_for_host || !are_finished(awaited.background_ops);
}

bool ReplayedRank::drives_rendezvous(Awaited awaited) const {
    return !mpi().async_progress && (awaited.others_pending || !is_applied(awaited));
}

bool ReplayedRank::is_earlier(RequestId left, RequestId right) const {
    const auto order = [this](RequestId id) {
        return std::tie(request(id).committed_at, request(id).source, request(id).sequence);
    };
    return order(left) < order(right);
}

void ReplayedRank::take_all(Awaited awaited) {
    std::span<const RequestId> requests = awaited.requests;
    if (requests.size() > 1 && (!mpi().recv_overhead.is_free() || mpi().local_overhead)) {
        in_order_.assign(requests.begin(), requests.end());
        std::ranges::sort(in_order_,
                          [this](auto left, auto right) { return is_earlier(left, right); });
        requests = in_order_;
    }
    for (const RequestId id : requests) {
        if (!is_applied(id)) {
            apply(id);
        }
        take(id);
    }
}

Task ReplayedRank::step() {
    static_cast<void>(
        co_await block(oldest_due_ == no_request ? Until::any_completion : Until::now));
    apply_all_committed();
}

Task ReplayedRank::settle() {
    for (;;) {
        static_cast<void>(co_await block(Until::now));
        if (oldest_due_ == no_request) {
            co_return;
        }
        apply_all_committed();
    }
}

Task ReplayedRank::step_until_applied(Awaited awaited) {
    for (const RequestId id : awaited.requests) {
        request(id).is_awaited = true;
        take(id);
    }
    for (const RequestId id : awaited.requests) {
        while (!is_applied(id)) {
            co_await step();
        }
    }
    for (const BackgroundId id : awaited.background_ops) {
        while (!finished_background_.contains(id)) {
            co_await step();
        }
    }
}

Task ReplayedRank::wait_for_all(Awaited awaited) {
    if (must_step(awaited)) {
        co_await step_until_applied(awaited);
        co_return;
    }
    bool blocks = false;
    for (const RequestId id : awaited.requests) {
        if (request(id).committed_at == never) {
            job_.engine.post(rank_, timeline_.now(), post::Await{id});
            blocks = true;
        }
    }
    if (blocks || drives_rendezvous(awaited)) {
        static_cast<void>(co_await block(blocks ? Until::all_awaited : Until::now));
    }
    take_all(awaited);
}

Task ReplayedRank::wait_and_free(RequestId id) {
    const Awaited awaited{.requests = {&id, 1}};
    co_await wait_for_all(awaited);
    free(id);
}

// Afterwards, is_due() says what is true at this instant.
Task ReplayedRank::poll(Awaited awaited) {
    if (must_step(awaited)) {
        co_await settle();
    } else if (!is_due(awaited) || drives_rendezvous(awaited)) {
        static_cast<void>(co_await block(Until::now));
    }
}

// Tests between pieces of work are likeliest only to help MPI along. A spin is a wait all the same.
Task ReplayedRank::test_once(Awaited awaited, PollLoop loop) {
    const std::vector<PricedPolls> polls = judge(loop);
    if (job_.reading != Reading::likeliest ||
        !(polls.empty() || ends_in_work(polls, Reading::likeliest))) {
        co_await poll_until_due(awaited, loop);
        take_all(awaited);
        co_return;
    }
    const Instant start = timeline_.now();
    for (const event::Polls& failed : loop.failed) {
        co_await fail_polls(failed);
    }
    if (doubts() != nullptr) {
        doubts()->at(Cause::work_between_polls, loop.call).needs_readings(timeline_.now() - start);
    }
    co_await poll(awaited);
    if (is_due(awaited)) {
        take_all(awaited);
        co_return;
    }
    fail_poll();
    if (doubts() != nullptr) {
        doubts()->at(Cause::test_would_fail, loop.call).needs_readings(mpi().poll_overhead);
    }
}

Task ReplayedRank::wait_for_chosen(Awaited awaited) {
    if (must_step(awaited)) {
        co_await settle();
        while (!is_due(awaited)) {
            co_await step();
            co_await settle();
        }
    } else {
        while (!is_due(awaited)) {
            const Instant completion = co_await block(Until::any_completion);
            wait_until(completion, last_committed_);
        }
        co_await poll(awaited);
    }
}

Task ReplayedRank::wait_for_buffered_sends() {
    while (buffered_sends_ > 0) {
        co_await step();
    }
}

void ReplayedRank::doubt_wait(const event::Wait& wait, Awaited awaited) {
    if (doubts() == nullptr || (wait.kind == event::Wait::Kind::all && !wait.was_polled)) {
        return;
    }
    Instant first = never;
    Instant last;
    const auto add = [&](Instant completion) {
        first = std::min(first, completion);
        last = std::max(last, completion);
    };
    for (const RequestId id : awaited.requests) {
        add(request(id).committed_at);
    }
    for (const BackgroundId id : awaited.background_ops) {
        add(finished_background_.at(id));
    }
    const Rank source = awaited.requests.empty() ? rank_ : request(awaited.requests.front()).source;
    doubts()->note_requests(wait, source, std::min(first, last), last, timeline_.now());
}

std::vector<PricedPolls> ReplayedRank::judge(const PollLoop& loop) const {
    if (!loop.is_in_mpi) {
        return judge_loop(loop.failed, poll_prices(), job_.reading);
    }
    std::vector<PricedPolls> polls;
    for (const event::Polls& failed : loop.failed) {
        if (failed.count > 0) {
            polls.push_back(price_polls(failed, poll_prices()));
        }
    }
    return polls;
}

// In the shortest reading, what could be work is dropped, and does not delay the success either.
PollSchedule ReplayedRank::poll_schedule_of(std::span<const PricedPolls> polls) {
    const bool spins =
        job_.reading == Reading::shortest && std::ranges::any_of(polls, [](const auto& each) {
            return each.possible_work > Duration{};
        });
    return {spins ? polls.first(0) : polls, mpi().poll_overhead, timeline_};
}

// The work is told first, and then all the waiting around it.
void ReplayedRank::skip_polls(PollSchedule& poll_schedule, Instant until, RequestId cause) {
    const Instant start = timeline_.now();
    const Instant worked = start + poll_schedule.skip_to(until);
    tell({Span::Kind::compute, start, std::min(worked, timeline_.now())});
    tell({Span::Kind::wait, worked, timeline_.now(), cause});
    if (doubts() != nullptr) {
        doubts()->note_failed_poll(std::min(until, timeline_.now()));
    }
}

void ReplayedRank::end_loop(const PollLoop& loop, std::span<const PricedPolls> polls,
                            PollSchedule& poll_schedule) {
    const Duration later =
        doubts() != nullptr
            ? doubts()->end_loop(loop, polls, poll_schedule.possible_work_left(), timeline_.now())
            : Duration{};
    spend(Span::Kind::compute, no_request, [&] {
        poll_schedule.finish_work();
        if (later > Duration{}) {
            timeline_.add_burst(later, {});
        }
    });
}

// A poll finds nothing new until something arrives, so all before that fail unasked.
Task ReplayedRank::poll_until_due(Awaited awaited, PollLoop loop) {
    const std::vector<PricedPolls> polls = judge(loop);
    PollSchedule poll_schedule = poll_schedule_of(polls);
    for (;;) {
        awaited.others_pending |= !poll_schedule.can_end_loop();
        co_await poll(awaited);
        const bool is_over = is_due(awaited);
        if (is_over && poll_schedule.can_end_loop()) {
            end_loop(loop, polls, poll_schedule);
            co_return;
        }
        const std::uint64_t seen = completions_;
        const Instant news =
            co_await block(Until::any_arrival, is_over ? poll_schedule.end() : never);
        skip_polls(poll_schedule, news, completions_ > seen ? last_committed_ : no_request);
    }
}

Task ReplayedRank::probe(const event::Probe& probe, RequestId& found) {
    check(probe.pattern.source);
    const PollLoop loop{probe.polls ? "MPI_Iprobe" : "MPI_Probe", probe.loop, probe.site,
                        probe.was_polled};
    const std::vector<PricedPolls> polls = judge(loop);
    PollSchedule poll_schedule = poll_schedule_of(polls);
    for (;;) {
        if (probe.polls && has_background_work()) {
            co_await settle();
        }
        const bool may_end = poll_schedule.can_end_loop();
        found = start();
        post(post::Probe{found, probe.pattern, !probe.polls, probe.claims && may_end});
        const Awaited awaited{.requests = {&found, 1}};
        co_await wait_for_all(awaited);
        const bool is_over = !is_empty(found);
        if (is_over && may_end) {
            request(found).pattern = probe.pattern;
            request(found).wildcards = probe.wildcards;
            request(found).was_polled = probe.was_polled;
            doubt_match(found, loop.call);
            if (probe.polls) {
                end_loop(loop, polls, poll_schedule);
            }
            co_return;
        }
        free(found);
        const Instant news =
            co_await block(Until::any_arrival, is_over ? poll_schedule.end() : never);
        skip_polls(poll_schedule, news, no_request);
    }
}

Task ReplayedRank::fail_polls(const event::Polls& polls) {
    if (polls.count == 0) {
        co_return;
    }
    PricedPolls priced = price_polls(polls, poll_prices());
    if (doubts() != nullptr) {
        priced = doubts()->adjust(polls, priced, timeline_.now());
    }
    PollSchedule poll_schedule{{&priced, 1}, mpi().poll_overhead, timeline_};
    while (!poll_schedule.is_past_recorded()) {
        Instant news = poll_schedule.end();
        if (has_background_work() || !mpi().async_progress) {
            co_await poll({.others_pending = true});
            news = co_await block(Until::any_arrival, poll_schedule.end());
        }
        const Instant start = timeline_.now();
        const Duration earlier = timeline_.usage().mpi;
        poll_schedule.skip_recorded_to(news);
        // The polls are told first, and then all the bursts between them.
        const Instant polled = start + (timeline_.usage().mpi - earlier);
        tell({Span::Kind::overhead, start, polled});
        tell({Span::Kind::compute, polled, timeline_.now()});
    }
    if (doubts() != nullptr) {
        doubts()->note_failed_poll(timeline_.now() -
                                   length_of(priced) / static_cast<std::int64_t>(priced.count));
    }
}

} // namespace vtime::replaying
