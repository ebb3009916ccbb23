// Timing rule 9, on fixtures/example.toml with compute=off: L = 100 us, 10 ns a byte. Every case
// starts at 1 ms, and wherever ranks race, the one that is first in virtual time is last on the
// host.
#include "tests/programs/harness.hpp"

#include <unistd.h>

namespace {

constexpr double start = 1 * ms;
constexpr double latency = 100 * us;

class Window {
public:
    Window() {
        MPI_Win_create(memory_.data(), 2L * megabyte, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &handle_);
        EXPECT_NOW(std::ceil(std::log2(ranks)) * latency);
        advance_to(start);
    }
    Window(const Window&) = delete;
    Window& operator=(const Window&) = delete;
    ~Window() { MPI_Win_free(&handle_); }

    operator MPI_Win() const { return handle_; }
    volatile long& first() { return memory_[0]; }

    void put(int bytes, int target, int offset = 0) const {
        MPI_Put(scratch(), bytes, MPI_BYTE, target, offset, bytes, MPI_BYTE, handle_);
    }
    void get(int bytes, int target) const {
        MPI_Get(scratch(), bytes, MPI_BYTE, target, 0, bytes, MPI_BYTE, handle_);
    }

private:
    std::vector<long> memory_ = std::vector<long>(2UL * megabyte / sizeof(long));
    MPI_Win handle_ = MPI_WIN_NULL;
};

MPI_Group group_of(int member) {
    MPI_Group world = MPI_GROUP_NULL;
    MPI_Group group = MPI_GROUP_NULL;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, &member, &group);
    return group;
}

// Rank r gets there at `start + r * step`.
void arrive_against_host_order(double step) {
    usleep(static_cast<useconds_t>(ranks - rank) * 30'000);
    advance_to(start + rank * step);
}

// On four ranks, where a barrier takes 2L.
void skewed_fences() {
    const Window window;
    arrive_against_host_order(1 * ms);
    MPI_Win_fence(0, window);
    EXPECT_NOW(4.2 * ms);
    if (rank == 1 || rank == 2) {
        window.put(megabyte, 0, (rank - 1) * megabyte);
    }
    MPI_Win_fence(0, window);
    EXPECT_NOW(4.2 * ms + 20 * ms + latency + 2 * latency);
}

void passive_transfers() {
    const Window window;
    if (rank == 1) {
        return;
    }
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window);
    EXPECT_NOW(1.2 * ms);
    window.put(megabyte, 1);
    EXPECT_NOW(1.2 * ms);
    MPI_Win_flush(1, window);
    EXPECT_NOW(11.4 * ms);
    advance_to(12 * ms);
    window.get(megabyte, 1);
    MPI_Win_flush_local(1, window);
    EXPECT_NOW(22.2 * ms);
    MPI_Win_flush(1, window);
    EXPECT_NOW(22.4 * ms);
    advance_to(23 * ms);
    long value = 1;
    MPI_Fetch_and_op(&value, scratch(), MPI_LONG, 1, 0, MPI_SUM, window);
    EXPECT_NOW(23.2 * ms + 160 * ns);
    advance_to(24 * ms);
    window.get(megabyte, 1);
    MPI_Win_unlock(1, window);
    EXPECT_NOW(34.2 * ms);
}

void request_based() {
    const Window window;
    MPI_Win_lock_all(0, window);
    EXPECT_NOW(1.2 * ms);
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 0) {
        MPI_Rput(scratch(), megabyte, MPI_BYTE, 1, 0, megabyte, MPI_BYTE, window, &request);
        wait_on(request);
        EXPECT_NOW(11.3 * ms);
        MPI_Rget(scratch(), 1000, MPI_BYTE, 1, 0, 1000, MPI_BYTE, window, &request);
        wait_on(request);
        EXPECT_NOW(11.51 * ms);
    }
    advance_to(12 * ms);
    MPI_Win_unlock_all(window);
    EXPECT_NOW(12.2 * ms);
}

// Requests reach rank 0 a microsecond apart. Each holder takes L to hear, 1 ms, and L to let go.
void contended_lock() {
    const Window window;
    arrive_against_host_order(1 * us);
    if (rank > 0) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
        const double granted = start + 1 * us + 2 * latency + (rank - 1) * 1.2 * ms;
        EXPECT_NOW(granted);
        advance_to(granted + 1 * ms);
        MPI_Win_unlock(0, window);
    }
}

void shared_locks() {
    const Window window;
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
    EXPECT_NOW(start + (rank == 0 ? 0 : 2 * latency));
    advance_to(5 * ms);
    MPI_Win_unlock(0, window);
}

void expect_tickets_in_rank_order(double step) {
    const Window window;
    MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
    arrive_against_host_order(step);
    const long one = 1;
    long ticket = -1;
    MPI_Fetch_and_op(&one, &ticket, MPI_LONG, ranks - 1, 0, MPI_SUM, window);
    MPI_Win_unlock_all(window);
    EXPECT(ticket == rank);
}

void shared_counter() {
    expect_tickets_in_rank_order(50 * ns);
}

void shared_counter_tie() {
    expect_tickets_in_rank_order(0);
}

void post_start_complete_wait() {
    const Window window;
    if (rank == 1) {
        advance_to(2 * ms);
        MPI_Win_post(group_of(0), 0, window);
        EXPECT_NOW(2 * ms);
        MPI_Win_wait(window);
        EXPECT_NOW(12.2 * ms);
        advance_to(13 * ms);
        MPI_Win_post(group_of(0), 0, window);
        for (int done = 0; done == 0;) {
            MPI_Win_test(window, &done);
        }
        EXPECT_NEAR(MPI_Wtime(), 13.41 * ms + 50 * ns, 100 * ns);
        return;
    }
    MPI_Win_start(group_of(1), 0, window);
    EXPECT_NOW(2.1 * ms);
    window.put(megabyte, 1);
    MPI_Win_complete(window);
    MPI_Win_start(group_of(1), 0, window);
    window.get(1000, 1);
    MPI_Win_complete(window);
    EXPECT_NOW(13.31 * ms);
}

// The first MPI_Win_sync after the write's issue time, at 100 ns each, lasts until it has arrived.
void spin_on_own_window() {
    Window window;
    MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
    if (rank == 1) {
        usleep(50'000);
        advance_to(start + 20 * us + 50 * ns);
        const long flag = 1;
        MPI_Accumulate(&flag, 1, MPI_LONG, 0, 0, 1, MPI_LONG, MPI_REPLACE, window);
    } else {
        int spins = 0;
        for (; window.first() == 0; ++spins) {
            MPI_Win_sync(window);
        }
        EXPECT(spins == 201);
        EXPECT_NOW(start + 20 * us + 50 * ns + latency + 80 * ns);
    }
    MPI_Win_unlock_all(window);
}

void lock_cycle() {
    const Window window;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, window);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1 - rank, 0, window);
}

} // namespace

int main(int argc, char** argv) {
    return harness::run(argc, argv,
                        {CASE(skewed_fences), CASE(passive_transfers), CASE(request_based),
                         CASE(contended_lock), CASE(shared_locks), CASE(shared_counter),
                         CASE(shared_counter_tie), CASE(post_start_complete_wait),
                         CASE(spin_on_own_window), CASE(lock_cycle)});
}
