#pragma once

#include "launch/diagnostics.hpp"

#include <sys/prctl.h>

#include <csignal>
#include <thread>
#include <utility>

namespace vtime {

inline thread_local bool is_background_thread = false;

// A thread of our own in the application's process. It handles none of the application's signals,
// and an exception ends the job. `name` starts with "vtime-", which tells it from theirs.
template <class Function> std::thread start_background_thread(const char* name, Function function) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    // So that it is not taken for one of the application's.
    const bool was_background = std::exchange(is_background_thread, true);
    std::thread thread{[name, function] {
        is_background_thread = true;
        prctl(PR_SET_NAME, name);
        try {
            function();
        } catch (const std::exception& error) {
            end_job(error);
        }
    }};
    is_background_thread = was_background;
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return thread;
}

} // namespace vtime
