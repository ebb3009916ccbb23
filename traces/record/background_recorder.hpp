// Sorts what Open MPI's state machines do into background operations, from their messages alone.
//
// A nonblocking collective has a tag of its own, and goes on to its next round once it has freed
// the requests of the last. So a background operation is the posts and frees under one tag, and it
// is over when a call returns with none of them left. One that no call has started follows from the
// background operation that has just gone on.
#pragma once

#include "traces/record/recorder.hpp"

#include <map>
#include <set>

namespace vtime {

class BackgroundRecorder {
public:
    // An intercommunicator's collectives also use its local communicator.
    struct Contexts {
        ContextId own{};
        ContextId local = own;
    };

    struct BackgroundOp {
        BackgroundId id{};
        Contexts contexts;
        bool is_link = false; // in the making of a communicator, and so not the application's
        format::RankWriter::Block spawned_in{};
        std::optional<Tag> tag{}; // set by add_request()
        // Until it has a tag: one that ends without a message must not take another's.
        std::function<bool()> has_ended{};
        format::BackgroundSteps steps{};
        std::uint32_t posted = 0;
        std::uint32_t freed = 0;
    };

    // Both must outlive this.
    BackgroundRecorder(Recorder& recorder, format::RankWriter& writer)
        : recorder_{recorder}, writer_{writer} {}

    void switch_to(ThreadNumber thread);

    // The reference lasts until end_call() finds the background operation over.
    BackgroundOp& spawn(Contexts contexts, bool is_started_by_call, bool is_link);
    // Where threads make several communicators at once, the last link to go on may be of another
    // chain. So the thread that waits for this one starts it, after all links that have ended.
    BackgroundOp& spawn_link_for(ThreadNumber thread, Recorder& its_recorder, Contexts contexts);
    BackgroundOp* find(ContextId context, Tag tag);

    // The background operation has posted a request. Returns its slot.
    Slot add_request(BackgroundOp& background_op, Tag tag);
    void add_free(BackgroundOp& background_op, Slot slot);

    void add(BackgroundOp& background_op, const auto& event) {
        background_op.steps.add(++steps_, event);
        last_ = &background_op;
    }
    // As a step of the operation that it follows from, if any, or else as the rank's event.
    void add_consequence(const auto& event) {
        if (BackgroundOp* const cause = likely_cause()) {
            add(*cause, event);
        } else {
            recorder_.add(event);
        }
    }

    // The one that has taken the last step in this call.
    [[nodiscard]] BackgroundOp* last() const { return last_; }
    [[nodiscard]] std::uint64_t steps() const { return steps_; }

    // At the end of a call in which background operations may have gone on.
    void end_call() {
        if (last_ != nullptr) {
            close_those_over();
        }
    }
    // It is over, even if it has had no message.
    void close(BackgroundId id);
    void close_all();

    // Appends the links that have ended since this thread last asked. Open MPI makes one
    // communicator at a time, so it may have waited for other threads' too.
    void take_unclaimed(std::vector<BackgroundId>& background_ops) {
        take_unclaimed_of(thread_, background_ops);
    }

private:
    BackgroundOp& open(BackgroundOp background_op);
    void take_unclaimed_of(ThreadNumber thread, std::vector<BackgroundId>& background_ops);
    BackgroundOp* likely_cause();
    void close_those_over();
    void close_those_dry();
    void write(BackgroundOp& background_op);

    Recorder& recorder_;
    format::RankWriter& writer_;
    std::map<BackgroundId, BackgroundOp> open_;
    // There may be thousands, so these find among them.
    std::set<std::tuple<Tag, ContextId, BackgroundId>> by_tag_; // under each of its contexts
    std::set<BackgroundId> untagged_;                           // with no tag yet
    std::set<BackgroundId> drained_; // that have freed all that they posted
    std::vector<BackgroundId> ended_links_;
    std::map<ThreadNumber, std::size_t> claimed_{{ThreadNumber{}, 0}}; // of those, by each thread
    ThreadNumber thread_{};
    BackgroundOp* last_ = nullptr;
    std::uint64_t steps_ = 0;
    std::uint64_t spawned_ = 0;
};

} // namespace vtime
