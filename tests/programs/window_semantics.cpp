// What one-sided operations compute, on four ranks and every flavour of window. It holds natively
// too. "window_semantics digest" prints what a race for a lock and a counter came to.
#include "tests/programs/harness.hpp"

#include <unistd.h>

#include <array>
#include <numeric>
#include <random>

namespace {

constexpr int cells = 20'000; // past the eager limits

struct Window {
    explicit Window(int flavor, MPI_Info info = MPI_INFO_NULL)
        : is_shared{flavor == MPI_WIN_FLAVOR_SHARED} {
        constexpr MPI_Aint bytes = cells * sizeof(long);
        MPI_Aint address = 0;
        if (flavor == MPI_WIN_FLAVOR_CREATE) {
            MPI_Win_create(own.data(), bytes, 1, info, MPI_COMM_WORLD, &handle);
        } else if (flavor == MPI_WIN_FLAVOR_DYNAMIC) {
            MPI_Win_create_dynamic(info, MPI_COMM_WORLD, &handle);
            MPI_Win_attach(handle, own.data(), bytes);
            MPI_Get_address(own.data(), &address);
        } else {
            (flavor == MPI_WIN_FLAVOR_SHARED ? MPI_Win_allocate_shared : MPI_Win_allocate)(
                bytes, 1, info, MPI_COMM_WORLD, static_cast<void*>(&memory), &handle);
        }
        std::fill_n(memory, cells, 0);
        MPI_Allgather(&address, 1, MPI_AINT, bases.data(), 1, MPI_AINT, MPI_COMM_WORLD);
    }
    Window(const Window&) = delete;
    Window& operator=(const Window&) = delete;
    ~Window() { MPI_Win_free(&handle); }

    bool is_shared;
    std::vector<long> own = std::vector<long>(cells);
    long* memory = own.data();
    std::vector<MPI_Aint> bases = std::vector<MPI_Aint>(ranks);
    MPI_Win handle = MPI_WIN_NULL;
};

// Between hosts there are none.
bool has_shared_windows() {
    return std::getenv("TEST_WITHOUT_SHARED_WINDOWS") == nullptr;
}

template <class Body> void on_each_flavor(Body body) {
    for (const int flavor : {MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_ALLOCATE, MPI_WIN_FLAVOR_DYNAMIC,
                             MPI_WIN_FLAVOR_SHARED}) {
        if (flavor != MPI_WIN_FLAVOR_SHARED || has_shared_windows()) {
            Window window{flavor};
            body(window);
        }
    }
}

void put_then_get(Window& window) {
    const int right = (rank + 1) % ranks;
    std::vector<long> out(cells);
    std::iota(out.begin(), out.end(), rank);
    std::vector<long> back(cells);
    MPI_Win_fence(MPI_MODE_NOPRECEDE, window.handle);
    MPI_Put(out.data(), cells, MPI_LONG, right, window.bases[right], cells, MPI_LONG,
            window.handle);
    MPI_Win_fence(0, window.handle);
    EXPECT(window.memory[cells - 1] == cells - 1 + (rank + ranks - 1) % ranks);
    MPI_Get(back.data(), cells, MPI_LONG, right, window.bases[right], cells, MPI_LONG,
            window.handle);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window.handle);
    EXPECT(back == out);
}

void fences() {
    on_each_flavor(put_then_get);
}

// The hint must not stop vtime's own real lock, nor may changing it wait for anybody.
void no_locks_hint() {
    MPI_Info info = MPI_INFO_NULL;
    MPI_Info_create(&info);
    MPI_Info_set(info, "no_locks", "true");
    Window window{MPI_WIN_FLAVOR_CREATE, info};
    put_then_get(window);
    MPI_Info_set(info, "no_locks", "false");
    MPI_Win_set_info(window.handle, info);
    put_then_get(window);
    MPI_Info_free(&info);
}

// Other hints must still reach the real component.
void noncontiguous_hint() {
    if (!has_shared_windows()) {
        return;
    }
    MPI_Info info = MPI_INFO_NULL;
    MPI_Info_create(&info);
    MPI_Info_set(info, "alloc_shared_noncontig", "true");
    const Window window{MPI_WIN_FLAVOR_SHARED, info};
    MPI_Aint size = 0;
    int unit = 0;
    long* second = nullptr;
    long* first = nullptr;
    MPI_Win_shared_query(window.handle, 0, &size, &unit, static_cast<void*>(&first));
    MPI_Win_shared_query(window.handle, 1, &size, &unit, static_cast<void*>(&second));
    EXPECT(second > first + cells);
    MPI_Info_free(&info);
}

void general_active_target() {
    on_each_flavor([](Window& window) {
        MPI_Group all = MPI_GROUP_NULL;
        MPI_Win_get_group(window.handle, &all);
        MPI_Win_post(all, 0, window.handle);
        MPI_Win_start(all, 0, window.handle);
        const long mine = rank + 1;
        for (int target = 0; target < ranks; ++target) {
            MPI_Accumulate(&mine, 1, MPI_LONG, target, window.bases[target], 1, MPI_LONG, MPI_SUM,
                           window.handle);
        }
        MPI_Win_complete(window.handle);
        MPI_Win_wait(window.handle);
        EXPECT(window.memory[0] == ranks * (ranks + 1) / 2);
        MPI_Group_free(&all);
    });
}

// Returns the value that was there.
long increment_under_lock(Window& window) {
    long value = -1;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window.handle);
    MPI_Get(&value, 1, MPI_LONG, 0, window.bases[0], 1, MPI_LONG, window.handle);
    MPI_Win_flush(0, window.handle);
    const long next = value + 1;
    MPI_Put(&next, 1, MPI_LONG, 0, window.bases[0], 1, MPI_LONG, window.handle);
    MPI_Win_unlock(0, window.handle);
    return value;
}

