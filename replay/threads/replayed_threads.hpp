// The threads of a replayed rank. Each is a coroutine, and they take turns as in a live run.
#pragma once

#include "rank_model/thread_turns.hpp"
#include "replay/threads/thread_streams.hpp"

#include <functional>

namespace vtime::replaying {

class ReplayedRank;

class ReplayedThreads {
public:
    // What the player does for each thread.
    struct Play {
        std::function<Task()> live;                  // plays the selected thread's events
        std::function<void(ThreadNumber)> switch_to; // before that one goes on
    };

    // `rank` and `streams` must outlive this.
    ReplayedThreads(ReplayedRank& rank, ThreadStreams& streams, Play play);

    // From the start, or from a release, until the rank blocks or ends.
    void go_on();
    [[nodiscard]] bool has_ended() const { return has_ended_; }
    [[nodiscard]] bool stops_short() const { return has_ended_ && !streams_.is_whole(); }

    // The rest is for the thread that runs.

    [[nodiscard]] ThreadStream& stream() const { return *running_->stream; }
    [[nodiscard]] bool is_first() const { return running_->number == ThreadNumber{}; }
    // In place of a block's post. Returns false if that must be posted all the same.
    bool wait(const post::Block& block);
    // Its own clock. Polls move that, and the rank's follows when the thread has the library again.
    Timeline& own_timeline();
    void leave_library();
    // Takes a turn at its own time, if it is outside. So much of the way there was computing.
    Task rejoin(Duration work = longest_run);

    // Before an event that has been read, and after it.
    Task meet_needs();
    void pass_marks();
    // As an event::Outside says, with the lengths that the replay gives their bursts.
    Task stay_outside(Duration own, std::vector<std::pair<ThreadMark, Duration>> handoffs);
    // From now on the rank's end does not wait for this thread.
    void end_events();
    [[nodiscard]] bool has_passed(ThreadMark mark) const { return marks_.at(mark).at != never; }

private:
    struct Thread {
        ThreadNumber number;
        ThreadStream* stream;
        Timeline own;
        bool is_outside = true;
        std::uint64_t marks_passed = 0;
        std::coroutine_handle<> suspended{};
        Task life{};
    };
    struct Mark {
        Instant at = never;
        std::vector<Thread*> waiters;
    };

    void run(Thread& thread);
    void settle_after_run();
    void note_arrivals();
    Task reach(ThreadMark mark);
    Task suspend();

    ReplayedRank& rank_;
    ThreadStreams& streams_;
    Play play_;
    ThreadTurns turns_;
    std::map<ThreadMark, Mark> marks_;
    std::map<ThreadNumber, Thread> threads_;
    std::deque<Thread*> unstarted_or_freed_; // by a mark. They need no turn to go on
    Thread* running_ = nullptr;              // null while the rank waits for all of them
    bool has_given_up_ = false;
    bool is_started_ = false;
    bool has_ended_ = false;
    std::size_t unfinished_;
    std::uint32_t arrivals_ = 0;
};

} // namespace vtime::replaying
