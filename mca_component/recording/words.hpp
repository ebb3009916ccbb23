// The values of accesses to single numbers in a window. From them a replay can tell a loop that
// waits for a lock or a flag.
#pragma once

#include "mca_component/osc/accesses.hpp"
#include "traces/format/rank_writer.hpp"

#include <deque>

namespace vtime {

// Nothing, unless it is an access to one number. Before the call, which may overwrite its buffers.
std::optional<event::WordAccess> word_access_of(const AccessArguments& access);

// A fetched value is in its buffer only once the access is complete, and so it goes into a note.
class RecordedWords {
public:
    // `writer` must outlive this.
    explicit RecordedWords(format::RankWriter& writer) : writer_{writer} {}

    // Before an access that will fetch into `result`.
    void note_reuse_of(const Buffer& result);
    // Just after the event of each WordAccess.
    void add(const event::OneSided& access, const Buffer& result);

    // After any other call on a window, and after a wait for a request.
    void note_completed_by(const event::OneSided& call);
    void note_completed(Slot slot);

    [[nodiscard]] bool has_fetched() const { return has_fetched_; }

private:
    struct Fetch {
        std::uint64_t number;
        format::RankWriter::Block block;
        Buffer result;
        ContextId window;
        Rank target;
        std::optional<Slot> slot;
    };

    template <class Predicate> void note_values_if(Predicate is_complete);

    format::RankWriter& writer_;
    std::uint64_t accesses_ = 0;
    std::deque<Fetch> pending_;
    bool has_fetched_ = false;
};

} // namespace vtime
