#include "mca_component/recording/recording.hpp"

#include "coordination/clock/threads/shared_clock.hpp"
#include "traces/group.hpp"

namespace vtime {

Recording::Recording(const Setup& setup, RankClock& clock)
    : is_real_{setup.is_real}, clock_{clock}, writer_{setup.file, setup.header, setup.on_failure},
      recorder_{writer_, setup.settings.counters, setup.settings.noise.length.has_value(),
                setup.header.cpu_speedup},
      background_ops_{recorder_, writer_}, requests_{recorder_, writer_}, words_{writer_},
      sites_{setup.settings.frames}, flushed_at_{read_clock(CLOCK_MONOTONIC_COARSE)} {}

void Recording::finish() {
    for (auto& [number, other] : other_threads_) {
        other.recorder.write_all_held();
    }
    background_ops_.close_all();
    requests_.note_all_outcomes();
    recorder_.add(event::Finish{});
    writer_.flush();
    active_recording = nullptr;
}

std::uint64_t Recording::write_all_held() {
    add_own_burst();
    return recorder_.write_all_held();
}

void Recording::switch_to(ThreadNumber thread) {
    if (thread == thread_) {
        return;
    }
    background_ops_.switch_to(thread);
    auto known = other_threads_.extract(thread);
    AsideThread next =
        known ? std::move(known.mapped()) : AsideThread{recorder_.for_thread(thread)};
    other_threads_.emplace(std::exchange(thread_, thread),
                           AsideThread{std::exchange(recorder_, std::move(next.recorder)),
                                       std::exchange(thread_id_, own_thread_id()),
                                       std::exchange(depth_, next.depth),
                                       std::exchange(window_calls_, next.window_calls),
                                       std::exchange(must_resume_, next.must_resume),
                                       std::exchange(open_call_, next.open_call)});
}

void Recording::add_arrival() {
    const std::optional<SharedClock::Arrival> arrival = clock_.shared()->take_arrival();
    if (!arrival) {
        return;
    }
    has_threads_ = true;
    // So that a replay knows until when a thread that has ended went on polling.
    for (const event::Handoff& handoff : arrival->handoffs) {
        if (const auto other = other_threads_.find(handoff.from);
            other != other_threads_.end() && !other->second.recorder.events_so_far() &&
            has_ended({getpid(), other->second.id})) {
            other->second.recorder.write_all_held();
        }
    }
    recorder_.add_outside(arrival->own, arrival->handoffs, arrival->delay);
}

void Recording::enter(bool ended_burst) {
    if (depth_++ == 0) {
        add_own_burst();
        if (std::exchange(must_resume_, false)) {
            recorder_.add(event::Progress{event::Progress::Kind::resume});
        }
    } else if (is_real_) {
        arithmetic_ = ended_burst ? clock_.take_bursts() : BurstTally{};
    } else if (ended_burst) {
        add_background_burst();
    }
}

void Recording::leave() {
    if (--depth_ > 0) {
        return;
    }
    if (is_real_ && clock_.in_burst() && clock_.end_burst()) {
        static_cast<void>(clock_.take_bursts()); // it may have been waiting
    }
    background_ops_.end_call();
    if (!after_call_.is_empty()) {
        recorder_.add_bursts(std::exchange(after_call_, {}));
    }
    // So that a job that is killed leaves nearly all that it did.
    constexpr std::chrono::milliseconds longest_unwritten{500};
    if (const HostDuration now = read_clock(CLOCK_MONOTONIC_COARSE);
        now - flushed_at_ > longest_unwritten) {
        flushed_at_ = now;
        writer_.flush();
    }
}

void Recording::add_background_burst() {
    if (const BurstTally bursts = clock_.take_bursts(); background_ops_.last() == nullptr) {
        after_call_.add(bursts);
    } else if (!bursts.is_empty()) {
        background_ops_.add(*background_ops_.last(), recorder_.burst_of(bursts));
    }
}

void Recording::keep_arithmetic_of(const BackgroundRecorder::BackgroundOp& background_op) {
    if (background_ops_.last() == &background_op && !arithmetic_.is_empty()) {
        background_ops_.add(*background_ops_.last(), recorder_.burst_of(arithmetic_));
    }
}

BackgroundRecorder::BackgroundOp& Recording::spawn_link(BackgroundRecorder::Contexts contexts,
                                                        Tag tag) {
    const Pattern message{contexts.own, any_source, is_internal(tag) ? any_tag : tag};
    const auto maker = std::ranges::find_if(makings_, [&message](const auto& making) {
        return std::ranges::count(making.second, message) > 0;
    });
    if (other_threads_.empty() || maker == makings_.end()) {
        return background_ops_.spawn(contexts, false, true);
    }
    const ThreadNumber thread = maker->first;
    return background_ops_.spawn_link_for(
        thread, thread == thread_ ? recorder_ : other_threads_.at(thread).recorder, contexts);
}

void Recording::define(ompi_communicator_t* comm) {
    Definition definition{context_of(comm), runs_of(comm->c_local_group),
                          OMPI_COMM_IS_INTER(comm) ? runs_of(comm->c_remote_group)
                                                   : std::vector<MemberRun>{}};
    if (depth_ <= 1) {
        recorder_.add(definition.event());
    } else if (other_threads_.empty()) {
        background_ops_.add_consequence(definition.event());
    } else {
        // Another thread may have had the context, and a replay orders only threads' own events.
        held_definitions_.push_back(std::move(definition));
    }
}

void Recording::add_held_definitions() {
    for (const Definition& definition : std::exchange(held_definitions_, {})) {
        recorder_.add(definition.event());
    }
}

std::vector<MemberRun> runs_of(ompi_group_t* group) {
    std::vector<Rank> members(static_cast<std::size_t>(ompi_group_size(group)));
    for (std::size_t place = 0; place < members.size(); ++place) {
        members[place] = world_rank_in(group, static_cast<int>(place));
    }
    return runs_of(std::span<const Rank>{members});
}

} // namespace vtime
