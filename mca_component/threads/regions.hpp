// What OpenMP's constructs do to the calling thread's clock, whichever runtime has them.
#pragma once

#include "mca_component/threads/team.hpp"

#include <memory>

namespace vtime {

// The runtime's own omp_ functions.
struct OpenMpQueries {
    int (*level)() = nullptr;
    int (*thread_number)() = nullptr;
    int (*threads)() = nullptr;
    int (*most_threads)() = nullptr;
    void (*schedule)(unsigned* kind, int* chunk) = nullptr;
};
inline OpenMpQueries openmp;

// All arguments and results of the runtimes' entry points are integers or pointers. So one type of
// function stands for them all, and passes on more words than most of them read.
using Word = std::uintptr_t;
using EntryPoint = Word(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);

struct RuntimeCall {
    EntryPoint* function;
    std::array<Word, 11> arguments;

    Word operator()() const { return std::apply(function, arguments); }
};

// A parallel region: `call` forks, and each thread then passes its part to run_in().
class ParallelRegion {
public:
    // `threads` is the number asked for, or zero. If not, the region is to run as it is.
    static bool is_followed(int threads);
    Word fork(const RuntimeCall& call);
    void run_in(const RuntimeCall& body) const;

private:
    std::shared_ptr<Team> team_;
};

// These make the call, and return its result.
Word pass_barrier(const RuntimeCall& call);
// A wait whose end a barrier accounts for, or nothing does.
Word wait_uncounted(const RuntimeCall& call);
Word take_lock(const RuntimeCall& call, const void* lock);
Word release_lock(const RuntimeCall& call, const void* lock);
Word enter_ordered(const RuntimeCall& call);
Word leave_ordered(const RuntimeCall& call);
// `found` has the bits of the result that say whether the thread got a chunk. A loop is pooled if
// its chunks go to whichever thread is free.
Word take_chunk(const RuntimeCall& call, Word found);
Word wait_for_tasks(const RuntimeCall& call);

// A function that does what `task` does, as pooled work. It is `task` outside a team.
Word pooled_task(Word task);
void note_dependence();
void note_pooled_hold(const void* lock, Duration length);

// For a runtime that tells the schedule only when the loop begins.
bool& is_loop_pooled();

} // namespace vtime
