// Programs for "vtime record --repeat" and "--solo". They know which run this is from their own
// side effects: files in the working folder.
#include "tests/programs/harness.hpp"

#include <sys/time.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <fstream>
#include <iostream>
#include <random>
#include <sstream>
#include <thread>

namespace {

void append(const std::string& file, const std::string& line) {
    std::ofstream{file, std::ios::app} << line + "\n";
}

// From 1.
int count_run() {
    const std::string file = "runs-" + std::to_string(rank);
    append(file, "");
    return static_cast<int>(std::ifstream{file, std::ios::ate}.tellg());
}

void be_late() {
    static std::mt19937 dice{static_cast<unsigned>(getpid())};
    std::this_thread::sleep_for(std::chrono::microseconds{dice() % 300});
}

void see_clocks(std::ostream& seen) {
    timeval now{};
    gettimeofday(&now, nullptr);
    seen << std::time(nullptr) << ' ' << now.tv_usec << ' ' << std::hexfloat << MPI_Wtime() << ' '
         << std::chrono::steady_clock::now().time_since_epoch().count() << ' ';
    int turns = 0;
    for (const double end = MPI_Wtime() + 1 * ms; MPI_Wtime() < end;) {
        ++turns;
    }
    seen << turns << ' ';
}

// Every other rank sends this one three messages, of a size that only it knows.
void see_matches(std::ostream& seen) {
    std::vector<MPI_Request> sends;
    for (int peer = 1; peer < ranks; ++peer) {
        for (const int tag : {0, 1, 2}) {
            be_late();
            const auto bytes = std::chrono::system_clock::now().time_since_epoch().count() % 9000;
            sends.push_back(start_send(static_cast<int>(bytes), (rank + peer) % ranks, tag));
        }
    }
    std::vector<MPI_Request> receives;
    for (int peer = 1; peer < ranks; ++peer) {
        seen << receive_bytes(MPI_ANY_SOURCE, 0).MPI_SOURCE << ' ';
        MPI_Status status{};
        int polls = 0;
        for (int found = 0; found == 0; ++polls) {
            MPI_Iprobe(MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &found, &status);
        }
        seen << polls << ' ' << count_of(receive_bytes(status.MPI_SOURCE, 1)) << ' ';
        receives.push_back(start_receive((rank + peer) % ranks, 2));
    }
    for (int index = 0; index != MPI_UNDEFINED; seen << index << ' ') {
        MPI_Waitany(ranks - 1, receives.data(), &index, MPI_STATUS_IGNORE);
    }
    MPI_Waitall(static_cast<int>(sends.size()), sends.data(), MPI_STATUSES_IGNORE);
}

void see_polls(std::ostream& seen) {
    int own = rank;
    int sum = 0;
    MPI_Comm copy = MPI_COMM_NULL;
    std::array<MPI_Request, 2> requests{};
    be_late();
    MPI_Iallreduce(&own, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, requests.data());
    MPI_Comm_idup(MPI_COMM_WORLD, &copy, &requests[1]);
    int polls = 0;
    for (int done = 0; done == 0; ++polls) {
        MPI_Request_get_status(requests[0], &done, MPI_STATUS_IGNORE);
    }
    seen << polls << ' ';
    for (int done = 0; done == 0; ++polls) {
        MPI_Testall(2, requests.data(), &done, MPI_STATUSES_IGNORE);
    }
    seen << polls << ' ';
    EXPECT(sum == ranks * (ranks - 1) / 2);
    MPI_Comm_free(&copy);
}

void see_cancel(std::ostream& seen) {
    const int left = (rank + ranks - 1) % ranks;
    MPI_Request request = start_receive(left, 7);
    be_late();
    send_bytes(1, (rank + 1) % ranks, 7);
    MPI_Cancel(&request);
    const MPI_Status status = wait_on(request);
    int is_cancelled = 0;
    MPI_Test_cancelled(&status, &is_cancelled);
    if (is_cancelled != 0) {
        receive_bytes(left, 7);
    }
    seen << is_cancelled << ' ';
}

// Adds a line to the rank's file, which no two real runs would have in common.
void chance() {
    std::ostringstream seen;
    for (int round = 0; round < 10; ++round) {
        for (const auto see : {see_clocks, see_matches, see_polls, see_cancel}) {
            see(seen);
        }
    }
    append("seen-" + std::to_string(rank), seen.str());
}

void turns() {
    append("turns", "begin " + std::to_string(rank));
    MPI_Barrier(MPI_COMM_WORLD);
    append("turns", "end " + std::to_string(rank));
}

void input() {
    if (std::string line; rank == 0) {
        std::getline(std::cin, line);
        append("inputs", line);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

// Rank 1 acts otherwise from the run on that FROM_RUN names.
bool differs() {
    const char* const first = std::getenv("FROM_RUN");
    return count_run() >= (first != nullptr ? std::stoi(first) : 2) && rank == 1;
}

void exchange(int bytes) {
    rank == 1 ? send_bytes(bytes, 0) : static_cast<void>(receive_bytes(1));
}

void other_size() {
    exchange(differs() ? 20 : 10);
}

void other_contents() {
    exchange(10);
    scratch()[9] = differs() ? 1 : 0;
    exchange(10);
}

void endless_polls() {
    for (int found = differs() ? 0 : 1; found == 0;) {
        MPI_Iprobe(0, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    }
    exchange(10);
}

void early_end() {
    if (!differs()) {
        exchange(10);
    }
}

void endless_sleep() {
    if (differs()) {
        append("asleep", "");
        pause();
    }
    exchange(10);
}

void megabytes() {
    for (int message = 0; message < 5; ++message) {
        exchange(megabyte);
    }
}

} // namespace

int main(int argc, char** argv) {
    return harness::run(argc, argv,
                        {CASE(chance), CASE(turns), CASE(input), CASE(other_size),
                         CASE(other_contents), CASE(endless_polls), CASE(early_end),
                         CASE(endless_sleep), CASE(megabytes)});
}
