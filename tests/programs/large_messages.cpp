// Very large messages, on fixtures/example.toml with compute=off.
#include "tests/programs/harness.hpp"

#include <cstdint>
#include <numeric>

namespace {

void transfer(int words, double handshake) {
    std::vector<std::uint64_t> data(static_cast<std::size_t>(words));
    if (rank == 0) {
        std::iota(data.begin(), data.end(), 1);
        MPI_Send(data.data(), words, MPI_UINT64_T, 1, 0, MPI_COMM_WORLD);
        return;
    }
    MPI_Status status{};
    MPI_Recv(data.data(), words, MPI_UINT64_T, 0, 0, MPI_COMM_WORLD, &status);
    EXPECT_NOW(handshake + 100 * us + 8.0 * words * 10 * ns);
    EXPECT(count_of(status, MPI_UINT64_T) == words);
    for (std::size_t i = 0; i < data.size(); ++i) {
        EXPECT(data[i] == i + 1);
    }
}

constexpr int words_past_2_gib = (1 << 28) + 1000;

void of_400_megabytes() {
    transfer(50 * megabyte, 200 * us);
}

void past_2_gib() {
    transfer(words_past_2_gib, 200 * us);
}

// With mpi.eager_limit=4GiB, so that it goes through vtime's own copy.
void eager_past_2_gib() {
    transfer(words_past_2_gib, 0);
}

} // namespace

int main(int argc, char** argv) {
    return harness::run(argc, argv,
                        {CASE(of_400_megabytes), CASE(past_2_gib), CASE(eager_past_2_gib)});
}
