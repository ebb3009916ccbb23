// Follows one replayed rank, and tells the job's doubts where it could have gone another way.
#pragma once

#include "replay/doubts/choices.hpp"
#include "replay/doubts/clocks.hpp"
#include "replay/doubts/poll_work.hpp"
#include "support/lazy.hpp"

#include <set>

namespace vtime::replaying {

// A test or a probe that succeeded, and the polls before it.
struct PollLoop {
    std::string_view call;
    std::span<const event::Polls> failed{};
    PollSite site{};
    bool was_polled = false;
    bool is_in_mpi = false; // the polls are MPI_Waitany's own
};

// Whether the last of these polls had work between them, in that reading.
bool ends_in_work(std::span<const PricedPolls> polls, Reading reading);

class RankDoubts {
public:
    // All three must outlive this.
    RankDoubts(Doubts& doubts, const TraceInfo& trace, const RankReader& reader, Rank rank,
               Reading reading)
        : doubts_{doubts}, trace_{trace}, reader_{reader}, rank_{rank}, reading_{reading} {}

    [[nodiscard]] Doubts::At at(Cause cause, std::string_view call) const {
        return {doubts_, cause, rank_, call, reader_};
    }

    // Before each of the application's own events.
    void begin(const Event& event, Instant now);
    [[nodiscard]] bool reads_clock_often() const {
        return clock_loops_ && clock_loops_->is_read_often();
    }

    // These give what the reading makes of a burst, and of polls that led to nothing.
    BurstPrices::Price adjust(const event::Burst& burst, BurstPrices::Price price, Instant now);
    PricedPolls adjust(const event::Polls& polls, PricedPolls priced, Instant now);
    void note_failed_poll(Instant now) { polled_until_ = now; }

    // The loop has succeeded. Returns how much later the reading has it do so.
    Duration end_loop(const PollLoop& loop, std::span<const PricedPolls> polls,
                      Duration possible_work_left, Instant now);

    // A loop has taken so much longer than its recorded turns, which later work may have filled.
    void note_overrun(Cause cause, std::string_view call, Duration overrun);

    // What the present event has waited for had been polled in vain, and is there since then.
    void note_polled(std::string_view call, Instant available) const;

    // The present event has taken a message, or some requests.
    void note_match(std::string_view call, Choices::Choice match);
    void note_requests(const event::Wait& wait, Rank source, Instant first, Instant last,
                       Instant now);
    void note_send(Rank destination, Instant now);
    void note_receipt(Rank source, Instant now);

private:
    void note_looks(const Event& event);
    void follow_turn(const Event& event, Instant now);
    Duration length_of_spin(const ClockSpins::Spin& spin);
    Duration take_slack(Duration length);

    Doubts& doubts_;
    const TraceInfo& trace_;
    const RankReader& reader_;
    Rank rank_;
    Reading reading_;

    std::uint64_t events_ = 0;
    Instant event_start_;
    Instant polled_until_;
    Instant polled_before_event_;
    Duration last_burst_{};
    Duration slack_{}; // waiting that later work may have filled

    // The calls after a poll that would fail, which may be the rest of its loop's turn.
    struct RestOfTurn {
        int events_left = 0;
        std::string_view call;
        Instant counted_until;
        bool has_sent = false;
    };
    RestOfTurn rest_of_turn_;

    struct Streams {
        Choices wildcards;
        Choices requests;
    };
    Lazy<Streams> streams_;
    Lazy<std::set<PollSite>> spin_sites_;
    ClockSpins clock_spins_;
    Lazy<ClockLoops> clock_loops_; // from the first read on

    int windows_ = 0;
    int looks_ = 0; // at memory, in a row
};

std::string_view call_name_of(const event::Wait& wait);

} // namespace vtime::replaying
