// Semaphores: each wait gets the time of the oldest post that no other has taken.
#include "mca_component/threads/address_table.hpp"
#include "mca_component/threads/entry_points.hpp"
#include "mca_component/threads/locks.hpp"
#include "mca_component/threads/threads.hpp"

namespace vtime {
namespace {

class Posts {
public:
    void clear() { first_ = end_ = beyond_ = 0; }

    // When there is no room, the newest stamp stands for all further posts.
    void push(const ThreadStamp& stamp) {
        if (end_ - first_ < stamps_.size() && beyond_ == 0) {
            at(end_++) = stamp;
        } else {
            RankThreads::get().count_guess(std::max(stamp.at - at(end_ - 1).at, Duration{}));
            at(end_ - 1).merge(stamp);
            ++beyond_;
        }
    }

    std::optional<ThreadStamp> pop() {
        if (first_ == end_) {
            return {};
        }
        if (first_ + 1 == end_ && beyond_ > 0) {
            --beyond_;
            return at(first_);
        }
        return at(first_++);
    }

private:
    ThreadStamp& at(std::size_t number) { return stamps_.at(number % stamps_.size()); }

    std::size_t first_ = 0;
    std::size_t end_ = 0;
    std::size_t beyond_ = 0;
    std::array<ThreadStamp, 256> stamps_{};
};
constinit AddressTable<Posts> semaphore_posts;

// If the thread posts this one next, it is using it as a lock.
struct Taken {
    const sem_t* semaphore = nullptr;
    ThreadStamp post;
    HoldStart start;
};
thread_local Taken last_taken;

template <auto wait, class... Deadline>
int wait_at_semaphore(sem_t* semaphore, Deadline... deadline) {
    const ClockStop clock{RankThreads::follow()};
    if (!clock) {
        return wait(semaphore, deadline...);
    }
    clock->begin_wait();
    const int status = wait(semaphore, deadline...);
    if (status != 0) {
        clock->end_wait({});
        return status;
    }
    const auto post = semaphore_posts.visit(semaphore, [](Posts& posts) { return posts.pop(); });
    clock->end_wait(post);
    last_taken = {semaphore, post.value_or(ThreadStamp{}), begin_hold(*clock, semaphore)};
    return status;
}

// A signal handler may call this, so it gives no thread a clock.
int post_semaphore(sem_t* semaphore) {
    const ClockStop clock{RankThreads::current()};
    if (clock) {
        ThreadStamp stamp = clock->give();
        if (last_taken.semaphore == semaphore) {
            const Taken taken = std::exchange(last_taken, {});
            book_hold(*clock, semaphore, taken.start);
            stamp = taken.start.precedes_mpi_call(*clock) ? stamp : taken.post;
        }
        semaphore_posts.visit(semaphore, [&stamp](Posts& posts) { posts.push(stamp); });
    }
    return sem_post(semaphore);
}

int make_semaphore(sem_t* semaphore, int is_shared, unsigned value) {
    if (const ClockStop clock{RankThreads::current()}) {
        semaphore_posts.visit(semaphore, [](Posts& posts) { posts.clear(); });
    }
    return sem_init(semaphore, is_shared, value);
}

} // namespace

int followed_sem_timedwait(sem_t* semaphore, const timespec* end) {
    return wait_at_semaphore<sem_timedwait>(semaphore, end);
}

int followed_sem_clockwait(sem_t* semaphore, clockid_t clock, const timespec* end) {
    return wait_at_semaphore<sem_clockwait>(semaphore, clock, end);
}

std::vector<Rebinding> semaphore_rebindings() {
    return {rebinding("sem_init", make_semaphore),
            rebinding("sem_wait", wait_at_semaphore<sem_wait>),
            rebinding("sem_trywait", wait_at_semaphore<sem_trywait>),
            rebinding("sem_post", post_semaphore)};
}

} // namespace vtime
