// Turns one rank's calls into events.
//
// Failed polls are too many to write one by one, so a *run* of them is held back, and summed up in
// stretches that keep every gap's time and tell its kind. If a poll of the same thing then
// succeeds, the run goes with that event. Whether it was waiting or work is for the reader to
// judge.
#pragma once

#include "traces/format/rank_writer.hpp"
#include "traces/record/tally.hpp"

#include <deque>
#include <unordered_map>

namespace vtime {

// Tells apart what a rank polls for.
enum class PollKey : std::uint64_t {};

class CallSiteSource {
public:
    virtual ~CallSiteSource() = default;
    virtual SiteId site_of_open_call() = 0;
};

class Recorder {
public:
    // `writer` must outlive the recorder. `counters` counts nothing without compute=counters.
    Recorder(format::RankWriter& writer, const CounterModel& counters, bool is_noisy,
             double cpu_speedup = 1)
        : writer_{&writer}, counters_{counters}, counted_events_{counters.events().size()},
          is_noisy_{is_noisy}, cpu_speedup_{cpu_speedup} {}

    void add_bursts(const BurstTally& bursts);

    void add(const auto& event) {
        expect_event();
        write(event);
    }
    // Writes all that precedes the open call's next event.
    void expect_event() {
        catch_up();
        write_call(take_call());
    }

    // One of the application's calls begins. Its site is asked for only if the trace needs that.
    void begin_call(CallSiteSource& source) { open_call_ = &source; }

    // Each thread that calls MPI has a recorder, and they share the writer.
    [[nodiscard]] Recorder for_thread(ThreadNumber thread) const;
    // At the start of a call. The thread has then waited for the library, for `delay`.
    void add_outside(const BurstTally& own, std::span<const event::Handoff> handoffs,
                     Duration delay);
    // Writes what it has held back, but for a run of polls. Returns the number of its events, if
    // they reach up to the present.
    std::optional<std::uint64_t> write_held();
    std::uint64_t write_all_held() {
        catch_up();
        return events_;
    }
    // That number, if nothing is held.
    [[nodiscard]] std::optional<std::uint64_t> events_so_far() const;

    // A poll has an effect if the background or a rendezvous went on from it. Its instant is kept.
    // Returns whether it is the first with this key in the run.
    bool add_failed_poll(PollKey key, bool has_effect);
    // A test that costs nothing, since it has nothing to test, and yet had an effect.
    void add_idle_poll();
    // A poll has succeeded. The result lasts until its event, which must be the next, is added.
    std::span<const event::Polls> end_loop(PollKey key);

    // The last failed poll was, among others, of this request or message.
    void note_polled(PollKey thing);
    // Once it is found: whether it was polled in vain, other than in the `loop` that has just
    // ended.
    bool take_polled(PollKey thing, std::span<const event::Polls> loop) {
        return !polled_.empty() && take_polled_before(thing, loop.empty() ? runs_ + 1 : runs_ - 1);
    }

    // A test has succeeded. It is held back, to see whether the program only computes, and then
    // waits for the same `variable` all the same.
    void add_successful_test(const event::Wait& test, const void* variable);
    // Of the last event, if that is such a test.
    [[nodiscard]] const void* tested_variable() const {
        return held_test_ ? held_test_->variable : nullptr;
    }
    // The program has tested that variable again, for nothing. On a slower network it would not
    // have been for nothing, and could have moved a rendezvous on.
    void test_tested();
    // The wait has come. Appends what it is for.
    void wait_for_tested(std::vector<Slot>& slots, std::vector<BackgroundId>& background_ops);

    // Refers to `bursts`.
    [[nodiscard]] event::Burst burst_of(const BurstTally& bursts) const;

private:
    // The run up to one of its polls.
    struct Mark {
        std::uint64_t polls = 0;
        BurstTally bursts;
        bool is_idle = false;
        event::GapsByKind gaps{};
    };
    struct Failures {
        Mark first;
        Mark last;
    };

    struct HeldTest {
        const void* variable;
        std::optional<SiteId> call;
        event::Wait test;
        std::vector<Slot> slots;
        std::vector<BackgroundId> background_ops;
        // Up to every `stride`-th of the tests since then.
        std::vector<BurstTally> gaps{};
        std::uint64_t further_tests = 0;
        std::uint64_t stride = 1;
    };

    void take_over_writer() {
        if (writer_->thread() != thread_) {
            writer_->switch_to(thread_);
        }
    }
    void write(const auto& event) {
        take_over_writer();
        ++events_;
        writer_->add(event);
    }
    std::optional<SiteId> take_call() {
        CallSiteSource* const source = std::exchange(open_call_, nullptr);
        return source != nullptr ? std::optional{source->site_of_open_call()} : std::nullopt;
    }
    void write_call(std::optional<SiteId> site) {
        if (site) {
            take_over_writer();
            writer_->add(event::Call{*site});
        }
    }
    void write_held_test(event::Wait::Kind kind);
    void catch_up() {
        if (held_test_) {
            write_held_test(event::Wait::Kind::test);
        }
        if (is_polling_) {
            write_run();
        }
        if (delay_after_gap_) {
            delay_after_gap_.reset();
            write(event::Outside{burst_of(gap_)});
            gap_.clear();
        } else if (!gap_.is_empty()) {
            write(burst_of(gap_));
            gap_.clear();
        }
    }
    void reach_next_poll();
    [[nodiscard]] std::optional<event::GapKind> kind_of(const BurstTally& gap) const;
    bool take_polled_before(PollKey thing, std::uint64_t run);
    void cut(const Mark& mark);
    void close_run();
    void write_run();

    format::RankWriter* writer_;
    ThreadNumber thread_{};
    std::uint64_t events_ = 0;
    CallSiteSource* open_call_ = nullptr; // until its first event
    std::optional<SiteId> first_poll_;    // of the run
    CounterModel counters_;
    std::size_t counted_events_;
    bool is_noisy_;
    double cpu_speedup_;
    BurstTally gap_;                          // since the last event or poll
    std::optional<Duration> delay_after_gap_; // if that was outside the library

    std::optional<HeldTest> held_test_;

    bool is_polling_ = false;
    Mark last_; // the newest poll
    Mark next_;
    std::vector<Mark> cuts_; // a replay spaces the polls between two of these evenly
    std::unordered_map<PollKey, Failures> failures_;
    bool was_gap_long_ = false;

    std::uint64_t runs_ = 0;                            // that have ended
    std::unordered_map<PollKey, std::uint64_t> polled_; // the first run in which each was

    std::vector<event::Polls> stretches_;
    std::deque<BurstTally> stretch_bursts_;
};

} // namespace vtime
