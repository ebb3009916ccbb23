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
    const TraceInfo& trace;
    const ReplayPlan& plan;
    Engine& engine;
    BurstPrices prices{trace, plan};
    Groups groups{engine.fabric(), trace.ranks, plan.platform.mpi};

    std::uint64_t events = 0;
    std::uint64_t kept_choices = 0; // of wildcards, MPI_Waitany and the like
    bool splits_by_node = false;
    Doubts doubts{};
    std::map<WordName, SharedWord> words{};
};

} // namespace vtime::replaying
