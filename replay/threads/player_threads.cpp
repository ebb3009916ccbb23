// How a player plays a rank with several threads.
#include "replay/player.hpp"
#include "replay/poll_loops.hpp"

namespace vtime::replaying {

std::unique_ptr<RankReader> Player::divided(const Job& job, std::unique_ptr<RankReader> reader) {
    return job.trace.has_threads ? std::make_unique<ThreadStreams>(std::move(reader))
                                 : std::move(reader);
}

void Player::make_threads() {
    auto& streams = dynamic_cast<ThreadStreams&>(*reader_);
    if (!streams.are_several()) {
        return;
    }
    rank_.set_threads(std::make_unique<ReplayedThreads>(
        rank_, streams,
        ReplayedThreads::Play{[this, &streams] { return live_as_thread(streams.events_alone()); },
                              [this, last = ThreadNumber{},
                               aside = std::make_shared<std::map<ThreadNumber, CallState>>()](
                                  ThreadNumber next) mutable {
                                  if (next != last) {
                                      swap_call_state((*aside)[std::exchange(last, next)]);
                                      swap_call_state((*aside)[next]);
                                  }
                              }}));
}

void Player::swap_call_state(CallState& other) {
    std::swap(awaited_, other.awaited);
    std::swap(open_collectives_, other.open_collectives);
    std::swap(outermost_, other.outermost);
    std::swap(mpi_time_before_collective_, other.mpi_time_before_collective);
    rank_.swap_call_state(other.of_rank);
}

Task Player::live_as_thread(std::uint64_t events_alone) {
    ReplayedThreads& threads = *rank_.threads();
    const ThreadStream& stream = threads.stream();
    const std::uint64_t plain_events = threads.is_first() ? events_alone : 0;
    rank_.start_doubts();
    while (stream.read < stream.events) {
        const Event& event = *read();
        co_await threads.meet_needs();
        if (const auto* const outside = std::get_if<event::Outside>(&event)) {
            co_await perform(*outside);
        } else if (const auto* const burst = std::get_if<event::Burst>(&event);
                   burst != nullptr && stream.read <= plain_events && open_collectives_ == 0) {
            co_await threads.stay_outside(rank_.length_of(*burst), {});
        } else {
            co_await threads.rejoin();
            co_await play_whole(event);
        }
        threads.pass_marks();
    }
    threads.end_events();
    if (!stream.last_polls.empty()) {
        co_await poll_until_told(rank_, stream.last_polls, stream.polls_until);
    }
}

Task Player::play_whole(const Event& event) {
    if (doubts() != nullptr) {
        doubts()->begin(event, rank_.timeline().now());
    }
    const auto* const collective = std::get_if<event::Collective>(&event);
    const bool supplies = collective != nullptr && supplies_messages(*collective);
    co_await play(event);
    rank_.end_waits();
    if (supplies) {
        co_await supply_messages(*collective);
    }
}

Task Player::perform(const event::Outside& outside) {
    std::vector<std::pair<ThreadMark, Duration>> handoffs;
    handoffs.reserve(outside.handoffs.size());
    for (const event::Handoff& handoff : outside.handoffs) {
        handoffs.emplace_back(ThreadMark{handoff.from, handoff.events},
                              rank_.price_of(handoff.since).length);
    }
    if (bursts_) {
        bursts_->read(outside.own, rank_.job().changed_burst);
    }
    return rank_.threads()->stay_outside(rank_.length_of(outside.own), std::move(handoffs));
}

} // namespace vtime::replaying
