#include "mca_component/solo/core_queue.hpp"

#include "support/file_descriptor.hpp"

#include <sys/mman.h>

#include <thread>
#include <vector>

namespace vtime::solo {

CoreQueue::CoreQueue(std::string name, std::size_t ranks) : name_{std::move(name)} {
    const std::size_t size = sizeof(Shared) + ranks * sizeof(Place);
    const FileDescriptor file{shm_open(name_.c_str(), O_RDWR | O_CREAT, 0600)};
    check_errno(file.is_open() && ftruncate(file.get(), static_cast<off_t>(size)) == 0,
                "cannot create shared memory for the solo run");
    void* const memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
    check_errno(memory != MAP_FAILED, "cannot map shared memory for the solo run");
    shared_ = static_cast<Shared*>(memory);
    places_ = {reinterpret_cast<Place*>(shared_ + 1), ranks};
}

void CoreQueue::locked(auto function) {
    while (shared_->is_locked.exchange(true)) {
        std::this_thread::yield();
    }
    function();
    shared_->is_locked.store(false);
}

void CoreQueue::sleep() {
    while (sem_wait(&own_->bell) != 0) {
        check_errno(errno == EINTR, "cannot wait for a core");
    }
}

void CoreQueue::wait_for_turn(Rank rank, std::size_t cores, void (*idle)()) {
    const std::size_t place = shared_->arrived++;
    if (place + 1 == places_.size()) {
        shm_unlink(name_.c_str());
    }
    own_ = &places_[place];
    sem_init(&own_->bell, 1, 0);
    own_->rank = rank;
    own_->allowed = CpuSet::allowed();
    own_->cores = std::clamp<std::size_t>(cores, 1, own_->allowed.cores());
    while (shared_->arrived < places_.size()) {
        idle();
        std::this_thread::sleep_for(std::chrono::milliseconds{1});
    }
    locked([this] {
        if (++shared_->ready == places_.size()) {
            grant_free_cores();
        }
    });
    sleep();
    // A runtime may size its pool of threads by the cores that it finds.
    if (cores == 1) {
        own_->granted.bind_calling_thread();
    }
}

void CoreQueue::grant_free_cores() {
    std::vector<Place*> waiting;
    for (Place& place : places_) {
        if (place.granted.cpus() == 0) {
            waiting.push_back(&place);
        }
    }
    std::ranges::sort(waiting, {}, &Place::rank);
    for (Place* const place : waiting) {
        const CpuSet free = place->allowed.without(shared_->busy);
        if (free.cpus() >= place->cores && free.cores() >= place->cores) {
            place->granted = free.first_cores(place->cores);
            shared_->busy.add(place->granted);
            sem_post(&place->bell);
        }
    }
}

void CoreQueue::end_turn() {
    locked([this] {
        shared_->busy = shared_->busy.without(own_->granted);
        grant_free_cores();
        if (++shared_->finished == places_.size()) {
            for (Place& place : places_) {
                sem_post(&place.bell);
            }
        }
    });
    sleep();
    own_->allowed.bind_calling_thread();
}

} // namespace vtime::solo
