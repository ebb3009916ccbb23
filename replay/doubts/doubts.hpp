// Where a replay departs from its recording in a way that could have changed the program's course.
//
// A trace shows one course. A poll that failed then may succeed now, or a wildcard could match
// another message, and the trace does not say what the program would do about it. Each such place
// is a doubt, and they widen the predicted range in one of two ways. Where the rank could only have
// computed less or more, the trace is replayed again in the shortest and the longest reading. Where
// its messages would differ too, no replay can follow, and the doubt gives a bound instead.
#pragma once

#include "rank_model/accounts/predicted_range.hpp"
#include "traces/trace.hpp"

#include <map>

namespace vtime::replaying {

enum class Reading : std::uint8_t { likeliest, shortest, longest };

enum class Cause : std::uint8_t {
    work_between_polls,
    test_would_fail,
    poll_would_succeed,
    wildcard,
    choice_of_request,
    cancel,
    clock_loop,
    clock_spin,
    shared_value,
    unseen_flag,
};

enum class Sides : std::uint8_t { low, high, both };

// The time that some intervals cover.
class Cover {
public:
    void add(Instant from, Instant to);
    [[nodiscard]] Duration length() const { return length_; }

private:
    std::map<Instant, Instant> recent_; // disjoint
    Duration length_{};
};

// Those of one replay.
class Doubts {
public:
    // One place in the trace.
    class At {
    public:
        At(Doubts& doubts, Cause cause, Rank rank, std::string_view call, const RankReader& reader)
            : doubts_{doubts}, cause_{cause}, rank_{rank}, call_{call}, reader_{reader} {}

        // The other readings differ here, by about so much.
        void needs_readings(Duration difference) const;
        // The run could be shorter by this part of it.
        void may_skip(Instant from, Instant to) const;
        // The rank could take so much less, or more.
        void may_save(Duration time) const;
        void may_add(Duration time) const;
        void is_unbounded(Sides sides) const;

    private:
        void note(Duration weight) const;

        Doubts& doubts_;
        Cause cause_;
        Rank rank_;
        std::string_view call_;
        const RankReader& reader_;
    };

    [[nodiscard]] bool need_readings() const { return need_readings_; }
    // From the bounds alone.
    [[nodiscard]] PredictedRange around(Instant predicted) const;
    // The heaviest first.
    [[nodiscard]] std::vector<Doubt> list() const;

private:
    struct Tally {
        Doubt doubt;
        Duration heaviest{};
        double weight = 0;
    };

    std::map<Cause, Tally> tallies_;
    bool need_readings_ = false;
    bool has_low_ = true;
    bool has_high_ = true;
    Cover skipped_;
    std::map<Rank, Duration> saved_;
    std::map<Rank, Duration> added_;
};

// As a caveat.
std::string describe(const Doubt& doubt);

} // namespace vtime::replaying
