#include "tests/unit/scripted_job.hpp"
#include "timewarp/network/grouped_sharing.hpp"
#include "timewarp/network/network.hpp"

#include <gtest/gtest.h>

#include <algorithm>

namespace vtime::test::heavy {
namespace {

struct Job {
    Instant start;
    double bytes = 0;
    std::vector<LinkShare> route;
    Bandwidth cap = BandwidthSharing::no_cap;
};

// The jobs, in order of their starts, and the links' capacities.
struct Traffic {
    std::vector<Job> jobs;
    std::vector<Bandwidth> capacities;

    [[nodiscard]] Instant start_of(std::size_t job) const {
        return job < jobs.size() ? jobs[job].start : never;
    }
};

// With the exact solver, which sharing_test.cpp holds to the definition.
std::vector<Instant> exact_ends(const Traffic& traffic) {
    BandwidthSharing sharing{traffic.capacities};
    std::vector<Job> left = traffic.jobs; // from the last change of rate
    std::vector<Bandwidth> rates(left.size());
    std::vector<Instant> ends(left.size());
    EventQueue<FlowId> queue{left.size()};
    std::size_t next = 0;
    for (Instant now; now != never; now = std::min(queue.earliest(), traffic.start_of(next))) {
        while (queue.earliest() == now) {
            sharing.remove(queue.first());
            queue.set(queue.first(), never);
        }
        for (; traffic.start_of(next) == now; ++next) {
            sharing.add(id_at<FlowId>(next), left[next].route, left[next].cap);
        }
        for (const FlowId flow : sharing.reshare()) {
            Job& job = left[index_of(flow)];
            const Bandwidth before = std::exchange(rates[index_of(flow)], sharing.rate(flow));
            job.bytes = std::max(0.0, job.bytes - before.bytes_in(now - job.start));
            job.start = now;
            ends[index_of(flow)] = now + sharing.rate(flow).time_for(job.bytes);
            queue.set(flow, ends[index_of(flow)]);
        }
    }
    return ends;
}

std::vector<Instant> grouped_ends(const Traffic& traffic) {
    GroupedSharing sharing{traffic.capacities};
    ServiceClocks& clocks = sharing.clocks();
    std::vector<Instant> ends(traffic.jobs.size());
    std::size_t next = 0;
    for (Instant now; now != never; now = std::min(clocks.next_alarm(), traffic.start_of(next))) {
        clocks.advance(now);
        while (const std::optional<FlowId> flow = clocks.take_due()) {
            ends[index_of(*flow)] = now;
            sharing.remove(*flow);
        }
        for (; traffic.start_of(next) == now; ++next) {
            const Job& job = traffic.jobs[next];
            sharing.add(id_at<FlowId>(next), job.route, job.cap);
            clocks.set_alarm(id_at<FlowId>(next), job.bytes);
        }
        sharing.reshare();
    }
    return ends;
}

// Of any job's duration.
double largest_error(Traffic traffic) {
    std::ranges::stable_sort(traffic.jobs, {}, &Job::start);
    const std::vector<Instant> exact = exact_ends(traffic);
    const std::vector<Instant> grouped = grouped_ends(traffic);
    double largest = 0;
    for (std::size_t job = 0; job < exact.size(); ++job) {
        largest = std::max(largest, std::abs(to_seconds(grouped[job] - exact[job])) /
                                        to_seconds(exact[job] - traffic.jobs[job].start));
    }
    return largest;
}

LinkShare on(std::size_t link, float share = 1) {
    return {id_at<LinkId>(link), share};
}

// The first is capped at 1. The others split the 9 that are left: 6 each, of which the second
// loads the link with half. It ends after 2 s. The third then has 18 bytes to go, at 9.
TEST(GroupedSharing, SharesAndCapsGiveTheDerivedEnds) {
    const Traffic traffic{{{{}, 5, {on(0)}, {1}}, {{}, 12, {on(0, 0.5)}}, {{}, 30, {on(0)}}},
                          {{10}}};
    EXPECT_EQ(grouped_ends(traffic), (std::vector{Instant{5s}, Instant{2s}, Instant{4s}}));
}

Job random_job(std::mt19937& dice, std::size_t links) {
    Job job{Instant{dice() % 2000 * 1us}, static_cast<double>(10'000 + dice() % 200'000), {}};
    // Few routes, so that cohorts have several flows.
    const std::size_t route = dice() % 60;
    const std::size_t first = route % links;
    for (std::size_t hop = 0; hop <= route % 4; ++hop) {
        const float share = route % 3 == 0 ? static_cast<float>(1 + (route + hop) % 17) / 10 : 1;
        job.route.push_back(on((first + hop * (1 + route / 20)) % links, share));
    }
    if (dice() % 4 == 0) {
        job.cap = {5e7 * static_cast<double>(1 + dice() % 3)};
    }
    return job;
}

TEST(GroupedSharing, RandomFlowsEndWithinHalfAPercentOfTheExactSolver) {
    for (unsigned seed = 0; seed < 24; ++seed) {
        std::mt19937 dice{seed};
        Traffic traffic{{}, std::vector(10 + seed, Bandwidth{1e9})};
        // Some have ties, and some have links that are as good as ideal.
        for (Bandwidth& capacity : traffic.capacities) {
            capacity.bytes_per_second *= seed % 3 == 0 ? 1 : static_cast<double>(1 + dice() % 5);
        }
        if (seed % 4 == 0) {
            traffic.capacities[3] = traffic.capacities[4] = {1e21};
        }
        while (traffic.jobs.size() < 150) {
            const Job job = random_job(dice, traffic.capacities.size());
            if (job.route.size() > 2 || seed % 4 != 0) {
                traffic.jobs.push_back(job);
            }
        }
        EXPECT_LT(largest_error(traffic), 0.005) << seed;
    }
}

// Ranks have a link each way. All flows also cross two links of the node, whose capacity goes from
// being the only bottleneck to being none.
TEST(GroupedSharing, AnAlltoallOutOfStepEndsWithinHalfAPercentOfTheExactSolver) {
    constexpr std::size_t ranks = 20;
    for (const double memory : {3e10, 1.5e11, 1e12}) {
        std::mt19937 dice{1};
        Traffic traffic{{}, std::vector(2 * ranks, Bandwidth{1e10})};
        traffic.capacities.insert(traffic.capacities.end(), 2, {memory});
        for (std::size_t from = 0; from < ranks; ++from) {
            const Instant first{dice() % 3000 * 1ns};
            for (std::size_t step = 1; step < ranks; ++step) {
                traffic.jobs.push_back({first + step * 300ns,
                                        8192,
                                        {on(from), on(ranks + (from + step) % ranks), on(2 * ranks),
                                         on(2 * ranks + 1)}});
            }
        }
        EXPECT_LT(largest_error(traffic), 0.005) << memory;
    }
}

// The crowd fills the first link, and nearly the second, where one more flow gets what is left.
// As the crowd thins out, the least lag in its rate would be a large part of that flow's.
TEST(GroupedSharing, ALoneFlowBesideACrowdEndsWithinHalfAPercentOfTheExactSolver) {
    constexpr std::size_t crowd = 1000;
    constexpr std::size_t side_links = 30;
    Traffic traffic{{{{}, 1e6, {on(1)}}}, {{1e9}, {1.005e9}}};
    // These are nearly full, so that a new rate for the crowd takes many steps.
    traffic.capacities.insert(traffic.capacities.end(), side_links, {1.2e9 / side_links});
    for (std::size_t flow = 0; flow < crowd; ++flow) {
        traffic.jobs.push_back(
            {{}, 1e4 + 500 * static_cast<double>(flow), {on(0), on(1), on(2 + flow % side_links)}});
    }
    EXPECT_LT(largest_error(traffic), 0.005);
}

// Each sender in turn queues two transfers for rank 0, over its one link of 100 bytes a us. They
// start 1 us apart, so sender k has moved H(n - 1) - H(k) hundreds of bytes when the last starts,
// where H is the harmonic number. None ends before then.
class Incast : private FlowListener {
public:
    static constexpr std::size_t senders = 1200;
    static constexpr double bytes = 2000; // of each transfer
    static constexpr double send_buffer = 500;

