#include "mca_component/threads/threads.hpp"

#include "coordination/progress/background_thread.hpp"
#include "mca_component/threads/entry_points.hpp"
#include "mca_component/threads/library.hpp"
#include "mca_component/threads/locks.hpp"

#include <dlfcn.h>

namespace vtime {
namespace {

struct ThreadStart {
    void* (*function)(void*);
    void* argument;
    std::optional<ThreadStamp> stamp; // if the application made it
    ThreadNumber number{};
};

void* run_thread(void* given) {
    const ThreadStart start = *std::unique_ptr<ThreadStart>{static_cast<ThreadStart*>(given)};
    if (start.stamp) {
        RankThreads::follow(start.stamp, start.number);
        RankThreads::get().roster().expect_threads(-1);
    } else {
        RankThreads::ignore_this_thread();
    }
    return start.function(start.argument);
}

std::string_view path_of(void* (*function)(void*)) {
    Dl_info object{};
    return dladdr(reinterpret_cast<void*>(function), &object) != 0 ? object.dli_fname : "";
}

// A runtime that was loaded after MPI_Init shows itself when it makes its first thread.
bool is_new_openmp_runtime(std::string_view path) {
    if (!is_openmp_runtime(path)) {
        return false;
    }
    follow_openmp(path);
    return true;
}

int create_thread(pthread_t* thread, const pthread_attr_t* attributes, void* (*function)(void*),
                  void* argument) {
    if (!RankThreads::are_followed() || is_background_thread) {
        return pthread_create(thread, attributes, function, argument);
    }
    auto start = std::make_unique<ThreadStart>(ThreadStart{function, argument, {}});
    const std::string_view path = path_of(function);
    if (!is_math_library(path) && !is_under_application(path)) {
        Library::expect_threads();
    }
    ThreadRoster& roster = RankThreads::get().roster();
    if (RankThreads::are_several() || RankThreads::get().rank().in_burst()) {
        RankThreads::note_second_thread();
        if (const ClockStop clock{RankThreads::follow()}; clock && !is_new_openmp_runtime(path)) {
            start->stamp = clock->give();
            start->number = roster.new_number();
            roster.expect_threads(1);
        }
    }
    note_thread_creation();
    const int status = pthread_create(thread, attributes, run_thread, start.get());
    if (status == 0) {
        static_cast<void>(start.release()); // the thread frees it
    } else if (start->stamp) {
        roster.expect_threads(-1);
    }
    return status;
}

int join_thread(pthread_t thread, void** result) {
    const ClockStop clock{RankThreads::follow()};
    if (!clock) {
        return pthread_join(thread, result);
    }
    clock->begin_wait();
    const int status = pthread_join(thread, result);
    clock->end_wait(status == 0 ? RankThreads::get().take_exit(thread) : std::nullopt);
    return status;
}

bool keeps_own_pthreads(std::string_view path) {
    return is_under_application(path) || is_openmp_runtime(path) ||
           path.find("san.so") != std::string_view::npos; // the sanitizers
}

} // namespace

bool is_math_library(std::string_view path) {
    return path.find("openblas") != std::string_view::npos;
}

void follow_threads(RankClock& clock, const RankSettings& settings, bool has_virtual_deadlines,
                    bool is_multiple) {
    if (settings.compute != ComputeModel::time && !is_multiple) {
        return;
    }
    clock.follow_threads();
    std::vector rebindings{rebinding("pthread_create", create_thread),
                           rebinding("pthread_join", join_thread)};
    for (const auto& more : {mutex_rebindings(), condition_rebindings(), semaphore_rebindings()}) {
        rebindings.insert(rebindings.end(), more.begin(), more.end());
    }
    if (!has_virtual_deadlines) {
        rebindings.insert(rebindings.end(),
                          {rebinding("pthread_cond_timedwait", followed_cond_timedwait),
                           rebinding("pthread_cond_clockwait", followed_cond_clockwait),
                           rebinding("sem_timedwait", followed_sem_timedwait),
                           rebinding("sem_clockwait", followed_sem_clockwait)});
    }
    rebind_libc_functions(rebindings, keeps_own_pthreads, Interposers::are_kept);
    for (const std::string_view path : loaded_paths()) {
        if (is_openmp_runtime(path)) {
            follow_openmp(path);
        }
    }
}

} // namespace vtime
