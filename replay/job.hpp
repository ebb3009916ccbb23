// What all ranks of one replayed job share.
#pragma once

#include "replay/atomics/shared_word.hpp"
#include "replay/doubts/rank_doubts.hpp"
#include "replay/groups.hpp"
#include "replay/prices.hpp"
#include "replay/run.hpp"
#include "timewarp/engine.hpp"

#include <map>

namespace vtime::replaying {

struct Job : RunOptions {
    Job(const RunOptions& options, const TraceInfo& info, const ReplayPlan& replay_plan,
        Engine& shared_engine, Rank first = {})
        : RunOptions{options}, trace{info}, plan{replay_plan}, engine{shared_engine},
          world{first, 1, static_cast<std::uint32_t>(info.ranks)} {}

    const TraceInfo& trace;
    const ReplayPlan& plan;
    Engine& engine;
    MemberRun world; // among the ranks of all jobs on the engine
    bool shows_calls = observer != nullptr && observer->follows_calls();
    bool shows_reads = observer != nullptr && observer->follows_reads();
    BurstPrices prices{trace, plan};
    Groups groups{engine.fabric(), engine.ranks(), plan.platform.mpi};

    Event changed_burst{}; // a burst is played as soon as it is read, so the ranks share this
    std::vector<CollectiveStep> expanded_steps{}; // and this, since steps are packed at once
    std::uint64_t events = 0;
    std::uint64_t kept_choices = 0; // of wildcards, MPI_Waitany and the like
    bool splits_by_node = false;
    Doubts doubts{};
    std::map<WordName, SharedWord> words{};
};

} // namespace vtime::replaying
