#include "coordination/clock/threads/thread_roster.hpp"

namespace vtime {

void ThreadRoster::add(ThreadWatch& watch, ThreadNumber number) {
    std::list<Member> added;
    added.push_back({&watch, number, own_thread_id()});
    const std::lock_guard lock{mutex_};
    members_.remove_if([](const Member& member) { return member.id == own_thread_id(); });
    members_.splice(members_.end(), added);
}

void ThreadRoster::remove(const ThreadWatch& watch) {
    auto ending = std::make_unique<ThreadWatch>(own_thread_id());
    const std::lock_guard lock{mutex_};
    members_.remove_if([](const Member& member) {
        return member.own_watch && has_ended({getpid(), member.id});
    });
    const auto member = std::ranges::find(members_, &watch, &Member::watch);
    member->own_watch = std::move(ending);
    member->watch = member->own_watch.get();
}

bool ThreadRoster::add_early_threads() {
    const std::vector<pid_t> early = threads_outside_event_loops();
    const std::lock_guard lock{mutex_};
    for (const pid_t thread : early) {
        auto watch = std::make_unique<ThreadWatch>(thread);
        members_.push_back({watch.get(), {}, thread, std::move(watch)});
    }
    return !early.empty();
}

ThreadNumber ThreadRoster::new_number(std::optional<ThreadNumber> wanted) {
    const std::lock_guard lock{mutex_};
    return wanted && std::ranges::count(members_, *wanted, &Member::number) == 0
               ? *wanted
               : ThreadNumber{++numbers_};
}

Instant ThreadRoster::latest_time() {
    const std::lock_guard lock{mutex_};
    Instant latest;
    for (const Member& member : members_) {
        latest = std::max(latest, member.watch->last_published());
    }
    return latest;
}

// A thread may wake one that has been looked at, and then wait itself. So it looks until none has
// changed.
ThreadRoster::Survey ThreadRoster::survey(Instant wanted, std::optional<double> cpu_scale,
                                          const void* own_lock) {
    using State = ThreadWatch::State;
    const std::lock_guard lock{mutex_};
    Survey survey;
    for (bool has_changed = true; std::exchange(has_changed, false);) {
        survey = {};
        const bool expects = expected_.load() > 0;
        for (auto member = members_.begin(); member != members_.end();) {
            const auto [state, bound] =
                member->watch->look({wanted, cpu_scale, {&mutex_, own_lock}});
            has_changed |= member->watch->has_just_left();
            survey.has_absent |= state == State::absent;
            survey.some_run |= state == State::holds;
            if (std::pair{bound, member->number} <
                std::pair{survey.bound.at, survey.bound.thread}) {
                survey.bound = {bound, member->number};
            }
            member = state == State::ended && member->own_watch ? members_.erase(member)
                                                                : std::next(member);
        }
        if (expects || expected_.load() > 0) {
            return {.bound = {Instant{Duration{-1}}}, .some_run = true};
        }
    }
    return survey;
}

void ThreadRoster::leave_behind(const ThreadStamp& exit) {
    const std::lock_guard lock{mutex_};
    for (const Member& member : members_) {
        member.watch->leave_behind(exit);
    }
}

std::optional<ThreadWatch::Floor> ThreadRoster::take_floor(ThreadWatch& watch) {
    if (!watch.has_floor()) {
        return {};
    }
    const std::lock_guard lock{mutex_};
    return watch.take_floor();
}

} // namespace vtime
