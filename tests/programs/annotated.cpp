// The annotations of vtime.h, on fixtures/example.toml.
#include "annotations/vtime.h"
#include "tests/programs/harness.hpp"

#include <unistd.h>

#include <string>

namespace {

void natively() {
    EXPECT(vtime_active() == 0);
    vtime_category("halo");
    vtime_add_time(1000);
    vtime_pause();
    for (int step = 0; step < 3; ++step) {
        EXPECT(vtime_sample_begin("kernel", 1) == 1);
        vtime_sample_end("kernel");
    }
    EXPECT(MPI_Wtime() < 500);
}

void exchange(int bytes) {
    rank == 0 ? send_bytes(bytes, 1) : void(receive_bytes(0));
}

// With compute=off. The test reads the summary.
void categories() {
    EXPECT(vtime_active() == 1);
    vtime_category("halo");
    exchange(megabyte);
    vtime_category("a \"quoted\"\nname");
    vtime_add_time(2);
    vtime_category(nullptr);
    exchange(megabyte);
    vtime_category("halo");
    exchange(megabyte);
    MPI_Pcontrol(0);
    exchange(megabyte);
    vtime_add_time(5);
    MPI_Pcontrol(1);
    EXPECT_NOW(7 + 4 * 10.3 * ms);
}

void paused() {
    const double start = MPI_Wtime();
    vtime_pause();
    vtime_pause();
    usleep(200'000);
    vtime_resume();
    usleep(200'000);
    exchange(megabyte);
    vtime_resume();
    EXPECT_NEAR(MPI_Wtime() - start, 50 * ms, 39.8 * ms);
    usleep(200'000);
    EXPECT(MPI_Wtime() - start > 0.2);
}

// The runs take 1, 2 and 3 s, so each of the seven skipped ones is charged 2 s.
void sampled() {
    vtime_pause();
    EXPECT(vtime_sample_begin("kernel", 3) == 1); // a warm-up, and no sample
    vtime_sample_end("kernel");
    vtime_resume();
    int runs = 0;
    for (int step = 0; step < 10; ++step) {
        if (vtime_sample_begin("kernel", 3) != 0) {
            vtime_add_time(++runs);
            vtime_sample_end("kernel");
        }
    }
    EXPECT(runs == 3);
    EXPECT_NEAR(MPI_Wtime(), 20, 0.1);
}

void sampled_communication() {
    vtime_sample_begin("kernel", 3);
    exchange(8);
    vtime_sample_end("kernel");
}

void negative_time() {
    vtime_add_time(-1);
}

void lone_resume() {
    vtime_resume();
}

void endless_categories() {
    for (int step = 0; step < 1000; ++step) {
        vtime_category(std::to_string(step).c_str());
    }
}

} // namespace

int main(int argc, char** argv) {
    vtime_category("before MPI_Init");
    return harness::run(argc, argv,
                        {CASE(natively), CASE(categories), CASE(paused), CASE(sampled),
                         CASE(sampled_communication), CASE(negative_time), CASE(lone_resume),
                         CASE(endless_categories)});
}
