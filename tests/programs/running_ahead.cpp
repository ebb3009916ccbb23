// Ranks that seldom need to know the time, so that they run ahead of the engine.
#include "tests/programs/dice.hpp"
#include "tests/programs/harness.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <fstream>
#include <thread>

namespace {

constexpr int largest = 70'000; // a rendezvous
constexpr int tags = 3;

struct Message {
    int source;
    int tag;
    int bytes;
    bool is_synchronous;
};

// Seeded traffic. The digest holds all that virtual time decides.
class Traffic {
public:
    std::uint64_t run(int rounds) {
        for (round_ = 0; round_ < rounds; ++round_) {
            send_all();
            receive_all();
            finish_round();
        }
        return digest_;
    }

private:
    using Content = std::array<int, largest / sizeof(int)>;

    void note(std::uint64_t value) { digest_ = (digest_ ^ value) * 0x100000001b3 + 1; }

    void send_all() {
        incoming_.clear();
        requests_.clear();
        const bool is_simple = !shared_.one_in(4);
        const int count = shared_.below(3 * static_cast<std::size_t>(ranks));
        for (int index = 0; index < count; ++index) {
            const int destination = shared_.below(ranks);
            const Message message{shared_.below(ranks), round_ * tags + shared_.below(tags),
                                  !is_simple && shared_.one_in(4) ? largest
                                                                  : 4 + shared_.below(900),
                                  !is_simple && shared_.one_in(8)};
            if (destination == rank) {
                incoming_.push_back(message);
            }
            if (message.source == rank) {
                int* const data = sent_.at(index).data();
                *data = index;
                (message.is_synchronous ? MPI_Issend : MPI_Isend)(
                    data, message.bytes, MPI_BYTE, destination, message.tag, MPI_COMM_WORLD,
                    &requests_.emplace_back());
            }
        }
        if (is_simple && own_.one_in(2)) {
            complete_all();
        }
    }

