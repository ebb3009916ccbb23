// What the real transport must get right, whichever it is. Two ranks.
#include "tests/programs/harness.hpp"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <fstream>

namespace {

// Like a GPU's memory, this can be reached only through Open MPI's convertor.
constexpr std::size_t device_size = 1 << 16;
alignas(device_size) std::array<char, device_size> device;

bool has_device = false;

template <class Action> auto with_device(Action action) {
    mprotect(device.data(), device_size, PROT_READ | PROT_WRITE);
    const auto result = action();
    mprotect(device.data(), device_size, PROT_NONE);
    return result;
}

int convert(const char* name, void* convertor, void* pieces, void* count, void* size) {
    auto* const real =
        reinterpret_cast<int (*)(void*, void*, void*, void*)>(dlsym(RTLD_NEXT, name));
    const auto call = [&] { return real(convertor, pieces, count, size); };
    return has_device ? with_device(call) : call();
}

void device_memory() {
    has_device = true;
    // As in an Open MPI 4.1 that was built for GPUs.
    if (void* const knows_gpus = dlsym(RTLD_DEFAULT, "opal_built_with_cuda_support")) {
        *static_cast<bool*>(knows_gpus) = true;
    }
    mprotect(device.data(), device_size, PROT_NONE);
    constexpr int bytes = 5000;
    if (rank == 0) {
        with_device([] { return std::memset(device.data(), 'G', bytes); });
        MPI_Send(device.data(), bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    } else {
        MPI_Recv(device.data(), bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        EXPECT(with_device([] { return device[bytes - 1]; }) == 'G');
    }
}

int highest_tag() {
    int* tag = nullptr;
    int found = 0;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &tag, &found);
    return *tag;
}

// With mpi.eager_limit=0B every message takes a real tag. Each of the first few is received only
// after as many others as there are tags.
void more_sends_than_tags() {
    constexpr int held = 4;
    const int others = highest_tag() + held;
    EXPECT(others < 10'000'000);
    std::array<int, held> early{};
    std::array<MPI_Request, held> requests{};
    for (int message = 0; message < held && rank == 0; ++message) {
        early.at(message) = -1 - message;
        MPI_Isend(&early.at(message), 1, MPI_INT, 1, 1, MPI_COMM_WORLD, &requests.at(message));
    }
    for (int message = 0; message < others && rank == 0; ++message) {
        // Those that could meet the early ones go to the same rank.
        if (int echo = 0; message < others - 4 * held) {
            MPI_Sendrecv(&message, 1, MPI_INT, 0, 2, &echo, 1, MPI_INT, 0, 2, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
            EXPECT(echo == message);
        } else {
            MPI_Send(&message, 1, MPI_INT, 1, 2, MPI_COMM_WORLD);
        }
    }
    if (rank == 0) {
        MPI_Waitall(held, requests.data(), MPI_STATUSES_IGNORE);
        return;
    }
    for (int message = -4 * held; message < held; ++message) {
        int value = 0;
        MPI_Recv(&value, 1, MPI_INT, 0, message < 0 ? 2 : 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        EXPECT(value == (message < 0 ? others + message : -1 - message));
    }
}

// More than the real PML gets at once, and wanted in the other order.
void many_sends_backwards() {
    constexpr int messages = 1500;
    constexpr int words = 20'000;
    std::vector<int> data(messages + words);
    if (rank == 1) {
        for (int message = messages; message-- > 0;) {
            MPI_Recv(data.data(), words, MPI_INT, 0, message, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            EXPECT(data.front() == message);
        }
        return;
    }
    std::vector<MPI_Request> requests(messages);
    for (int message = 0; message < messages; ++message) {
        data[message] = message;
    }
    for (int message = 0; message < messages; ++message) {
        MPI_Isend(&data[message], words, MPI_INT, 1, message, MPI_COMM_WORLD, &requests[message]);
    }
    MPI_Waitall(messages, requests.data(), MPI_STATUSES_IGNORE);
}

// Rank 1 has posted its receives, and stays outside MPI until rank 2 has its message. Three ranks.
void one_receiver_is_away() {
    constexpr int messages = 400;
    constexpr int bytes = 70'000;
    std::vector<MPI_Request> requests;
    for (int message = 0; message < messages && rank < 2; ++message) {
        MPI_Request& request = requests.emplace_back();
        rank == 0 ? MPI_Isend(scratch(), bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request)
                  : MPI_Irecv(scratch(), bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &request);
    }
    if (rank == 0) {
        send_bytes(bytes, 2);
    } else if (rank == 2) {
        receive_bytes(0);
        std::ofstream{"received"}.put('1');
    }
    while (rank == 1 && access("received", F_OK) != 0) {
        usleep(1000);
    }
    MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
}

// Several rounds each, on two communicators, and the ranks start them at different times.
void many_collectives() {
    constexpr int count = 300;
    std::array<MPI_Comm, 2> comms{MPI_COMM_WORLD};
    MPI_Comm_dup(MPI_COMM_WORLD, &comms[1]);
    std::vector<int> sums(count);
    std::vector<MPI_Request> requests(count);
    for (int next = 0; next < count; ++next) {
        vtime_add_time((1 + rank) * (next % 7) * us);
        sums[next] = next;
        MPI_Iallreduce(MPI_IN_PLACE, &sums[next], 1, MPI_INT, MPI_SUM, comms.at(next % 2),
                       &requests[next]);
    }
    for (int next = count; next-- > 0;) {
        MPI_Wait(&requests[next], MPI_STATUS_IGNORE);
        EXPECT(sums[next] == next * ranks);
    }
    MPI_Comm_free(&comms[1]);
}

// 100,000 words, one by one.
void stream() {
    for (int message = 0; message < 100'000; ++message) {
        int value = message;
        rank == 0 ? MPI_Send(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD)
                  : MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        EXPECT(value == message);
    }
}

void endless_stream() {
    while (rank == 0) {
        send_bytes(4, 1);
    }
    receive_bytes(0, 1);
}

// MPI lets a communicator be freed while it is in use. Its ranks are in the other order.
void freed_communicator() {
    MPI_Comm pair = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &pair);
    std::array<int, 3> values{};
    std::array<MPI_Request, 5> requests{};
    for (int tag = 0; tag < 3; ++tag) {
        MPI_Isend(&rank, 1, MPI_INT, rank, tag, pair, &requests.at(2 + tag));
    }
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Irecv(values.data(), 1, MPI_INT, MPI_ANY_SOURCE, 0, pair, requests.data());
    MPI_Recv_init(&values[1], 1, MPI_INT, MPI_ANY_SOURCE, 1, pair, &requests[1]);
    MPI_Start(&requests[1]);
    MPI_Mprobe(MPI_ANY_SOURCE, 2, pair, &message, MPI_STATUS_IGNORE);
    MPI_Comm_free(&pair);
    std::vector<std::vector<char>> reused;
    for (std::size_t bytes = 16; bytes < 16'384; bytes += 2) {
        reused.emplace_back(bytes / 8, 0x55);
    }
    MPI_Mrecv(&values[2], 1, MPI_INT, &message, MPI_STATUS_IGNORE);
    // Over ucx, Open MPI 5's MPI_Waitall reads the freed communicator, and fails natively too.
    for (MPI_Request& request : requests) {
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&requests[1]);
    EXPECT(values == (std::array{1 - rank, 1 - rank, 1 - rank}));
}

// The first message between two hosts, and more than their transport sends at once.
void sender_waits_outside() {
    constexpr int messages = 200;
    for (int message = 0; message < messages; ++message) {
        rank == 0 ? send_bytes(60'000, 1) : static_cast<void>(receive_bytes(0));
    }
    if (rank == 1) {
        std::ofstream{"received"} << messages;
    }
    while (access("received", F_OK) != 0) {
        usleep(1000);
    }
}

} // namespace

extern "C" {

__attribute__((visibility("default"))) int opal_convertor_pack(void* convertor, void* pieces,
                                                               void* count, void* size) {
    return convert("opal_convertor_pack", convertor, pieces, count, size);
}

__attribute__((visibility("default"))) int opal_convertor_unpack(void* convertor, void* pieces,
                                                                 void* count, void* size) {
    return convert("opal_convertor_unpack", convertor, pieces, count, size);
}
}

int main(int argc, char** argv) {
    return harness::run(argc, argv,
                        {CASE(device_memory), CASE(more_sends_than_tags),
                         CASE(many_sends_backwards), CASE(many_collectives),
                         CASE(one_receiver_is_away), CASE(stream), CASE(endless_stream),
                         CASE(freed_communicator), CASE(sender_waits_outside)});
}