    enum class Listener { none, plain, following };

    explicit Incast(Listener listener) : listener_{listener} {
        if (listener != Listener::none) {
            network_.observe(*this);
        }
    }

    // When each sender's first transfer ends, its second is buffered, and that ends.
    std::vector<std::vector<Duration>> run(Instant start) {
        for (std::size_t sender = 0; sender < senders; ++sender) {
            for (const std::uint64_t second : {0, 1}) {
                network_.submit_made([&] {
                    return Transfer{.ready = start + sender * 1us,
                                    .source = id_at<Rank>(sender + 1),
                                    .sequence = second,
                                    .bytes = bytes,
                                    .phase = MessagePhase::payload,
                                    .crosses_network = true,
                                    .reports_buffered = second == 1};
                });
            }
        }
        std::vector<std::vector<Duration>> times(senders);
        while (network_.next_event() != never) {
            for (const TransferEvent& event : network_.step()) {
                times[index_of(event.transfer.source) - 1].push_back(event.at - start);
            }
        }
        return times;
    }

    // By the time that a sender has moved so much, the link has carried what each has moved, and
    // has never been idle.
    static double seconds_until(std::size_t sender, double moved) {
        static const std::vector<double> lag = [] {
            std::vector<double> behind(senders);
            for (std::size_t later = 1; later < senders; ++later) {
                behind[later] = behind[later - 1] + 100.0 / static_cast<double>(later);
            }
            return behind;
        }();
        double carried = 0;
        for (const double other : lag) {
            carried += std::min(2 * bytes, moved + lag[sender] - other);
        }
        return carried / 100e6;
    }