    void receive_all() {
        const int style = own_.below(12);
        for (std::size_t left = style == 0 ? 0 : incoming_.size(); left > 1; --left) {
            std::swap(incoming_[left - 1], incoming_[own_.below(left)]);
        }
        MPI_Message claimed = MPI_MESSAGE_NULL;
        for (std::size_t place = 0; place < incoming_.size(); ++place) {
            const Message& message = incoming_[place];
            const int tag = style == 0 ? MPI_ANY_TAG : message.tag;
            if (style == 1 && place == 0) {
                MPI_Mprobe(message.source, tag, MPI_COMM_WORLD, &claimed, MPI_STATUS_IGNORE);
            } else if (style == 2 && message.tag % tags == 0) {
                start_receive(place, MPI_ANY_SOURCE, tag);
            } else if (style < 7) {
                MPI_Recv(received_.at(place).data(), largest, MPI_BYTE, message.source, tag,
                         MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            } else {
                start_receive(place, message.source, tag);
            }
        }
        if (claimed != MPI_MESSAGE_NULL) {
            MPI_Mrecv(received_[0].data(), largest, MPI_BYTE, &claimed, MPI_STATUS_IGNORE);
        }
        if (style == 7 && !incoming_.empty()) {
            cancel_last();
        }
        own_.one_in(8) ? complete_one_by_one() : complete_all();
        for (std::size_t place = 0; place < incoming_.size(); ++place) {
            note(received_[place][0]);
        }
    }

    void start_receive(std::size_t place, int source, int tag) {
        MPI_Irecv(received_.at(place).data(), largest, MPI_BYTE, source, tag, MPI_COMM_WORLD,
                  &requests_.emplace_back());
    }

    void cancel_last() {
        MPI_Cancel(&requests_.back());
        MPI_Status status{};
        MPI_Wait(&requests_.back(), &status);
        int cancelled = 0;
        MPI_Test_cancelled(&status, &cancelled);
        note(cancelled);
        if (cancelled != 0) {
            start_receive(incoming_.size() - 1, incoming_.back().source, incoming_.back().tag);
        }
    }

    void complete_all() {
        MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
    }

    void complete_one_by_one() {
        MPI_Ibarrier(MPI_COMM_SELF, &requests_.emplace_back());
        for (int index = 0; index != MPI_UNDEFINED; note(index)) {
            MPI_Waitany(static_cast<int>(requests_.size()), requests_.data(), &index,
                        MPI_STATUS_IGNORE);
        }
    }

    void finish_round() {
        static Dice host{std::random_device{}()};
        if (shared_.one_in(3)) {
            int sum = 1;
            MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
            EXPECT(sum == ranks);
        }
        if (own_.one_in(20)) {
            note(std::bit_cast<std::uint64_t>(MPI_Wtime()));
        }
        if (own_.one_in(50)) {
            note((std::chrono::steady_clock::now() - start_).count());
        }
        if (own_.one_in(30)) {
            vtime_category(own_.one_in(2) ? "odd" : "");
            vtime_add_time(own_.below(500) * us);
        }
        if (host.one_in(100)) {
            usleep(static_cast<useconds_t>(host.below(1000)));
        }
    }

    Dice shared_{1}; // the same on every rank
    Dice own_{static_cast<std::uint64_t>(rank) + 2};
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
    int round_ = 0;
    std::vector<Message> incoming_;
    std::vector<MPI_Request> requests_;
    std::vector<Content> sent_ = std::vector<Content>(3 * static_cast<std::size_t>(ranks));
    std::vector<Content> received_ = sent_;
    std::uint64_t digest_ = 0;
};

void random_traffic() {
    std::uint64_t digest = Traffic{}.run(1500);
    MPI_Allreduce(MPI_IN_PLACE, &digest, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0) {
        std::printf("digest %016lx\n", digest);
    }
}

// The last bit of a sum depends on the order, and so does the sign of the larger of two zeros.
std::uint64_t reduce_at_random(Dice& shared, Dice& own, MPI_Comm comm) {
    const int count = shared.one_in(2) ? 1 : 1 + shared.below(40);
    const bool is_sum = shared.one_in(2);
    const bool in_place = shared.one_in(2);
    std::array<double, 40> sent{};
    for (double& value : sent) {
        value = (own.one_in(2) ? 1 : -1) * (is_sum ? 1.0 / (1 + own.below(1000)) : 0.0);
    }
    std::array received = sent;
    MPI_Allreduce(in_place ? MPI_IN_PLACE : sent.data(), received.data(), count, MPI_DOUBLE,
                  is_sum ? MPI_SUM : MPI_MAX, comm);
    struct {
        double value;
        int rank;
    } least{static_cast<double>(own.below(4)), rank};
    MPI_Allreduce(MPI_IN_PLACE, &least, 1, MPI_DOUBLE_INT, MPI_MINLOC, comm);
    auto digest = static_cast<std::uint64_t>(least.rank);
    for (const double value : received) {
        digest = std::rotl(digest, 7) + std::bit_cast<std::uint64_t>(value);
    }
    return digest;
}

// In some rounds rank 0 has a receive pending, and so cannot delegate.
void small_collectives() {
    MPI_Comm part = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 3 == 1 ? 1 : 0, -rank, &part);
    Dice shared{1};
    Dice own{2 + static_cast<std::uint64_t>(rank)};
    std::uint64_t digest = 0;
    for (int round = 0; round < 80; ++round) {
        const bool has_message = shared.one_in(5);
        MPI_Request pending = has_message && rank == 0 ? start_receive(1) : MPI_REQUEST_NULL;
        vtime_add_time(own.below(300) * us);
        MPI_Comm comm = shared.one_in(2) ? part : MPI_COMM_WORLD;
        if (shared.one_in(4)) {
            MPI_Barrier(comm);
        } else {
            digest = std::rotl(digest, 1) + reduce_at_random(shared, own, comm);
        }
        if (has_message && rank == 1) {
            send_bytes(8, 0);
        }
        int index = 0;
        MPI_Waitany(1, &pending, &index, MPI_STATUS_IGNORE);
    }
    MPI_Comm_free(&part);
    MPI_Reduce(rank == 0 ? MPI_IN_PLACE : &digest, &digest, 1, MPI_UINT64_T, MPI_SUM, 0,
               MPI_COMM_WORLD);
    if (rank == 0) {
        std::printf("digest %016lx\n", digest);
    }
}

void sizes_that_differ() {
    MPI_Allreduce(MPI_IN_PLACE, scratch(), rank == 0 ? 1 : 2, MPI_CHAR, MPI_MAX, MPI_COMM_WORLD);
}

// Rank 1 makes a file once it has 50 kB, sent at 300 ms. Rank 2 waits for that file.
void signal_by_file() {
    if (rank == 0) {
        vtime_add_time(300 * ms);
        send_bytes(50'000, 1);
    } else if (rank == 1) {
        receive_bytes(0);
        const std::ofstream flag{"flag"};
    } else {
        while (access("flag", F_OK) != 0) {
            usleep(1000);
        }
    }
}

// With compute=off, rank 2 holds time at zero until it sees the file.
void leaves_before_the_engine() {
    signal_by_file();
    if (rank == 1) {
        EXPECT_NOW(300.6 * ms);
    }
}

void stays_for_the_engine() {
    signal_by_file();
    EXPECT(MPI_Wtime() > 300 * ms);
}

// Each reader comes after a wait of a second that rank 2 keeps the engine from ending for a while.
void every_reader_sees_the_wait() {
    const auto start = std::chrono::steady_clock::now();
    for (int turn = 1; turn <= 3; ++turn) {
        const auto has_passed = [&] {
            return std::chrono::steady_clock::now() - start > turn * std::chrono::milliseconds{999};
        };
        if (rank == 0) {
            vtime_add_time(1);
            send_bytes(8, 1);
        } else if (rank == 2) {
            usleep(30'000);
            vtime_add_time(1);
        } else if (receive_bytes(0); turn == 1) {
            EXPECT(has_passed());
        } else if (turn == 2) {
            std::thread{[&] { EXPECT(has_passed()); }}.join();
        } else if (const pid_t child = fork(); child == 0) {
            std::_Exit(has_passed() ? 0 : 1);
        } else {
            int status = -1;
            EXPECT(waitpid(child, &status, 0) == child && status == 0);
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

// The engine drops the first message. Its context is used again.
void message_on_a_freed_communicator() {
    for (const int round : {1, 2}) {
        MPI_Comm comm = MPI_COMM_NULL;
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        int value = round;
        if (rank == 0) {
            MPI_Send(&value, 1, MPI_INT, 1, 0, comm);
        } else if (round == 2) {
            MPI_Recv(&value, 1, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE);
            EXPECT(value == 2);
        }
        MPI_Comm_free(&comm);
    }
}

} // namespace

int main(int argc, char** argv) {
    return harness::run(argc, argv,
                        {CASE(random_traffic), CASE(small_collectives), CASE(sizes_that_differ),
                         CASE(leaves_before_the_engine), CASE(stays_for_the_engine),
                         CASE(every_reader_sees_the_wait), CASE(message_on_a_freed_communicator)});
}
