// The timed waits that glibc 2.28 lacks. A plugin that is built against it may still run on a newer
// one, where the application can call them. Where they do not exist, nothing is redirected to them.
#pragma once

#include <pthread.h>
#include <semaphore.h>

#pragma GCC visibility push(default)
extern "C" {
#if !__GLIBC_PREREQ(2, 30)
[[gnu::weak]] int pthread_cond_clockwait(pthread_cond_t*, pthread_mutex_t*, clockid_t,
                                         const timespec*);
[[gnu::weak]] int pthread_mutex_clocklock(pthread_mutex_t*, clockid_t, const timespec*);
[[gnu::weak]] int pthread_rwlock_clockrdlock(pthread_rwlock_t*, clockid_t, const timespec*);
[[gnu::weak]] int pthread_rwlock_clockwrlock(pthread_rwlock_t*, clockid_t, const timespec*);
[[gnu::weak]] int sem_clockwait(sem_t*, clockid_t, const timespec*);
#endif
#if !__GLIBC_PREREQ(2, 31)
[[gnu::weak]] int pthread_clockjoin_np(pthread_t, void**, clockid_t, const timespec*);
#endif
}
#pragma GCC visibility pop
