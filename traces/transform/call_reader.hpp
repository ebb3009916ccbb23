// Reads a rank's events, and knows for each the call that it belongs to. A burst between two calls
// belongs to the one after it.
#pragma once

#include "traces/trace.hpp"

#include <deque>
#include <set>

namespace vtime::changing {

struct CallName {
    const Site* site = nullptr;
    std::string_view world_collective; // "barrier", if it is a blocking one of all ranks

    // A collective's own name stands only for those of all ranks, so that all count alike.
    [[nodiscard]] bool is(std::string_view name) const;
};

class CallReader {
public:
    // `trace` must outlive this.
    CallReader(const Trace& trace, Rank rank) : info_{trace.info()}, reader_{trace.read(rank)} {}

    // As RankReader's.
    const Event* next();
    [[nodiscard]] RankReader& source() const { return *reader_; }

    [[nodiscard]] const CallName& call() const { return call_; }
    // Whether the last event is the first that belongs to it, burst or not.
    [[nodiscard]] bool is_new() const { return is_new_; }
    // As RankReader::call().
    [[nodiscard]] std::optional<SiteId> mark() const { return mark_; }

private:
    struct HeldBurst {
        Event event;
        std::vector<long long> counts;
    };

    bool look_ahead();

    const TraceInfo& info_;
    std::unique_ptr<RankReader> reader_;
    std::deque<HeldBurst> bursts_;
    bool has_given_burst_ = false;
    std::optional<const Event*> ahead_;
    std::size_t open_collectives_ = 0;
    std::set<ContextId> whole_contexts_{world_context};
    CallName call_;
    bool is_new_ = false;
    std::optional<SiteId> mark_;
};

// A blocking one of all ranks, and not one inside another call, such as MPI_Comm_split.
bool is_own_collective_of_all(const event::Collective& collective, const Site* site,
                              const std::set<ContextId>& whole_contexts);
void note_if_whole(const event::Communicator& made, std::size_t ranks,
                   std::set<ContextId>& whole_contexts);

// "MPI_Barrier" for Operation::barrier.
std::string mpi_name_of(std::string_view operation);

} // namespace vtime::changing