void exclusive_locks() {
    on_each_flavor([](Window& window) {
        for (int turn = 0; turn < 5; ++turn) {
            increment_under_lock(window);
        }
        MPI_Barrier(MPI_COMM_WORLD);
        EXPECT(increment_under_lock(window) >= 5L * ranks);
    });
}

void atomics() {
    on_each_flavor([](Window& window) {
        const long one = 1;
        const long zero = 0;
        const long mine = rank + 1;
        std::array<long, 3> seen{rank, -1, -1};
        std::array<MPI_Request, 2> requests{};
        MPI_Win_lock_all(0, window.handle);
        // Natively, Open MPI 4.1 crashes in this call on the other flavours.
        if (window.is_shared || under_vtime()) {
            MPI_Compare_and_swap(&mine, &zero, seen.data(), MPI_LONG, 1, window.bases[1],
                                 window.handle);
        }
        MPI_Rget_accumulate(&one, 1, MPI_LONG, &seen[1], 1, MPI_LONG, 2, window.bases[2], 1,
                            MPI_LONG, MPI_SUM, window.handle, requests.data());
        MPI_Raccumulate(&mine, 1, MPI_LONG, 3, window.bases[3], 1, MPI_LONG, MPI_MAX, window.handle,
                        &requests[1]);
        MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
        MPI_Win_flush_all(window.handle);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Fetch_and_op(nullptr, &seen[2], MPI_LONG, 3, window.bases[3], MPI_NO_OP, window.handle);
        MPI_Win_flush_local_all(window.handle);
        MPI_Win_unlock_all(window.handle);
        seen[0] = seen[0] == 0 ? 1 : 0;
        MPI_Allreduce(MPI_IN_PLACE, seen.data(), 3, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
        EXPECT(seen == (std::array<long, 3>{1, 0 + 1 + 2 + 3, 16}));
    });
}

int class_of(int error) {
    MPI_Error_class(error, &error);
    return error;
}

void errors() {
    const Window window{MPI_WIN_FLAVOR_CREATE};
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Win_set_errhandler(window.handle, MPI_ERRORS_RETURN);
    EXPECT(class_of(MPI_Win_fence(0, MPI_WIN_NULL)) == MPI_ERR_WIN);
    EXPECT(class_of(MPI_Win_unlock(0, window.handle)) == MPI_ERR_RMA_SYNC);
    EXPECT(class_of(MPI_Win_wait(window.handle)) == MPI_ERR_RMA_SYNC);
    EXPECT(class_of(MPI_Put(scratch(), 1, MPI_BYTE, 1, 0, 1, MPI_BYTE, window.handle)) ==
           MPI_ERR_RMA_SYNC);
    int size = 0;
    EXPECT(class_of(MPI_Group_size(MPI_GROUP_NULL, &size)) == MPI_ERR_GROUP);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
}

void while_duplicating() {
    std::array<MPI_Comm, 2> copies{};
    MPI_Comm_dup(MPI_COMM_WORLD, copies.data());
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Comm_idup(MPI_COMM_WORLD, &copies[1], &request);
    MPI_Win window = MPI_WIN_NULL;
    EXPECT(MPI_Win_create(scratch(), 8, 1, MPI_INFO_NULL, copies[0], &window) == MPI_SUCCESS);
    wait_on(request);
    MPI_Win_free(&window);
}

void left_for_finalize() {
    MPI_Win window = MPI_WIN_NULL;
    EXPECT(MPI_Win_create(scratch(), 8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window) == MPI_SUCCESS);
}

void digest() {
    std::mt19937 host{std::random_device{}()};
    std::mt19937 own{static_cast<unsigned>(rank)};
    unsigned long digest = 0;
    on_each_flavor([&](Window& window) {
        for (int turn = 0; turn < 30; ++turn) {
            usleep(host() % 300);
            advance_to(MPI_Wtime() + static_cast<double>(own() % 4) * 50 * us);
            long value = 1;
            if (own() % 2 == 0) {
                value = increment_under_lock(window);
            } else {
                const long step = 3;
                MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window.handle);
                MPI_Fetch_and_op(&step, &value, MPI_LONG, 0, window.bases[0], MPI_SUM,
                                 window.handle);
                MPI_Win_unlock(0, window.handle);
            }
            digest = digest * 31 + static_cast<unsigned long>(value);
        }
    });
    MPI_Allreduce(MPI_IN_PLACE, &digest, 1, MPI_UNSIGNED_LONG, MPI_BXOR, MPI_COMM_WORLD);
    if (rank == 0) {
        std::printf("digest %lx at %a\n", digest, MPI_Wtime());
    }
}

// Open MPI does not check this target, so the case cannot be run natively.
void flush_of_no_rank() {
    Window window{MPI_WIN_FLAVOR_ALLOCATE};
    MPI_Win_set_errhandler(window.handle, MPI_ERRORS_RETURN);
    MPI_Win_lock_all(0, window.handle);
    EXPECT(MPI_Win_flush(MPI_PROC_NULL, window.handle) == MPI_SUCCESS);
    EXPECT(MPI_Win_flush(ranks, window.handle) == MPI_ERR_RANK);
    MPI_Win_unlock_all(window.handle);
}

void every_case() {
    for (const auto run :
         {fences, no_locks_hint, noncontiguous_hint, general_active_target, exclusive_locks,
          atomics, errors, while_duplicating, left_for_finalize}) {
        run();
    }
}

} // namespace

int main(int argc, char** argv) {
    return harness::run(argc, argv, {CASE(every_case), CASE(digest), CASE(flush_of_no_rank)});
}
