// Programs whose messages do not depend on timing, for replays on other platforms. Their work is
// declared, so that it counts with compute=off too.
#include "annotations/vtime.h"
#include "tests/programs/harness.hpp"

#include <unistd.h>

#include <array>
#include <fstream>
#include <numeric>

namespace {

// On both sides of the tests' eager limits.
constexpr std::array sizes{8, 3000, 40000, 300000};

using Bytes = std::vector<char>;

int right() {
    return (rank + 1) % ranks;
}

int left() {
    return (rank + ranks - 1) % ranks;
}

void work(int microseconds) {
    vtime_add_time(microseconds * (1 + rank % 3) * 1e-6);
}

// `complete` gets a receive and a send.
template <class Complete> void around_the_ring(Complete complete) {
    for (const int size : sizes) {
        Bytes in(size);
        const Bytes out(size, static_cast<char>(rank));
        std::array<MPI_Request, 2> requests{};
        MPI_Irecv(in.data(), size, MPI_BYTE, MPI_ANY_SOURCE, size, MPI_COMM_WORLD, requests.data());
        work(20);
        MPI_Isend(out.data(), size, MPI_BYTE, right(), size, MPI_COMM_WORLD, &requests[1]);
        complete(requests);
        EXPECT(in.back() == left());
    }
}

void waits() {
    vtime_category("ring");
    around_the_ring([](auto& requests) { MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE); });
    vtime_category("");
}

