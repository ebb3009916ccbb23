#include "tests/unit/scripted_job.hpp"

#include <gtest/gtest.h>

namespace vtime::test {
namespace {

using Handle = ScriptedJob::Handle;
using Way = AccessKind;
using Unlock = post::Flush::Unlock;

constexpr Rank target{0};

// Gives the action a request and a sequence number, and waits for it.
template <class Action> Handle perform(ScriptedJob& job, Rank rank, Duration at, Action action) {
    action.request = job.next_request(rank);
    if constexpr (requires { action.sequence; }) {
        action.sequence = index_of(action.request);
    }
    job.add(rank, at, action);
    job.wait({rank, action.request});
    return {rank, action.request};
}

void transfer(ScriptedJob& job, Rank rank, Way way) {
    job.add(rank, 0ms,
            post::Access{.target = target,
                         .kind = way,
                         .written = way == Way::write ? megabyte : 0,
                         .read = way == Way::read ? megabyte : 0,
                         .sequence = index_of(job.next_request(rank))});
}

// Rank 1 is granted the lock at 2L, and its read takes 2L + 10 ms. The lock is free when that has
// arrived, so rank 2 hears L later. Its write and its unlock take 10 ms + 2L.
TEST(OneSided, ALockIsHeldUntilItsTransfersAreDone) {
    for (unsigned host = 0; host < 20; ++host) {
        ScriptedJob job{3};
        perform(job, Rank{1}, 0ms, post::Lock{.exclusive = true});
        transfer(job, Rank{1}, Way::read);
        const Handle first = perform(job, Rank{1}, 0ms, post::Flush{.unlock = Unlock::with_answer});
        const Handle granted = perform(job, Rank{2}, 0ms, post::Lock{.exclusive = true});
        transfer(job, Rank{2}, Way::write);
        const Handle second = perform(job, Rank{2}, 0ms, post::Flush{.unlock = Unlock::on_request});
        job.run(host);
        EXPECT_EQ(job.completed_at(first), 10'400us);
        EXPECT_EQ(job.completed_at(granted), 10'500us);
        EXPECT_EQ(job.completed_at(second), 20'700us);
        EXPECT_EQ(job.broken_promises, 0);
    }
}

// The write arrives at 10.1 ms, and a barrier of three takes two rounds.
TEST(OneSided, ABarrierReleasesAllAtOneInstant) {
    for (unsigned host = 0; host < 20; ++host) {
        ScriptedJob job{3};
        transfer(job, Rank{2}, Way::write);
        perform(job, Rank{2}, 0ms, post::Drain{.target = any_source});
        std::vector<Handle> barriers;
        for (std::uint32_t place = 0; place < 3; ++place) {
            barriers.push_back(perform(job, Rank{place}, place * 1ms,
                                       post::Barrier{.place = place, .members = 3}));
        }
        job.run(host);
        for (const Handle barrier : barriers) {
            EXPECT_EQ(job.completed_at(barrier), 10'300us);
        }
    }
}

} // namespace
} // namespace vtime::test
