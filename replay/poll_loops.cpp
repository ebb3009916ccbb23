#include "replay/poll_loops.hpp"

#include "replay/poll_schedule.hpp"

namespace vtime::replaying {
namespace {

// Among several threads, polls take only their own one's time.
Timeline& timeline_of_polls(ReplayedRank& rank) {
    return rank.threads() != nullptr ? rank.threads()->own_timeline() : rank.timeline();
}

// A poll has failed. Waits until a later one could find more, or for the schedule's end.
Task await_arrival(ReplayedRank& rank, const PollSchedule& schedule, bool only_to_its_end) {
    static_cast<void>(timeline_of_polls(rank)); // up to the present
    return rank.model().block(post::Until::any_arrival, only_to_its_end ? schedule.end() : never);
}

std::vector<PricedPolls> judge(ReplayedRank& rank, const PollLoop& loop) {
    if (!loop.is_in_mpi) {
        return judge_loop(loop.failed, rank.poll_prices(), rank.job().reading);
    }
    std::vector<PricedPolls> polls;
    for (const event::Polls& failed : loop.failed) {
        if (failed.count > 0) {
            polls.push_back(price_polls(failed, rank.poll_prices()));
        }
    }
    return polls;
}

// In the shortest reading, what could be work is dropped, and does not delay the success either.
PollSchedule schedule_of(ReplayedRank& rank, std::span<const PricedPolls> polls) {
    const bool spins =
        rank.job().reading == Reading::shortest && std::ranges::any_of(polls, [](const auto& each) {
            return each.possible_work > Duration{};
        });
    return {spins ? polls.first(0) : polls, rank.mpi().poll_overhead, timeline_of_polls(rank)};
}

// After a block until any arrival. The work is told first, and then all the waiting around it.
Task skip_polls(ReplayedRank& rank, PollSchedule& schedule, RequestId cause) {
    const Timeline& timeline = rank.timeline();
    const Instant until = rank.model().released_at();
    if (ReplayedThreads* const threads = rank.threads()) {
        threads->leave_library();
        return threads->rejoin(schedule.skip_to(until));
    }
    const Instant start = timeline.now();
    const Instant worked = start + schedule.skip_to(until);
    rank.on_spent({Span::Kind::compute, start, std::min(worked, timeline.now())});
    rank.on_spent({Span::Kind::wait, worked, timeline.now(), cause});
    if (rank.doubts() != nullptr) {
        rank.doubts()->note_failed_poll(std::min(until, timeline.now()));
    }
    return {};
}

Task end_loop(ReplayedRank& rank, const PollLoop& loop, std::span<const PricedPolls> polls,
              PollSchedule& schedule) {
    const Duration later = rank.doubts() != nullptr
                               ? rank.doubts()->end_loop(loop, polls, schedule.possible_work_left(),
                                                         rank.timeline().now())
                               : Duration{};
    Timeline& timeline = timeline_of_polls(rank);
    rank.model().spend(Span::Kind::compute, no_request, [&] {
        schedule.finish_work();
        if (later > Duration{}) {
            timeline.add_burst(later, {});
        }
    });
    if (timeline.now() <= rank.timeline().now()) {
        return {};
    }
    rank.threads()->leave_library();
    return rank.threads()->rejoin();
}

} // namespace

// A poll finds nothing new until something arrives, so all before that fail unasked.
Task poll_until_due(ReplayedRank& rank, Awaited awaited, PollLoop loop) {
    RankModel& model = rank.model();
    const std::vector<PricedPolls> polls = judge(rank, loop);
    PollSchedule schedule = schedule_of(rank, polls);
    for (;;) {
        awaited.others_pending |= !schedule.can_end_loop();
        // A loop inside MPI is a wait beside a generalized request, and so goes step by step.
        Task polling = loop.is_in_mpi ? model.settle() : model.poll(awaited);
        co_await polling;
        const bool is_over = model.is_due(awaited);
        if (is_over && schedule.can_end_loop()) {
            co_await end_loop(rank, loop, polls, schedule);
            co_return;
        }
        co_await await_arrival(rank, schedule, is_over);
        co_await skip_polls(rank, schedule, model.last_committed());
    }
}

// Tests between pieces of work are likeliest only to help MPI along. A spin is a wait all the same.
Task test_once(ReplayedRank& rank, Awaited awaited, PollLoop loop) {
    RankModel& model = rank.model();
    const std::vector<PricedPolls> polls = judge(rank, loop);
    if (rank.job().reading != Reading::likeliest ||
        !(polls.empty() || ends_in_work(polls, Reading::likeliest))) {
        co_await poll_until_due(rank, awaited, loop);
        model.take_those_due(awaited.requests);
        co_return;
    }
    const Instant start = rank.timeline().now();
    for (const event::Polls& failed : loop.failed) {
        co_await fail_polls(rank, failed);
    }
    if (rank.doubts() != nullptr) {
        rank.doubts()
            ->at(Cause::work_between_polls, loop.call)
            .needs_readings(rank.timeline().now() - start);
    }
    if (rank.threads() != nullptr) {
        co_await rank.threads()->rejoin();
    }
    co_await model.poll(awaited);
    if (model.test(awaited)) {
        model.take_those_due(awaited.requests);
    } else if (rank.doubts() != nullptr) {
        rank.doubts()
            ->at(Cause::test_would_fail, loop.call)
            .needs_readings(rank.mpi().poll_overhead);
    }
}

Task probe_until_found(ReplayedRank& rank, const event::Probe& probe, RequestId& found) {
    RankModel& model = rank.model();
    rank.check(probe.pattern.source);
    const PollLoop loop{probe.polls ? "MPI_Iprobe" : "MPI_Probe", probe.loop, probe.site,
                        probe.was_polled};
    const std::vector<PricedPolls> polls = judge(rank, loop);
    PollSchedule schedule = schedule_of(rank, polls);
    for (;;) {
        const bool may_end = schedule.can_end_loop();
        const post::Probe posted{{}, probe.pattern, !probe.polls, probe.claims && may_end};
        co_await model.probe(posted, found);
        const bool is_over = found != no_request;
        if (is_over && may_end) {
            rank.doubt_probe(found, probe, loop.call);
            if (probe.polls) {
                co_await end_loop(rank, loop, polls, schedule);
            }
            co_return;
        }
        if (is_over) {
            model.free(found);
        }
        co_await await_arrival(rank, schedule, is_over);
        co_await skip_polls(rank, schedule, no_request);
    }
}

Task fail_polls(ReplayedRank& rank, const event::Polls& polls) {
    if (polls.count == 0) {
        co_return;
    }
    RankModel& model = rank.model();
    Timeline& timeline = rank.timeline();
    PricedPolls priced = price_polls(polls, rank.poll_prices());
    if (rank.doubts() != nullptr) {
        priced = rank.doubts()->adjust(polls, priced, timeline.now());
    }
    PollSchedule schedule{{&priced, 1}, rank.mpi().poll_overhead, timeline_of_polls(rank)};
    const Awaited unnamed{.others_pending = true};
    while (!schedule.is_past_recorded()) {
        if (ReplayedThreads* const threads = rank.threads()) {
            co_await threads->rejoin();
            co_await model.poll(unnamed);
            co_await await_arrival(rank, schedule, true);
            threads->leave_library();
            schedule.skip_recorded_to(model.released_at());
            continue;
        }
        Instant news = schedule.end();
        if (model.requests().has_background_work() || !rank.mpi().async_progress) {
            co_await model.poll(unnamed);
            co_await model.block(post::Until::any_arrival, schedule.end());
            news = model.released_at();
        }
        const Instant start = timeline.now();
        const Duration earlier = timeline.usage().mpi;
        schedule.skip_recorded_to(news);
        // The polls are told first, and then all the bursts between them.
        const Instant polled = start + (timeline.usage().mpi - earlier);
        rank.on_spent({Span::Kind::overhead, start, polled});
        rank.on_spent({Span::Kind::compute, polled, timeline.now()});
    }
    if (rank.doubts() != nullptr) {
        rank.doubts()->note_failed_poll(
            timeline.now() - length_of(priced) / static_cast<std::int64_t>(priced.count));
    }
}

Task poll_until_told(ReplayedRank& rank, std::span<const event::Polls> recorded,
                     std::optional<ThreadMark> until) {
    ReplayedThreads& threads = *rank.threads();
    const std::vector<PricedPolls> polls =
        judge(rank, {.call = {}, .failed = recorded, .is_in_mpi = true});
    PollSchedule schedule{polls, rank.mpi().poll_overhead, threads.own_timeline()};
    const Awaited unnamed{.others_pending = true};
    for (co_await threads.rejoin({}); !until || !threads.has_passed(*until);) {
        co_await rank.model().poll(unnamed);
        co_await await_arrival(rank, schedule, false);
        co_await skip_polls(rank, schedule, no_request);
    }
}

} // namespace vtime::replaying
