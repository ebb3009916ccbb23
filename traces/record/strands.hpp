// Sorts what Open MPI's state machines do into strands, from their messages alone.
//
// A nonblocking collective has a tag of its own, and goes on to its next round once it has freed
// the requests of the last. So a strand is the posts and frees under one tag, and it is over when
// a call returns with none of them left. One that no call has started follows from the strand that
// has just gone on.
#pragma once

#include "traces/record/recorder.hpp"

#include <map>
#include <set>

namespace vtime {

class StrandRecorder {
public:
    // An intercommunicator's collectives also use its local communicator.
    struct Contexts {
        ContextId own{};
        ContextId local = own;
    };

    struct Strand {
        StrandId id{};
        Contexts contexts;
        bool is_link = false; // in the making of a communicator, and so not the application's
        format::RankWriter::Block spawned_in{};
        std::optional<Tag> tag{}; // set by add_request()
        // Until it has a tag: one that ends without a message must not take another's.
        std::function<bool()> has_ended{};
        format::StrandSteps steps{};
        std::uint32_t posted = 0;
        std::uint32_t freed = 0;
    };

    // Both must outlive this.
    StrandRecorder(Recorder& recorder, format::RankWriter& writer)
        : recorder_{recorder}, writer_{writer} {}

    // The reference lasts until end_call() finds the strand over.
    Strand& spawn(Contexts contexts, bool is_started_by_call, bool is_link);
    Strand* find(ContextId context, Tag tag);

    // The strand has posted a request. Returns its slot.
    Slot add_request(Strand& strand, Tag tag);
    void add_free(Strand& strand, Slot slot);

    void add(Strand& strand, const auto& event) {
        strand.steps.add(++steps_, event);
        last_ = &strand;
    }
    // As a step of the strand that it follows from, if there is one, or else as the rank's event.
    void add_consequence(const auto& event) {
        if (Strand* const cause = likely_cause()) {
            add(*cause, event);
        } else {
            recorder_.add(event);
        }
    }

    // The one that has taken the last step in this call.
    [[nodiscard]] Strand* last() const { return last_; }
    [[nodiscard]] std::uint64_t steps() const { return steps_; }

    // At the end of a call in which strands may have gone on.
    void end_call() {
        if (last_ != nullptr) {
            close_those_over();
        }
    }
    // It is over, even if it has had no message.
    void close(StrandId id);
    void close_all();

    // Appends the links that have ended since this was last asked.
    void take_unclaimed(std::vector<StrandId>& strands);

private:
    Strand* likely_cause();
    void close_those_over();
    void close_those_dry();
    void write(Strand& strand);

    Recorder& recorder_;
    format::RankWriter& writer_;
    std::map<StrandId, Strand> open_;
    // There may be thousands, so these find among them.
    std::set<std::tuple<Tag, ContextId, StrandId>> by_tag_; // under each of its contexts
    std::set<StrandId> silent_;                             // with no tag yet
    std::set<StrandId> dry_;                                // that have freed all that they posted
    std::vector<StrandId> unclaimed_;
    Strand* last_ = nullptr;
    std::uint64_t steps_ = 0;
    std::uint64_t spawned_ = 0;
};

} // namespace vtime
