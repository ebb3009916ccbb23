// Constructed traces on the example platform, where L is 100 us and 1 MB takes 10 ms.
#include "analysis/report/pictures.hpp"
#include "analysis/sweep/what_if.hpp"
#include "platform_models/config/platform_file.hpp"
#include "replay/observer_thread.hpp"
#include "tests/unit/scripted_trace.hpp"

#include <gtest/gtest.h>

namespace vtime::analysis_tests {
namespace {

using namespace std::chrono_literals;
using namespace scripted;
using Call = event::OneSided::Call;

class ScriptReader final : public RankReader {
public:
    explicit ScriptReader(const Script& script) : script_{script} {}
    const Event* next() override { return read_ < script_.size() ? &script_[read_++] : &finish_; }
    [[nodiscard]] std::string position() const override { return std::to_string(read_); }
    [[nodiscard]] std::uint64_t bytes_read() const override { return 0; }

private:
    const Script& script_;
    std::size_t read_ = 0;
    Event finish_ = event::Finish{};
};

class ScriptedTrace final : public Trace {
public:
    explicit ScriptedTrace(std::vector<Script> scripts)
        : scripts_{std::move(scripts)}, info_{.origin = "modelled", .ranks = scripts_.size()} {}
    [[nodiscard]] const TraceInfo& info() const override { return info_; }
    [[nodiscard]] std::unique_ptr<RankReader> read(Rank rank) const override {
        return std::make_unique<ScriptReader>(scripts_[index_of(rank)]);
    }

private:
    std::vector<Script> scripts_;
    TraceInfo info_;
};

constexpr ByteCount megabyte = 1'000'000;
constexpr std::array three_slots{Slot{0}, Slot{1}, Slot{2}};
constexpr ContextId window{7};

Event wait_for_first(std::size_t slots) {
    return event::Wait{.slots = std::span{three_slots}.first(slots)};
}
Event on_window(Call call, Rank target = any_source, ByteCount written = 0) {
    return event::OneSided{
        .call = call, .window = window, .target = target, .exclusive = true, .written = written};
}

ReplayPlan example_plan(const std::string& overrides = {}) {
    return {load_platform(VTIME_FIXTURES "/example.toml", overrides)};
}

Diagnosis diagnose(std::vector<Script> scripts, const std::string& overrides = {}) {
    const ScriptedTrace trace{std::move(scripts)};
    const ReplayPlan plan = example_plan(overrides);
    Diagnoser diagnoser;
    Diagnosis diagnosis = diagnoser.diagnosis(replay(trace, plan, &diagnoser));
    diagnosis.ideal = replay_on_ideal_network(trace, plan, {});
    return diagnosis;
}

// In whole microseconds: compute, latency, bandwidth, contention and overhead.
using Parts = std::array<std::int64_t, cost_names.size()>;
Parts parts_of(const Diagnosis& diagnosis) {
    Parts parts{};
    for (std::size_t cost = 0; cost < parts.size(); ++cost) {
        const Duration part = diagnosis.critical_path.part(id_at<Cost>(cost));
        parts.at(cost) = std::chrono::round<std::chrono::microseconds>(part).count();
        EXPECT_LT(std::chrono::abs(part - parts.at(cost) * 1us), 1ns);
    }
    return parts;
}

// Each round takes 1 ms of compute, and 200 us for each of two messages. That fills many batches.
TEST(ObserverThread, TellsItsObserverEverythingInOrder) {
    constexpr int rounds = 1000;
    std::vector<Script> scripts(2, {event::Category{"solve"}});
    append(scripts[0], {event::Burst{.added = 1ms}, send(1, 10'000), receive(1)}, rounds);
    append(scripts[1], {receive(0), send(0, 10'000)}, rounds);
    Diagnoser diagnoser;
    replaying::ObserverThread thread{diagnoser};
    const Diagnosis diagnosis =
        diagnoser.diagnosis(replay(ScriptedTrace{scripts}, example_plan(), &thread));
    EXPECT_EQ(parts_of(diagnosis), (Parts{rounds * 1000L, rounds * 200L, rounds * 200L, 0, 0}));
    EXPECT_NEAR(diagnosis.categories.at("solve").seconds(Activity::compute), 0.5, 1e-9);
    EXPECT_EQ(diagnosis.links.busiest.at(0).bytes, rounds * 10'000);
}

TEST(ObserverThread, PassesOnWhatItsObserverThrows) {
    struct Failing final : ReplayObserver {
        void sent(const Message& /*message*/) override { throw std::range_error{"full"}; }
    } failing;
    replaying::ObserverThread thread{failing};
    std::vector<Script> scripts(2);
    append(scripts[0], {send(1, 8)}, 2000);
    append(scripts[1], {receive(0)}, 2000);
    EXPECT_THROW(replay(ScriptedTrace{scripts}, example_plan(), &thread), std::range_error);
}

// Twenty messages of 100 B, one after another.
std::vector<Script> ping_pong() {
    std::vector<Script> ranks(2);
    for (int round = 0; round < 10; ++round) {
        ranks[0].insert(ranks[0].end(), {send(1, 100), receive(1)});
        ranks[1].insert(ranks[1].end(), {receive(0), send(0, 100)});
    }
    return ranks;
}

TEST(Diagnosis, AChainOfSmallMessagesIsBoundByLatency) {
    const Diagnosis diagnosis = diagnose(ping_pong());
    EXPECT_EQ(parts_of(diagnosis), (Parts{0, 2000, 20, 0, 0}));
    EXPECT_EQ(diagnosis.bottleneck(), Bottleneck::latency);
    // Rank 0 waits from each of its sends until that has arrived and is answered.
    EXPECT_DOUBLE_EQ(diagnosis.ranks[0].seconds(Activity::late_sender), 10 * 101e-6);
    EXPECT_FALSE(diagnosis.efficiencies().load_balance);
}

TEST(Diagnosis, EachMessageOfAChainPaysBothOverheads) {
    const Diagnosis diagnosis =
        diagnose(ping_pong(), "mpi.send_overhead=70us,mpi.recv_overhead=50us");
    EXPECT_EQ(parts_of(diagnosis), (Parts{0, 2000, 20, 0, 2400}));
    EXPECT_EQ(diagnosis.bottleneck(), Bottleneck::overhead);
}

TEST(Diagnosis, ALargeTransferIsBoundByBandwidth) {
    const Diagnosis diagnosis = diagnose({{send(1, megabyte)}, {receive(0)}});
    EXPECT_EQ(parts_of(diagnosis), (Parts{0, 300, 10'000, 0, 0}));
    EXPECT_EQ(diagnosis.bottleneck(), Bottleneck::bandwidth);
    ASSERT_EQ(diagnosis.links.busiest.size(), 2U);
    EXPECT_EQ(diagnosis.links.busiest[0].name, "node0 to switch");
    EXPECT_EQ(diagnosis.links.busiest[1].name, "switch to node1");
    EXPECT_NEAR(diagnosis.links.busiest[0].use, 10 / 10.3, 1e-9);
}

TEST(Diagnosis, WithinANodeTheLinksAreTheRanks) {
    const Diagnosis diagnosis = diagnose({{receive(1)}, {send(0, megabyte)}},
                                         "node.ranks=2,node.latency=1us,node.bandwidth=1GB/s");
    EXPECT_EQ(parts_of(diagnosis), (Parts{0, 3, 1000, 0, 0}));
    EXPECT_EQ(diagnosis.links.busiest.at(0).name, "to rank 0, within its node");
    EXPECT_EQ(diagnosis.links.busiest.at(1).name, "from rank 1, within its node");
}

TEST(Diagnosis, AnIncastIsBoundByContention) {
    const Script sender{send(0, megabyte)};
    for (const std::string overrides : {"", "nic.queue=20kB,nic.packet=10kB"}) {
        const Diagnosis diagnosis = diagnose({{started(receive(1), 0), started(receive(2), 1),
                                               started(receive(3), 2), wait_for_first(3)},
                                              sender,
                                              sender,
                                              sender},
                                             overrides);
        EXPECT_EQ(parts_of(diagnosis), (Parts{0, 300, 10'000, 20'000, 0}));
        EXPECT_EQ(diagnosis.bottleneck(), Bottleneck::contention);
        EXPECT_EQ(diagnosis.links.busiest.at(0).name, "switch to node0");
        EXPECT_NEAR(diagnosis.links.busiest[0].use, 30 / 30.3, 1e-9);
    }
}

TEST(Diagnosis, ToQueueBehindOnesOwnMessagesIsBandwidth) {
    std::vector<Script> ranks{Script(10, send(1, 50'000)), Script(11, receive(0))};
    ranks[0].emplace_back(send(1, 0));
    for (const std::string overrides : {"", "nic.queue=16kB", "mpi.control_queues=true"}) {
        EXPECT_EQ(parts_of(diagnose(ranks, overrides)), (Parts{0, 100, 5000, 0, 0})) << overrides;
    }
}

TEST(Diagnosis, AnImbalancedStepKeepsTheOthersWaitingInItsCollective) {
    constexpr Tag tag{-16};
    const Script idler{work(10ms), event::Category{"sync"}, receive(3, tag)};
    const Diagnosis diagnosis = diagnose(
        {idler, idler, idler, {work(40ms), send(0, 0, tag), send(1, 0, tag), send(2, 0, tag)}});
    EXPECT_EQ(parts_of(diagnosis), (Parts{40'000, 100, 0, 0, 0}));
    EXPECT_EQ(diagnosis.bottleneck(), Bottleneck::imbalance);
    EXPECT_DOUBLE_EQ(diagnosis.ranks[1].seconds(Activity::collective_wait), 30e-3);
    EXPECT_DOUBLE_EQ(diagnosis.categories.at("sync").seconds(Activity::collective_wait), 22.5e-3);
    EXPECT_EQ(diagnosis.categories.at("sync").seconds(Activity::compute), 0);
    EXPECT_EQ(diagnosis.mean.seconds(Activity::late_sender), 0);
    const Efficiencies efficiencies = diagnosis.efficiencies();
    EXPECT_NEAR(*efficiencies.load_balance, 17.5 / 40, 1e-9);
    EXPECT_NEAR(*efficiencies.serialisation, 1, 1e-9);
    EXPECT_NEAR(*efficiencies.transfer, 40 / 40.1, 1e-9);
    EXPECT_NEAR(*efficiencies.parallel, 17.5 / 40.1, 1e-9);
}

TEST(Diagnosis, RanksThatTakeTurnsAreBalancedButSerialised) {
    const Diagnosis diagnosis = diagnose(
        {{work(10ms), send(1, 0)}, {receive(0), work(10ms), send(2, 0)}, {receive(1), work(10ms)}});
    EXPECT_EQ(parts_of(diagnosis), (Parts{30'000, 200, 0, 0, 0}));
    EXPECT_EQ(diagnosis.bottleneck(), Bottleneck::serialisation);
    EXPECT_NEAR(*diagnosis.efficiencies().load_balance, 1, 1e-9);
    EXPECT_NEAR(*diagnosis.efficiencies().serialisation, 1.0 / 3, 1e-9);
}

TEST(Diagnosis, AHiddenTransferIsNotOnThePath) {
    const Diagnosis diagnosis =
        diagnose({{started(send(1, megabyte), 0), work(20ms), wait_for_first(1)},
                  {started(receive(0), 0), work(20ms), wait_for_first(1)}});
    EXPECT_EQ(parts_of(diagnosis), (Parts{20'000, 0, 0, 0, 0}));
    EXPECT_EQ(diagnosis.bottleneck(), Bottleneck::compute);
}

TEST(Diagnosis, AWaitForSeveralLastsUntilItsLatestSender) {
    // The small message is sent last, and arrives first.
    const Diagnosis diagnosis =
        diagnose({{started(receive(1), 0), started(receive(2), 1), wait_for_first(2)},
                  {work(1ms), send(0, megabyte)},
                  {work(4ms), send(0, 0)}});
    EXPECT_DOUBLE_EQ(diagnosis.ranks[0].seconds(Activity::late_sender), 4e-3);
    EXPECT_DOUBLE_EQ(diagnosis.ranks[0].seconds(Activity::transfer), 7.3e-3);
}

TEST(Diagnosis, ALateReceiverPutsItsComputeOnTheSendersPath) {
    const Script receiver{work(5ms), receive(0)};
    const Diagnosis large = diagnose({{send(1, megabyte), work(1ms)}, receiver});
    EXPECT_EQ(parts_of(large), (Parts{6000, 200, 10'000, 0, 0}));
    EXPECT_DOUBLE_EQ(large.ranks[0].seconds(Activity::late_receiver), 5e-3);

    event::Send synchronous = send(1, 1000);
    synchronous.mode = event::Send::Mode::synchronous;
    for (const std::string overrides : {"", "mpi.control_queues=true"}) {
        const Diagnosis small = diagnose({{synchronous}, receiver}, overrides);
        EXPECT_EQ(parts_of(small), (Parts{5000, 100, 0, 0, 0}));
        EXPECT_DOUBLE_EQ(small.ranks[0].seconds(Activity::late_receiver), 5e-3);
    }
}

TEST(Diagnosis, ARendezvousThatNeedsProgressWaitsForCompute) {
    const std::string overrides = "mpi.async_progress=false";
    const Diagnosis sender = diagnose(
        {{started(send(1, megabyte), 0), work(5ms), wait_for_first(1)}, {receive(0)}}, overrides);
    EXPECT_EQ(parts_of(sender), (Parts{5000, 100, 10'000, 0, 0}));
    EXPECT_DOUBLE_EQ(sender.ranks[1].seconds(Activity::late_sender), 5e-3);

    const Diagnosis receiver = diagnose(
        {{send(1, megabyte)}, {started(receive(0), 0), work(5ms), wait_for_first(1)}}, overrides);
    EXPECT_EQ(parts_of(receiver), (Parts{5000, 200, 10'000, 0, 0}));
    EXPECT_DOUBLE_EQ(receiver.ranks[0].seconds(Activity::late_receiver), 5e-3);
}

TEST(Diagnosis, AProbeWaitsForTheEnvelopeAlone) {
    const event::Probe probe{.pattern = receive(0).pattern};
    const Diagnosis diagnosis =
        diagnose({{work(1ms), send(1, 50'000)}, {probe, work(2ms), receive(0)}});
    EXPECT_EQ(parts_of(diagnosis), (Parts{3000, 100, 0, 0, 0}));
}

TEST(Diagnosis, APollLoopWaitsForItsSenderAndThenOvershoots) {
    // Polls are 7 us apart. The envelope comes at 1.1 ms, the payload 1 us later, and the 158th
    // poll finds both at 1.106 ms.
    const std::string overrides = "mpi.poll_overhead=7us";
    const Script sender{work(1ms), send(1, 100)};
    const event::Wait test{.kind = event::Wait::Kind::test,
                           .slots = std::span{three_slots}.first(1)};
    const Diagnosis tested = diagnose({sender, {started(receive(0), 0), test}}, overrides);
    EXPECT_EQ(parts_of(tested), (Parts{1000, 100, 1, 0, 5}));
    EXPECT_DOUBLE_EQ(tested.ranks[1].seconds(Activity::late_sender), 1e-3);

    const event::Probe probe{.pattern = receive(0).pattern, .polls = true};
    const Diagnosis probed = diagnose({sender, {probe, receive(0)}}, overrides);
    EXPECT_EQ(parts_of(probed), (Parts{1000, 100, 0, 0, 6}));
    EXPECT_DOUBLE_EQ(probed.ranks[1].seconds(Activity::late_sender), 1e-3);
}

TEST(Diagnosis, WorkBetweenFailedPollsIsCompute) {
    const Diagnosis diagnosis = diagnose({{event::Polls{.count = 20, .between = {.cpu = 3ms}}}});
    EXPECT_EQ(parts_of(diagnosis), (Parts{3000, 0, 0, 0, 2}));
}

TEST(Diagnosis, AFenceWaitsForTheLastWrite) {
    const Diagnosis diagnosis =
        diagnose({{on_window(Call::create), work(1ms), on_window(Call::access, Rank{1}, megabyte),
                   on_window(Call::fence)},
                  {on_window(Call::create), on_window(Call::fence)}});
    // Two barriers of one round, and the write's latency.
    EXPECT_EQ(parts_of(diagnosis), (Parts{1000, 300, 10'000, 0, 0}));
    EXPECT_DOUBLE_EQ(diagnosis.ranks[1].seconds(Activity::collective_wait), 11.1e-3);
    EXPECT_EQ(diagnosis.ranks[0].seconds(Activity::collective_wait), 0);
}

TEST(Diagnosis, AFenceWaitsForItsLastMember) {
    struct Partners final : Diagnoser {
        void occupy(Rank rank, Activity activity, Instant start, Instant end,
                    Rank partner) override {
            if (activity == Activity::collective_wait && end > start) {
                found[rank] = partner;
            }
        }
        std::map<Rank, Rank> found;
    } partners;
    const Script early{on_window(Call::create), on_window(Call::fence)};
    const Script late{on_window(Call::create), work(1ms), on_window(Call::fence)};
    replay(ScriptedTrace{{early, late, early}}, example_plan(), &partners);
    EXPECT_EQ(partners.found, (std::map<Rank, Rank>{{Rank{0}, Rank{1}}, {Rank{2}, Rank{1}}}));
}

TEST(Diagnosis, ALockPutsItsHoldersTimeOnThePath) {
    const Script locker{on_window(Call::create), on_window(Call::lock, Rank{0}), work(5ms),
                        on_window(Call::access, Rank{0}, 1000), on_window(Call::unlock, Rank{0})};
    const Diagnosis diagnosis = diagnose({{on_window(Call::create)}, locker, locker});
    // A barrier of two rounds; request, grant and unlock; grant, unlock and answer.
    EXPECT_EQ(parts_of(diagnosis), (Parts{10'000, 800, 20, 0, 0}));
    EXPECT_DOUBLE_EQ(diagnosis.ranks[2].seconds(Activity::lock_wait), 5.21e-3);
}

TEST(Connections, ForgetOnlyThoseThatAreIdle) {
    constexpr std::uint32_t ranks = 300;
    Connections connections{ranks};
    connections[connections.open(Rank{0}, Rank{1})].add(Cost::latency, 1us);
    for (std::uint32_t pair = 0; pair < ranks * ranks; ++pair) {
        const ConnectionId id = connections.open(Rank{pair / ranks}, Rank{pair % ranks});
        ASSERT_LT(index_of(id), ranks * ranks / 2);
        connections.close(id);
    }
    EXPECT_EQ(connections[connections.open(Rank{0}, Rank{1})].end(), Instant{1us});
}

TEST(Search, FindsWhereAChainSlowsByEachTolerance) {
    const ScriptedTrace trace{ping_pong()};
    const ReplayPlan plan = example_plan();
    std::vector<Curve> curves{{&plan, Axis::latency, {{1, {Instant{2020us}}}}},
                              {&plan, Axis::bandwidth, {{1, {Instant{2020us}}}}}};
    search_limits(trace, curves, usual_tolerances, {2});
    for (const double percent : usual_tolerances) {
        for (const auto& [curve, microseconds] : {std::pair{curves[0], 2000}, {curves[1], 20}}) {
            const double exact = 1 + 2020 * percent / 100 / microseconds;
            EXPECT_TRUE(curve.limit(percent).is_found);
            EXPECT_LE(curve.limit(percent).factor, exact * (1 + 1e-9));
            EXPECT_GE(curve.limit(percent).factor, exact / 1.002);
        }
    }
}

TEST(Search, FindsAKneeAndSaysWhenThereIsNone) {
    // The message is hidden until its 100 us of latency have become 10.5 ms.
    const ScriptedTrace trace{{{send(1, 0)}, {work(10ms), receive(0)}}};
    const ReplayPlan plan = example_plan();
    std::vector<Curve> curves{{&plan, Axis::latency, {{1, {Instant{10ms}}}}},
                              {&plan, Axis::bandwidth, {{1, {Instant{10ms}}}}}};
    search_limits(trace, curves, std::array{5.0}, {1});
    EXPECT_NEAR(curves[0].limit(5).factor, 104.5, 0.55);
    EXPECT_FALSE(curves[1].limit(5).is_found);
}

TEST(ActivityRaster, KeepsEachSlicesSharesAsTheSlicesGrow) {
    ActivityRaster raster{RankRows{1}, 4};
    raster.add(Rank{0}, Activity::compute, Instant{}, Instant{Duration{3}});
    raster.add(Rank{0}, Activity::compute, Instant{Duration{3}}, Instant{Duration{96}});
    raster.add(Rank{0}, Activity::transfer, Instant{Duration{96}}, Instant{Duration{128}});
    raster.add(Rank{0}, Activity::late_sender, Instant{Duration{128}}, Instant{Duration{192}},
               {Rank{2}, 31});
    raster.add(Rank{0}, Activity::overhead, Instant{Duration{192}}, Instant{Duration{200}});
    EXPECT_EQ(raster.slice(), Duration{64});
    // In base64, A is 0, C is 2, f is 31, g is 32 and / is 63. The slices are /, gf, AA/ACAf and
    // A/.
    EXPECT_EQ(raster.row_text(0, Instant{Duration{200}}), "/gfAA/ACAfA/");
}

} // namespace
} // namespace vtime::analysis_tests
