// The engine's ceiling: no application, no rings and no trace. Prints nanoseconds of processor time
// for a message, and then the last rank's finish in picoseconds.
//
//   engine ring RANKS STEPS [OVERRIDES]  8 KiB to both neighbours, between bursts of 1 to 1.05 ms
//   engine grid RANKS STEPS [OVERRIDES]  the same to four neighbours
//   engine pingpong 2 STEPS              8 bytes back and forth
//   engine pending 2 COUNT               that many receives, a quarter of them from any source, are
//                                        matched in a scrambled order
//   engine unexpected 2 COUNT            the same, but the messages come first
//   engine incast RANKS STEPS [OVERRIDES]       10 to 60 kB from each rank to rank 0
//   engine permutation RANKS STEPS [OVERRIDES]  the same to a random rank that no other sends to
//   engine alltoall RANKS STEPS [OVERRIDES]     8 KiB to every other rank, 300 ns apart
// In those three, ranks start up to 5 us apart.
#include "timewarp/engine.hpp"
#include "platform_models/config/platform_file.hpp"
#include "support/seeded.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <functional>
#include <numeric>

namespace vtime {
namespace {

using namespace std::chrono_literals;

class Job final : private NoticeSink {
public:
    // One rank's posts up to a wait for all its receives.
    class Step {
    public:
        void compute(Duration length) { now_ += length; }
        void send(std::size_t to, ByteCount bytes, Tag tag = {}) {
            post(post::Send{.destination = id_at<Rank>(to),
                            .tag = tag,
                            .bytes = bytes,
                            .sequence = job_.engine_.sends()});
        }
        void receive(Rank from, Tag tag = {}) {
            post(post::Receive{id_at<RequestId>(receives_++), {{}, from, tag}});
        }

        std::size_t rank;
        std::uint64_t number;

    private:
        friend Job;
        Step(Job& job, Rank own, Instant now)
            : rank{index_of(own)}, number{job.steps_taken_[rank]++}, job_{job}, now_{now} {}

        template <class Action> void post(const Action& action) {
            job_.engine_.post(id_at<Rank>(rank), now_, action);
        }
        void wait() {
            for (std::size_t request = 0; request < receives_; ++request) {
                post(post::Await{id_at<RequestId>(request)});
            }
            post(post::Block{post::Until::all_awaited});
        }

        Job& job_;
        Instant now_;
        std::size_t receives_ = 0;
    };

    Job(std::size_t ranks, const std::string& overrides)
        : engine_{load_platform("default", overrides), ranks, *this}, steps_taken_(ranks) {
        engine_.tell_completions_late();
        for (std::size_t rank = 0; rank < ranks; ++rank) {
            released_.emplace_back(id_at<Rank>(rank), Instant{});
        }
    }

    void run(std::uint64_t steps, const std::function<void(Step&)>& script) {
        const std::clock_t start = std::clock();
        for (; !engine_.all_finished(); engine_.advance()) {
            for (const auto& [rank, now] : released_) {
                if (Step step{*this, rank, now}; step.number < steps) {
                    script(step);
                    step.wait();
                } else {
                    step.post(post::Finish{});
                }
            }
            released_.clear();
        }
        const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
        fmt::print("{:.0f} {}\n", 1e9 * seconds / static_cast<double>(engine_.sends()),
                   latest_.time_since_epoch().count());
    }

private:
    void notify(Rank rank, const Notice& notice) override {
        if (const auto* release = std::get_if<notice::Released>(&notice)) {
            released_.emplace_back(rank, release->at);
            latest_ = std::max(latest_, release->at);
        }
    }

