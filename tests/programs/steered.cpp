// Programs whose course depends on the network. Their work is declared, so that it counts with
// compute=off too. Four ranks.
#include "tests/programs/harness.hpp"

#include <array>
#include <thread>
#include <utility>

namespace {

void work(double microseconds) {
    vtime_add_time(microseconds * us);
}

bool is_complete(MPI_Request& request) {
    int done = 0;
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    return done != 0;
}

// Rank 1 sends 1 MB, and rank 0 does this with the receive.
template <class Receive> void with_megabyte(Receive receive) {
    if (rank == 1) {
        send_bytes(megabyte, 0);
    } else if (rank == 0) {
        MPI_Request request = start_receive(1);
        receive(request);
        while (!is_complete(request)) {
        }
    }
}

void spin() {
    with_megabyte([](MPI_Request& /*request*/) {});
    work(1000);
}

void work_after_spin() {
    with_megabyte([](MPI_Request& request) {
        for (int poll = 0; poll < 20 && !is_complete(request); ++poll) {
        }
        for (int piece = 0; piece < 50; ++piece) {
            work(100);
            is_complete(request);
        }
    });
}

template <int microseconds> void work_until_done() {
    with_megabyte([](MPI_Request& request) {
        do {
            work(microseconds);
        } while (!is_complete(request));
    });
}

void small_work_between_polls() {
    with_megabyte([](MPI_Request& request) {
        for (int piece = 0; piece < 1500; ++piece) {
            work(4);
            is_complete(request);
        }
    });
}

void bounded_filler() {
    with_megabyte([](MPI_Request& request) {
        for (int piece = 0; piece < 50 && !is_complete(request); ++piece) {
            work(100);
        }
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    });
}

// Ranks 0 and 2 exchange until the megabyte is there.
void talk_until_done() {
    with_megabyte([](MPI_Request& request) {
        for (int done = 0; done == 0;) {
            work(200);
            done = is_complete(request) ? 1 : 0;
            MPI_Send(&done, 1, MPI_INT, 2, 0, MPI_COMM_WORLD);
        }
    });
    for (int done = 0; rank == 2 && done == 0;) {
        MPI_Recv(&done, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

// Rank 2 sends 8 bytes once a megabyte has reached it, and rank 0 does this to get them.
template <class Receive> void with_word_after_megabyte(Receive receive) {
    if (rank == 1) {
        send_bytes(megabyte, 2);
    } else if (rank == 2) {
        receive_bytes(1);
        send_bytes(8, 0);
    } else if (rank == 0) {
        receive();
    }
}

void probe_between_work() {
    with_word_after_megabyte([] {
        for (int found = 0; found == 0;) {
            work(50);
            MPI_Iprobe(2, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        }
        receive_bytes(2);
    });
}

void generalized_request() {
    with_megabyte([](MPI_Request& message) {
        const auto query = [](void* /*state*/, MPI_Status* /*status*/) { return MPI_SUCCESS; };
        const auto release = [](void* /*state*/) { return MPI_SUCCESS; };
        const auto cancel = [](void* /*state*/, int /*complete*/) { return MPI_SUCCESS; };
        std::array<MPI_Request, 2> requests{std::exchange(message, MPI_REQUEST_NULL)};
        MPI_Grequest_start(query, release, cancel, nullptr, &requests[1]);
        int first = -1;
        MPI_Waitany(2, requests.data(), &first, MPI_STATUS_IGNORE);
        EXPECT(first == 0);
        MPI_Grequest_complete(requests[1]);
        MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    });
}

// The third worker's results are large, so on a slow network it gets few tasks.
template <class NextWorker> void master_and_workers(NextWorker next_worker) {
    constexpr int tasks = 60;
    for (int task = 1; rank > 0 && task > 0;) {
        send_bytes(rank == 3 ? 500'000 : 8, 0);
        MPI_Recv(&task, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        work(task > 0 ? 300 + task % 5 * 100 : 0);
    }
    for (int task = tasks; rank == 0 && task > 1 - ranks; --task) {
        MPI_Send(&task, 1, MPI_INT, next_worker(task > 0), 0, MPI_COMM_WORLD);
    }
}

void master_with_wildcards() {
    master_and_workers([](bool /*goes_on*/) { return receive_bytes(MPI_ANY_SOURCE).MPI_SOURCE; });
}

void master_with_waitany() {
    std::vector<MPI_Request> requests(ranks, MPI_REQUEST_NULL);
    for (int worker = 1; worker < ranks && rank == 0; ++worker) {
        requests[worker] = start_receive(worker);
    }
    master_and_workers([&](bool goes_on) {
        int worker = 0;
        MPI_Waitany(ranks, requests.data(), &worker, MPI_STATUS_IGNORE);
        requests[worker] = goes_on ? start_receive(worker) : MPI_REQUEST_NULL;
        return worker;
    });
}

void cancel_after_a_while() {
    with_word_after_megabyte([] {
        MPI_Request request = start_receive(2);
        work(2000);
        MPI_Cancel(&request);
        const MPI_Status status = wait_on(request);
        int was_cancelled = 0;
        MPI_Test_cancelled(&status, &was_cancelled);
        if (was_cancelled != 0) {
            receive_bytes(2);
            work(5000);
        }
    });
}

void exchange() {
    work(100);
    MPI_Sendrecv(scratch(), 30'000, MPI_BYTE, (rank + 1) % ranks, 0, scratch(1), 30'000, MPI_BYTE,
                 MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

void for_a_fixed_time() {
    const double start = MPI_Wtime();
    for (int goes_on = 1; goes_on != 0;) {
        exchange();
        goes_on = rank == 0 && MPI_Wtime() - start < 13.7 * ms ? 1 : 0;
        MPI_Bcast(&goes_on, 1, MPI_INT, 0, MPI_COMM_WORLD);
    }
}

void at_a_fixed_pace() {
    for (int frame = 1; frame <= 5; ++frame) {
        exchange();
        advance_to(frame * 0.7 * ms);
    }
}

void spin_as_work() {
    for (int step = 0; step < 5; ++step) {
        exchange();
        for (const double start = MPI_Wtime(); MPI_Wtime() - start < 300 * us;) {
        }
    }
}

void spin_alone() {
    for (const double start = MPI_Wtime(); MPI_Wtime() - start < 50 * ms;) {
    }
}

// No course here depends on time, though there are timers, a wildcard and Open MPI's own.
void unsteered() {
    for (int step = 0; step < 10; ++step) {
        const double start = MPI_Wtime();
        exchange();
        EXPECT(MPI_Wtime() > start);
        work(50 * rank);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Alltoall(scratch(), 2000, MPI_BYTE, scratch(1), 2000, MPI_BYTE, MPI_COMM_WORLD);
        MPI_Gather(scratch(), 8, MPI_BYTE, scratch(1), 8, MPI_BYTE, 0, MPI_COMM_WORLD);
    }
}

// Two ints on each rank, which start at zero.
class Words {
public:
    explicit Words(bool locks_all = true) : locks_all_{locks_all} {
        MPI_Win_allocate(2 * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &own,
                         &window);
        own[0] = own[1] = 0;
        MPI_Barrier(MPI_COMM_WORLD);
        if (locks_all) {
            MPI_Win_lock_all(0, window);
        }
    }
    Words(const Words&) = delete;
    Words& operator=(const Words&) = delete;
    ~Words() {
        if (locks_all_) {
            MPI_Win_unlock_all(window);
        }
        MPI_Win_free(&window);
    }

    int fetch(MPI_Op op, int operand, int place = 0,
              int target = 0) const { // NOLINT(modernize-use-nodiscard)
        int was = 0;
        MPI_Fetch_and_op(&operand, &was, MPI_INT, target, place, op, window);
        MPI_Win_flush(target, window);
        return was;
    }

    [[nodiscard]] bool swaps(int expected, int value) const {
        int was = 0;
        MPI_Compare_and_swap(&value, &expected, &was, MPI_INT, 0, 0, window);
        MPI_Win_flush(0, window);
        return was == expected;
    }

    int* own = nullptr;
    MPI_Win window = MPI_WIN_NULL;

private:
    bool locks_all_;
};

template <class Take, class Give> void take_turns(Take take, Give give) {
    const Words words;
    for (int turn = 0; turn < 5; ++turn) {
        take(words);
        work(500);
        give(words);
    }
}

void release(const Words& words) {
    words.fetch(MPI_REPLACE, 0);
}

void compare_and_swap_lock() {
    take_turns(
        [](const Words& words) {
            while (!words.swaps(0, rank + 1)) {
            }
        },
        release);
}

void exchange_lock() {
    take_turns(
        [](const Words& words) {
            while (words.fetch(MPI_REPLACE, 1) != 0) {
            }
        },
        release);
}

void ticket_lock() {
    take_turns(
        [](const Words& words) {
            for (const int ticket = words.fetch(MPI_SUM, 1);
                 words.fetch(MPI_NO_OP, 0, 1) != ticket;) {
            }
        },
        [](const Words& words) { words.fetch(MPI_SUM, 1, 1); });
}

// Each waits for its predecessor with MPI_Get, under a lock of its own for each look.
void flag_by_get() {
    const Words words{false};
    for (int flag = 0; rank > 0 && flag == 0;) {
        MPI_Win_lock(MPI_LOCK_SHARED, rank - 1, 0, words.window);
        MPI_Get(&flag, 1, MPI_INT, rank - 1, 0, 1, MPI_INT, words.window);
        MPI_Win_unlock(rank - 1, words.window);
        // Open MPI's own lock is not fair. A reader that gives up its core only inside MPI, with
        // the lock held, starves a writer on the same core.
        std::this_thread::yield();
    }
    work(2000);
    const int one = 1;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, words.window);
    MPI_Put(&one, 1, MPI_INT, rank, 0, 1, MPI_INT, words.window);
    MPI_Win_unlock(rank, words.window);
}

template <class Look> void pass_flag(Look look) {
    const Words words;
    while (rank > 0 && look(words) == 0) {
    }
    work(300);
    words.fetch(MPI_REPLACE, 1, 0, (rank + 1) % ranks);
}

void own_flag() {
    pass_flag([](const Words& words) { return words.fetch(MPI_NO_OP, 0, 0, rank); });
}

void flag_by_loads() {
    pass_flag([](const Words& words) {
        MPI_Win_sync(words.window);
        return *static_cast<volatile int*>(words.own);
    });
}

// Rank 1 raises its flag once a megabyte has reached it, and rank 0 looks for that.
template <class Watch> void raise_flag_after_megabyte(Watch watch) {
    const Words words;
    if (rank == 2) {
        send_bytes(megabyte, 1);
    } else if (rank == 1) {
        receive_bytes(2);
        words.fetch(MPI_REPLACE, 1, 0, 1);
    } else if (rank == 0) {
        watch([&words] {
            int flag = 0;
            MPI_Get(&flag, 1, MPI_INT, 1, 0, 1, MPI_INT, words.window);
            MPI_Win_flush(1, words.window);
            return flag != 0;
        });
    }
}

// On a fast network the first look succeeds, and the trace shows no loop.
void flag_at_first_look() {
    raise_flag_after_megabyte([](auto is_raised) {
        work(1000);
        while (!is_raised()) {
        }
        work(8000);
    });
}

void work_until_flag() {
    raise_flag_after_megabyte([](auto is_raised) {
        int piece = 0;
        for (; piece < 100 && !is_raised(); ++piece) {
            work(100);
        }
        work(100 * (100 - piece));
    });
}

// It looks a fixed number of times, whatever it sees.
void flag_sampled() {
    raise_flag_after_megabyte([](auto is_raised) {
        for (int sample = 0; sample < 30; ++sample) {
            is_raised();
            work(100);
        }
    });
}

void shared_counter() {
    const Words words;
    while (words.fetch(MPI_SUM, 1) < 60) {
        work(100);
    }
}

} // namespace

int main(int argc, char** argv) {
    return harness::run(argc, argv,
                        {CASE(spin),
                         CASE(work_after_spin),
                         {"work_until_done", work_until_done<10>},
                         {"long_work_until_done", work_until_done<3000>},
                         CASE(small_work_between_polls),
                         CASE(bounded_filler),
                         CASE(talk_until_done),
                         CASE(probe_between_work),
                         CASE(generalized_request),
                         CASE(master_with_wildcards),
                         CASE(master_with_waitany),
                         CASE(cancel_after_a_while),
                         CASE(for_a_fixed_time),
                         CASE(at_a_fixed_pace),
                         CASE(spin_as_work),
                         CASE(spin_alone),
                         CASE(unsteered),
                         CASE(compare_and_swap_lock),
                         CASE(exchange_lock),
                         CASE(ticket_lock),
                         CASE(flag_by_get),
                         CASE(own_flag),
                         CASE(flag_by_loads),
                         CASE(flag_at_first_look),
                         CASE(work_until_flag),
                         CASE(flag_sampled),
                         CASE(shared_counter)});
}
