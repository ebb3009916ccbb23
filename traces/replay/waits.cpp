// A session's waits and polls: timing rules 5 to 7.
#include "traces/replay/rhythm.hpp"
#include "traces/replay/session.hpp"

namespace vtime::replaying {

using post::Until;

bool Session::is_due(Awaited awaited) const {
    return std::ranges::all_of(
               awaited.requests,
               [this](RequestId id) { return request(id).committed_at != never; }) &&
           are_finished(awaited.strands);
}

bool Session::is_applied(Awaited awaited) const {
    return std::ranges::all_of(awaited.requests, [this](RequestId id) { return is_applied(id); }) &&
           are_finished(awaited.strands);
}

bool Session::must_step(Awaited awaited) const {
    return has_background_work() || !are_finished(awaited.strands);
}

bool Session::drives_rendezvous(Awaited awaited) const {
    return !mpi().async_progress && (awaited.others_pending || !is_applied(awaited));
}

bool Session::is_earlier(RequestId left, RequestId right) const {
    const auto order = [this](RequestId id) {
        return std::tie(request(id).committed_at, request(id).source, request(id).sequence);
    };
    return order(left) < order(right);
}

void Session::take_all(Awaited awaited) {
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
    forget(awaited.strands);
}

Task Session::step() {
    static_cast<void>(
        co_await block(oldest_due_ == no_request ? Until::any_completion : Until::now));
    apply_all_committed();
}

Task Session::settle() {
    for (;;) {
        static_cast<void>(co_await block(Until::now));
        if (oldest_due_ == no_request) {
            co_return;
        }
        apply_all_committed();
    }
}

Task Session::step_until_applied(Awaited awaited) {
    for (const RequestId id : awaited.requests) {
        request(id).is_awaited = true;
        take(id);
    }
    for (const RequestId id : awaited.requests) {
        while (!is_applied(id)) {
            co_await step();
        }
    }
    for (const StrandId id : awaited.strands) {
        while (!finished_strands_.contains(id)) {
            co_await step();
        }
    }
    forget(awaited.strands);
}

Task Session::wait_for_all(Awaited awaited) {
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

Task Session::wait_and_free(RequestId id) {
    const Awaited awaited{.requests = {&id, 1}};
    co_await wait_for_all(awaited);
    free(id);
}

// Afterwards, is_due() says what is true at this instant.
Task Session::poll(Awaited awaited) {
    if (must_step(awaited)) {
        co_await settle();
    } else if (!is_due(awaited) || drives_rendezvous(awaited)) {
        static_cast<void>(co_await block(Until::now));
    }
}

Task Session::glance_at(Awaited awaited) {
    co_await poll(awaited);
    if (is_due(awaited)) {
        take_all({awaited.requests});
    } else {
        fail_poll();
    }
}

Task Session::wait_for_chosen(Awaited awaited) {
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

Task Session::wait_for_buffered_sends() {
    while (buffered_sends_ > 0) {
        co_await step();
    }
}

// A poll finds nothing new until something arrives, so all before that fail unasked.
Task Session::poll_until_due(Awaited awaited, std::span<const event::Polls> loop) {
    Rhythm rhythm{loop, job_.prices, speedups_, mpi().poll_overhead, timeline_};
    for (;;) {
        awaited.others_pending |= !rhythm.can_end_loop();
        co_await poll(awaited);
        const bool is_over = is_due(awaited);
        if (is_over && rhythm.can_end_loop()) {
            spend(Span::Kind::compute, no_request, [&] { rhythm.finish_work(); });
            co_return;
        }
        const std::uint64_t seen = completions_;
        const Instant news = co_await block(Until::any_arrival, is_over ? rhythm.end() : never);
        spend(Span::Kind::wait, completions_ > seen ? last_committed_ : no_request,
              [&] { rhythm.skip_to(news); });
    }
}

Task Session::probe(const event::Probe& probe, RequestId& found) {
    check(probe.pattern.source);
    Rhythm rhythm{probe.loop, job_.prices, speedups_, mpi().poll_overhead, timeline_};
    for (;;) {
        if (probe.polls && has_background_work()) {
            co_await settle();
        }
        const bool may_end = rhythm.can_end_loop();
        found = start();
        post(post::Probe{found, probe.pattern, !probe.polls, probe.claims && may_end});
        const Awaited awaited{.requests = {&found, 1}};
        co_await wait_for_all(awaited);
        const bool is_over = !is_empty(found);
        if (is_over && may_end) {
            spend(Span::Kind::compute, no_request, [&] { rhythm.finish_work(); });
            co_return;
        }
        free(found);
        const Instant news = co_await block(Until::any_arrival, is_over ? rhythm.end() : never);
        spend(Span::Kind::wait, no_request, [&] { rhythm.skip_to(news); });
    }
}

Task Session::fail_polls(const event::Polls& polls) {
    Rhythm rhythm{{&polls, 1}, job_.prices, speedups_, mpi().poll_overhead, timeline_};
    while (!rhythm.is_past_recorded()) {
        Instant news = rhythm.end();
        if (has_background_work() || !mpi().async_progress) {
            co_await poll({.others_pending = true});
            news = co_await block(Until::any_arrival, rhythm.end());
        }
        const Instant start = timeline_.now();
        const Duration earlier = timeline_.usage().mpi;
        rhythm.skip_recorded_to(news);
        // The polls are told first, and then all the bursts between them.
        const Instant polled = start + (timeline_.usage().mpi - earlier);
        tell({Span::Kind::overhead, start, polled});
        tell({Span::Kind::compute, polled, timeline_.now()});
    }
}

} // namespace vtime::replaying