    Engine engine_;
    std::vector<std::uint64_t> steps_taken_;
    std::vector<std::pair<Rank, Instant>> released_;
    Instant latest_;
};

void exchange_halos(Job::Step& step, std::size_t ranks, std::span<const std::size_t> offsets) {
    step.compute(1ms +
                 Duration{scrambled(step.number * ranks + step.rank) % Duration{50us}.count()});
    for (const std::size_t offset : offsets) {
        const std::size_t peer = step.rank + offset - (step.rank + offset < ranks ? 0 : ranks);
        step.receive(id_at<Rank>(peer));
        step.send(peer, 8192);
    }
}

void play_pingpong(Job::Step& step) {
    if (step.rank == 0 || step.number > 0) {
        step.send(1 - step.rank, 8);
    }
    step.receive(id_at<Rank>(1 - step.rank));
}

void match_scrambled(Job::Step& step, std::size_t count, bool messages_first) {
    constexpr std::size_t prime = 2'147'483'647;
    if ((step.rank == 0) == messages_first) {
        step.compute(1s);
    }
    for (std::size_t index = 0; index < count; ++index) {
        if (step.rank == 0) {
            step.receive(index % 4 == 0 ? any_source : Rank{1}, id_at<Tag>(index));
        } else {
            step.send(0, 8, id_at<Tag>(index * prime % count));
        }
    }
}

void start_out_of_step(Job::Step& step) {
    step.compute(Duration{scrambled(step.rank) % Duration{5us}.count()});
}

ByteCount unequal_size(const Job::Step& step) {
    return 10'000 + scrambled(~step.rank) % 50'000;
}

void send_incast(Job::Step& step, std::size_t ranks) {
    start_out_of_step(step);
    if (step.rank != 0) {
        step.send(0, unequal_size(step));
        return;
    }
    for (std::size_t from = 1; from < ranks; ++from) {
        step.receive(id_at<Rank>(from));
    }
}

// The ranks, in a random order, make one ring.
std::vector<std::size_t> random_successors(std::size_t ranks) {
    std::vector<std::size_t> order(ranks);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [ranks](std::size_t rank) { return scrambled(ranks + rank); });
    std::vector<std::size_t> successors(ranks);
    for (std::size_t place = 0; place < ranks; ++place) {
        successors[order[place]] = order[(place + 1) % ranks];
    }
    return successors;
}

void send_alltoall(Job::Step& step, std::size_t ranks) {
    start_out_of_step(step);
    for (std::size_t ahead = 1; ahead < ranks; ++ahead) {
        step.receive(id_at<Rank>((step.rank + ranks - ahead) % ranks));
    }
    for (std::size_t ahead = 1; ahead < ranks; ++ahead) {
        step.compute(300ns);
        step.send((step.rank + ahead) % ranks, 8192);
    }
}

} // namespace
} // namespace vtime

// NOLINTNEXTLINE(bugprone-exception-escape): a failure may end this program
int main(int argc, char** argv) {
    using vtime::Job;
    const std::vector<std::string> words(argv + 1, argv + argc);
    const std::string& work = words.at(0);
    const std::size_t ranks = std::stoul(words.at(1));
    const std::size_t count = std::stoul(words.at(2));
    Job job{ranks, words.size() > 3 ? words[3] : ""};
    if (work == "ring" || work == "grid") {
        const auto width = static_cast<std::size_t>(std::sqrt(ranks));
        const std::array offsets{std::size_t{1}, ranks - 1, width, ranks - width};
        const auto used = std::span{offsets}.first(work == "ring" ? 2 : 4);
        job.run(count, [&](Job::Step& step) { vtime::exchange_halos(step, ranks, used); });
    } else if (work == "incast") {
        job.run(count, [&](Job::Step& step) { vtime::send_incast(step, ranks); });
    } else if (work == "alltoall") {
        job.run(count, [&](Job::Step& step) { vtime::send_alltoall(step, ranks); });
    } else if (work == "permutation") {
        const std::vector<std::size_t> successors = vtime::random_successors(ranks);
        job.run(count, [&](Job::Step& step) {
            vtime::start_out_of_step(step);
            step.receive(vtime::any_source);
            step.send(successors[step.rank], vtime::unequal_size(step));
        });
    } else if (work == "pingpong") {
        // Rank 0's last ball is not returned.
        job.run(count, [&](Job::Step& step) {
            if (step.rank == 1 || step.number + 1 < count) {
                vtime::play_pingpong(step);
            } else {
                step.send(1, 8);
            }
        });
    } else {
        job.run(1,
                [&](Job::Step& step) { vtime::match_scrambled(step, count, work != "pending"); });
    }
}