    std::vector<double> told_bytes = std::vector<double>(senders);
    std::size_t intervals = 0;
    std::map<Instant, double> rate_steps;

private:
    void expect(MessageId /*message*/) const override {}
    [[nodiscard]] bool follows_rates() const override { return listener_ == Listener::following; }
    void transferred(const Transfer& transfer, const FlowInterval& interval) override {
        told_bytes[index_of(transfer.source) - 1] += interval.bytes;
        ++intervals;
        if (follows_rates() && interval.end > interval.start) {
            const double rate = interval.bytes / to_seconds(interval.end - interval.start);
            rate_steps[interval.start] += rate;
            rate_steps[interval.end] -= rate;
        }
    }

    Listener listener_;
    Platform platform_ = example_platform("mpi.send_buffer=500B");
    Fabric fabric_{platform_, senders + 1};
    Network network_{platform_, fabric_};
};

TEST(HeavySharing, AnIncastKeepsItsQueuesAndMarksAndIsExactEachTime) {
    Incast incast{Incast::Listener::none};
    const std::array moved{Incast::bytes, 2 * Incast::bytes - Incast::send_buffer,
                           2 * Incast::bytes};
    for (const Instant start : {Instant{}, Instant{1s}}) {
        const auto times = incast.run(start);
        for (std::size_t sender = 0; sender < Incast::senders; sender += 7) {
            for (std::size_t event = 0; event < moved.size(); ++event) {
                ASSERT_NEAR(to_seconds(times[sender].at(event)),
                            Incast::seconds_until(sender, moved[event]), 1e-9)
                    << sender;
            }
        }
    }
}

TEST(HeavySharing, AListenerGetsAllBytesInFewIntervalsAndChangesNoTime) {
    Incast plain{Incast::Listener::plain};
    Incast following{Incast::Listener::following};
    EXPECT_EQ(plain.run({}), following.run({}));
    for (const Incast* incast : {&plain, &following}) {
        for (const double told : incast->told_bytes) {
            ASSERT_NEAR(told, 2 * Incast::bytes, 1e-6);
        }
    }
    // One for each change of rate would be the square.
    EXPECT_LT(plain.intervals, Incast::senders * Incast::senders / 2);
    double load = 0;
    following.rate_steps.erase(std::prev(following.rate_steps.end()));
    for (const auto& [at, step] : following.rate_steps) {
        load += step;
        ASSERT_NEAR(load, 100e6, 5e6);
    }
}

// The seed decides in which order the ranks' posts reach the engine.
std::vector<Duration> alltoall_completions(unsigned seed) {
    constexpr std::size_t ranks = 32;
    ScriptedJob job{ranks};
    std::vector<ScriptedJob::Handle> receives;
    for (std::size_t rank = 0; rank < ranks; ++rank) {
        for (std::size_t step = 1; step < ranks; ++step) {
            receives.push_back(
                job.receive(id_at<Rank>(rank), 0s, id_at<Rank>((rank + step) % ranks)));
        }
        for (std::size_t step = 1; step < ranks; ++step) {
            job.send(id_at<Rank>(rank), (rank * rank % 17 + step) * 30us,
                     id_at<Rank>((rank + step) % ranks), 8192);
        }
    }
    job.run(seed);
    std::vector<Duration> completions(receives.size());
    std::ranges::transform(receives, completions.begin(),
                           [&](ScriptedJob::Handle receive) { return job.completed_at(receive); });
    return completions;
}

TEST(HeavySharing, TimesDoNotDependOnTheOrderOfPosts) {
    EXPECT_EQ(alltoall_completions(1), alltoall_completions(2));
}

} // namespace
} // namespace vtime::test::heavy
