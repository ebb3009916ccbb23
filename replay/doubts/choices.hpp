// What a rank's wildcards, or its waits for any request, would have chosen.
//
// Live, each takes what came first. A replay keeps the recorded order, so a rank may sit idle for
// one message while a later one in that order is there already: that one has been *overtaken*.
// Taking them as they come could save that idle time at most. A reply could come sooner or later by
// the handling of other messages, and a pool of workers end later by one task (Graham's bound).
#pragma once

#include "replay/doubts/doubts.hpp"

#include <deque>

namespace vtime::replaying {

class Choices {
public:
    struct Choice {
        std::optional<Pattern> accepts; // absent if it had no alternative
        Envelope message;
        Instant available;
        Instant wait_start;
        Instant wait_end;
        std::uint64_t call = 0; // what one call takes has no order
        bool holds_up_sender = false;
        bool was_alternative = true; // of earlier choices
        bool is_probe = false;
        bool is_answered = false; // the rank has sent something since
    };
    // For requests, which have no envelope to tell them apart.
    static constexpr Pattern any_request{{}, any_source, any_tag};

    void take(const Choice& choice, const Doubts::At& doubt);
    // A message from there is received. If the last choice was a probe's of it, that ends only now.
    void extend_last(Rank source, Instant now);
    void note_send(Rank destination, Instant now);
    // Nothing that is taken later was an alternative to those so far.
    void forget_alternatives();
    // At a collective, or at the end.
    void end_phase(const Doubts::At& doubt);

private:
    bool note_overtaking(const Choice& overtaken, const Doubts::At& doubt);

    std::deque<Choice> recent_;
    std::optional<Choice> older_; // all before those, as one

    std::optional<Choice> last_;
    bool has_sent_ = false; // since then
    std::map<Rank, Instant> replied_at_;
    Duration longest_task_{};
    bool was_reordered_ = false;
};

} // namespace vtime::replaying
