// The instants at which a rank polls: first as it did when it was recorded, and then at the same
// mean pace, without its work, for as long as it takes.
#pragma once

#include "rank_model/timeline.hpp"
#include "replay/doubts/poll_work.hpp"

namespace vtime::replaying {

class PollSchedule {
public:
    // The clock is at the first poll. `timeline` must outlive this.
    PollSchedule(std::span<const PricedPolls> recorded, Duration poll_overhead, Timeline& timeline);

    [[nodiscard]] bool is_past_recorded() const { return next_ == phases_.size() - 1; }
    // Whether the poll that is due is one of what the loop waits for.
    [[nodiscard]] bool can_end_loop() const;
    // Of the recorded polls, if nothing else takes time.
    [[nodiscard]] Instant end() const;

    // The poll that is due fails, and so do all before `instant`. Returns the work between them.
    Duration skip_to(Instant instant);
    // The same, but it stops after the last recorded one.
    void skip_recorded_to(Instant instant);

    // Of the recorded polls that it has not come to.
    [[nodiscard]] Duration possible_work_left() const;
    // The loop has ended. Does the work of those.
    void finish_work();

private:
    struct Phase : PricedPolls {
        Duration length; // with the polls' own cost
    };

    Duration skip_in_phase(Instant instant);
    // Of `whole`, the share of this phase's polls that are yet to come.
    [[nodiscard]] Duration left_of(std::size_t phase, Duration whole) const;

    std::vector<Phase> phases_; // the last has no end
    Timeline& timeline_;
    std::size_t next_ = 0;
    std::uint64_t done_ = 0; // polls of that phase
};

// With the polls' own cost.
Duration length_of(const PricedPolls& polls);

} // namespace vtime::replaying