void polls() {
    around_the_ring([](auto& requests) {
        for (std::array done{0, 0}; done[0] == 0 || done[1] == 0;) {
            MPI_Test(&requests[0], done.data(), MPI_STATUS_IGNORE);
            MPI_Test(&requests[1], &done[1], MPI_STATUS_IGNORE);
        }
    });
    around_the_ring([](auto& requests) {
        for (int done = 0; done == 0; MPI_Wtime()) {
            MPI_Testall(2, requests.data(), &done, MPI_STATUSES_IGNORE);
        }
    });
    for (const int size : sizes) {
        Bytes data(size);
        MPI_Request send = MPI_REQUEST_NULL;
        MPI_Isend(scratch(), size, MPI_BYTE, right(), 1, MPI_COMM_WORLD, &send);
        for (int found = 0; found == 0;) {
            MPI_Iprobe(MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        }
        MPI_Recv(data.data(), size, MPI_BYTE, left(), 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Wait(&send, MPI_STATUS_IGNORE);
    }
}

// The tests only help MPI along. The work is done whatever they find.
void overlap() {
    around_the_ring([](auto& requests) {
        for (int part = 0, done = 0; part < 30; ++part) {
            work(100);
            MPI_Testall(2, requests.data(), &done, MPI_STATUSES_IGNORE);
        }
        MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
    });
    around_the_ring([](auto& requests) {
        for (int part = 0, done = 0; part < 30; ++part) {
            work(100);
            MPI_Test(requests.data(), &done, MPI_STATUS_IGNORE);
        }
        MPI_Wait(requests.data(), MPI_STATUS_IGNORE);
        MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    });
}

// On the host, the first test succeeds. On a slow network, a later one answers the rendezvous.
void tests_after_success() {
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 0) {
        vtime_add_time(250 * us);
        MPI_Send(scratch(), 200, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
        std::ofstream{"sent"}.flush();
        vtime_add_time(3 * ms);
        return;
    }
    MPI_Irecv(scratch(), 200, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &request);
    while (access("sent", F_OK) != 0) {
        usleep(1000);
    }
    for (int part = 0, done = 0; part < 30; ++part) {
        vtime_add_time(100 * us);
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

// Natively, MPI_Waitall returns at the truncation, and leaves the other receive pending.
void failed_wait() {
    std::array<int, 2> data{};
    if (rank == 0) {
        usleep(20000);
        MPI_Send(data.data(), 2, MPI_INT, 1, 1, MPI_COMM_WORLD);
        usleep(50000);
        MPI_Send(data.data(), 1, MPI_INT, 1, 2, MPI_COMM_WORLD);
        return;
    }
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    std::array<MPI_Request, 2> requests{};
    std::array<MPI_Status, 2> statuses{};
    MPI_Irecv(data.data(), 1, MPI_INT, 0, 1, MPI_COMM_WORLD, requests.data());
    MPI_Irecv(&data[1], 1, MPI_INT, MPI_ANY_SOURCE, 2, MPI_COMM_WORLD, &requests[1]);
    EXPECT(MPI_Waitall(2, requests.data(), statuses.data()) == MPI_ERR_IN_STATUS);
    EXPECT(MPI_Wait(&requests[1], MPI_STATUS_IGNORE) == MPI_SUCCESS);
}

void persistent_and_buffered() {
    for (const int size : sizes) {
        Bytes in(size);
        const Bytes out(size);
        std::array<MPI_Request, 2> requests{};
        MPI_Recv_init(in.data(), size, MPI_BYTE, left(), 2, MPI_COMM_WORLD, requests.data());
        MPI_Send_init(out.data(), size, MPI_BYTE, right(), 2, MPI_COMM_WORLD, &requests[1]);
        for (int round = 0; round < 2; ++round) {
            MPI_Startall(2, requests.data());
            MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
        }
        MPI_Buffer_attach(scratch(), megabyte);
        MPI_Start(requests.data());
        MPI_Bsend(out.data(), size, MPI_BYTE, right(), 2, MPI_COMM_WORLD);
        void* attached = nullptr;
        int attached_size = 0;
        MPI_Buffer_detach(&attached, &attached_size);
        work(100);
        MPI_Wait(requests.data(), MPI_STATUS_IGNORE);
        for (MPI_Request& request : requests) {
            MPI_Request_free(&request);
        }
    }
}

void collectives() {
    for (const int size : sizes) {
        std::vector<int> data(size / 4, 1);
        MPI_Allreduce(MPI_IN_PLACE, data.data(), size / 4, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        std::vector<int> other(size / 4, rank);
        std::array<MPI_Request, 2> requests{};
        MPI_Iallreduce(MPI_IN_PLACE, data.data(), size / 4, MPI_INT, MPI_SUM, MPI_COMM_WORLD,
                       requests.data());
        MPI_Ibcast(other.data(), size / 4, MPI_INT, 1, MPI_COMM_WORLD, &requests[1]);
        size % 3 == 0 ? polls() : waits();
        for (int done = 0; done == 0;) {
            MPI_Test(&requests[1], &done, MPI_STATUS_IGNORE);
        }
        MPI_Wait(requests.data(), MPI_STATUS_IGNORE);
        EXPECT(data.back() == ranks * ranks && other.back() == 1);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

void communicators() {
    MPI_Comm half = MPI_COMM_NULL;
    MPI_Comm across = MPI_COMM_NULL;
    MPI_Comm copy = MPI_COMM_NULL;
    MPI_Comm again = MPI_COMM_NULL;
    MPI_Group group = MPI_GROUP_NULL;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
    const int other_leader = (ranks - 1) % 2 == rank % 2 ? ranks - 2 : ranks - 1;
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, other_leader, 3, &across);
    MPI_Comm_idup(across, &copy, &request);
    waits();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    int sum = 0;
    const int one = 1;
    MPI_Iallreduce(&one, &sum, 1, MPI_INT, MPI_SUM, copy, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT(sum == (ranks + rank % 2) / 2);
    MPI_Comm_group(half, &group);
    MPI_Comm_create_group(MPI_COMM_WORLD, group, 4, &again);
    MPI_Barrier(again);
    for (MPI_Comm* const comm : {&again, &copy, &across, &half}) {
        MPI_Comm_free(comm);
    }
    MPI_Group_free(&group);
}

MPI_Group group_of(int member) {
    MPI_Group world = MPI_GROUP_NULL;
    MPI_Group group = MPI_GROUP_NULL;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, &member, &group);
    return group;
}

void windows() {
    char* memory = nullptr;
    MPI_Win window = MPI_WIN_NULL;
    MPI_Win_allocate(sizes.back(), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
    for (const int size : sizes) {
        Bytes data(size, 1);
        MPI_Win_fence(0, window);
        MPI_Put(data.data(), size, MPI_BYTE, right(), 0, size, MPI_BYTE, window);
        work(30);
        MPI_Win_fence(MPI_MODE_NOSUCCEED, window);

        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
        MPI_Rget(data.data(), size, MPI_BYTE, 0, 0, size, MPI_BYTE, window, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Win_unlock(0, window);
        EXPECT(data.back() == 1);
        MPI_Barrier(MPI_COMM_WORLD);

        MPI_Win_post(group_of(left()), 0, window);
        MPI_Win_start(group_of(right()), 0, window);
        MPI_Put(data.data(), size, MPI_BYTE, right(), 0, size, MPI_BYTE, window);
        MPI_Win_complete(window);
        for (int done = 0; done == 0;) {
            MPI_Win_test(window, &done);
        }
    }
    MPI_Win_free(&window);
}

// Rank 1 polls for 1 MB. With `pause`, it sleeps between polls.
void poll_for_megabyte(useconds_t pause) {
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 0) {
        MPI_Send(scratch(), megabyte, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
        return;
    }
    MPI_Irecv(scratch(), megabyte, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &request);
    for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), done == 0;) {
        if (pause > 0) {
            usleep(pause);
        }
    }
}

void long_polls() {
    poll_for_megabyte(0);
    poll_for_megabyte(100);
}

// That a test for all has failed does not say when a test for any would have succeeded.
void tests_for_all_then_any() {
    std::array<MPI_Request, 2> requests{};
    MPI_Irecv(nullptr, 0, MPI_BYTE, left(), 0, MPI_COMM_WORLD, requests.data());
    MPI_Irecv(nullptr, 0, MPI_BYTE, left(), 1, MPI_COMM_WORLD, &requests[1]);
    MPI_Send(nullptr, 0, MPI_BYTE, right(), 0, MPI_COMM_WORLD);
    vtime_add_time(1e-3);
    int done = 0;
    int index = 0;
    for (int tries = 0; tries < 3; ++tries) {
        MPI_Testall(2, requests.data(), &done, MPI_STATUSES_IGNORE);
    }
    MPI_Testany(2, requests.data(), &index, &done, MPI_STATUS_IGNORE);
    EXPECT(done == 1 && index == 0);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Send(nullptr, 0, MPI_BYTE, right(), 1, MPI_COMM_WORLD);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
}

void real_clock() {
    const double start = MPI_Wtime();
    vtime_add_time(1000);
    usleep(20000);
    EXPECT(MPI_Wtime() - start >= 0.02 && MPI_Wtime() - start < 500);
}

void endless() {
    for (;;) {
        waits();
    }
}

// Sizes that do not compress.
void noisy() {
    for (unsigned step = 0, size = 1; step < 40000; ++step, size = size * 1103515245 + 12345) {
        MPI_Sendrecv_replace(scratch(), static_cast<int>(size >> 24U), MPI_BYTE, rank,
                             static_cast<int>(size >> 12U & 0x7fffU), rank, MPI_ANY_TAG,
                             MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

void mixed() {
    for (auto* const part :
         {waits, polls, overlap, persistent_and_buffered, collectives, communicators, windows}) {
        part();
    }
}

} // namespace

int main(int argc, char** argv) {
    return harness::run(argc, argv,
                        {CASE(waits), CASE(polls), CASE(overlap), CASE(tests_after_success),
                         CASE(failed_wait), CASE(persistent_and_buffered), CASE(collectives),
                         CASE(communicators), CASE(windows), CASE(mixed), CASE(long_polls),
                         CASE(real_clock), CASE(tests_for_all_then_any), CASE(endless),
                         CASE(noisy)});
}
