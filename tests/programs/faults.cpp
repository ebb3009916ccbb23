// Programs that go wrong, or ask for what vtime cannot model.
#include "tests/programs/harness.hpp"

#include <unistd.h>

#include <csignal>

namespace {

void nothing() {}

void receive_first() {
    receive_bytes((rank + 1) % ranks, 7);
}

// Fine below the eager limit, and so on many real machines.
void send_first() {
    send_bytes(100'000, 1 - rank);
    receive_bytes(1 - rank);
}

void missing_from_barrier() {
    if (rank > 0) {
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

void missing_from_duplication() {
    MPI_Comm copy = MPI_COMM_NULL;
    if (rank > 0) {
        MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    }
}

void never_received() {
    if (rank == 0) {
        send_bytes(50'000, 1);
    }
}

// More completions than a ring holds are still to be told when the job ends.
void many_freed_requests() {
    for (int message = 0; message < 2000; ++message) {
        MPI_Request request = rank == 0 ? start_send(8, 1) : start_receive(0);
        MPI_Request_free(&request);
    }
}

// More than an eager buffer holds, before the receiver can take any.
void outrun_receiver() {
    for (int message = 0; message < 1000; ++message) {
        *scratch() = static_cast<char>(message);
        rank == 0 ? send_bytes(60'000, 1) : void(receive_bytes(0));
        EXPECT(rank == 0 || *scratch(1) == static_cast<char>(message));
    }
}

// Gives up when the test, having seen the warning, makes the file.
void poll_in_vain() {
    int found = 0;
    while (access("stop", F_OK) != 0) {
        MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    }
}

void stay_away() {
    while (access("stop", F_OK) != 0) {
        usleep(10'000);
    }
}

void hold_time_back() {
    if (rank == 0) {
        receive_bytes(1);
        return;
    }
    send_bytes(8, 0);
    stay_away();
}

// The model moves a rendezvous on by itself, but the real transport does not.
void hold_bytes_back() {
    if (rank == 0) {
        receive_bytes(1);
        return;
    }
    MPI_Request request = start_send(megabyte, 0);
    stay_away();
    wait_on(request);
}

void call_in_finalize(MPI_Comm_delete_attr_function* callback) {
    int key = 0;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, callback, &key, nullptr);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
}

void failing_attribute() {
    call_in_finalize([](MPI_Comm, int, void*, void*) { return MPI_ERR_OTHER; });
}

void barrier_in_finalize() {
    call_in_finalize([](MPI_Comm, int, void*, void*) { return MPI_Barrier(MPI_COMM_WORLD); });
}

void spawn() {
    MPI_Comm children = MPI_COMM_NULL;
    MPI_Comm_spawn("true", MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &children,
                   MPI_ERRCODES_IGNORE);
}

void connect() {
    MPI_Comm other = MPI_COMM_NULL;
    MPI_Comm_connect("nowhere", MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other);
}

void session() {
#if OMPI_MAJOR_VERSION >= 5
    MPI_Session session = MPI_SESSION_NULL;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
#endif
}

void partitioned() {
#if OMPI_MAJOR_VERSION >= 5
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Psend_init(scratch(), 2, 8, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
#endif
}

// Every rank prints its process id. Then the last one does `act` while the others wait for it.
template <class Act> void last_rank(Act act) {
    std::printf("pid %d\n", getpid());
    static_cast<void>(std::fflush(stdout));
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == ranks - 1) {
        act();
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

void aborts() {
    last_rank([] { MPI_Abort(MPI_COMM_WORLD, 3); });
}

void is_killed() {
    last_rank([] { static_cast<void>(std::raise(SIGKILL)); });
}

void exits() {
    last_rank([] { std::exit(0); });
}

void runs_on() {
    last_rank([] {
        for (int second = 0; second < 100; ++second) {
            sleep(1);
        }
    });
}

} // namespace

int main(int argc, char** argv) {
    if (argc > 1 && argv[1] == std::string_view{"session_without_world"}) {
        session();
        return 0;
    }
    return harness::run(argc, argv,
                        {CASE(nothing),
                         CASE(receive_first),
                         CASE(send_first),
                         CASE(missing_from_barrier),
                         CASE(missing_from_duplication),
                         CASE(never_received),
                         CASE(many_freed_requests),
                         CASE(outrun_receiver),
                         CASE(poll_in_vain),
                         CASE(hold_time_back),
                         CASE(hold_bytes_back),
                         CASE(failing_attribute),
                         CASE(barrier_in_finalize),
                         CASE(spawn),
                         CASE(connect),
                         CASE(session),
                         CASE(partitioned),
                         CASE(aborts),
                         CASE(is_killed),
                         CASE(exits),
                         CASE(runs_on)});
}
