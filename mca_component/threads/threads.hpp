// Follows the application's threads, so that each is priced as if it had a core.
//
// The entry points of pthreads and of the OpenMP runtime are redirected, as the clocks are. Each
// stops the calling thread's clock (coordination/clock/threads/thread_clock.hpp) while the real
// function runs, and passes stamps between the threads that it joins.
#pragma once

#include "coordination/clock/rank_clock.hpp"
#include "mca_component/clocks/newer_libc.hpp"

#include <semaphore.h>

namespace vtime {

// Does nothing unless compute=time, or several threads may call MPI at once. If the wall clocks are
// redirected, that comes first, and they call the four functions below.
void follow_threads(RankClock& clock, const RankSettings& settings, bool has_virtual_deadlines,
                    bool is_multiple);

// As libc's.
int followed_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex, const timespec* end);
int followed_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                            const timespec* end);
int followed_sem_timedwait(sem_t* semaphore, const timespec* end);
int followed_sem_clockwait(sem_t* semaphore, clockid_t clock, const timespec* end);

} // namespace vtime
