#include "calibration/measurements.hpp"

#include "calibration/figures.hpp"

#include <algorithm>

namespace vtime::calibration {
namespace {

constexpr ByteCount most_bytes = 16 * mebibyte;
// No transfer takes more than about twice this, so a slow network takes no longer than a fast one.
constexpr double longest_transfer = 0.2;
constexpr double round_seconds = 0.01;
constexpr double trial_seconds = 0.1;

class Measurer {
public:
    explicit Measurer(Testbed& testbed) : testbed_{testbed} { measured_.layout = testbed.layout(); }

    Measurements take() {
        testbed_.show_progress(0, "warming up");
        warm_up();
        testbed_.show_progress(8, "other ranks");
        measure_other_ranks();
        testbed_.show_progress(15, "eager limit");
        find_eager_limit();
        // Other work on a host only adds time, and comes in spells. So the quickest pass counts.
        for (int pass = 0; pass < 3; ++pass) {
            testbed_.show_progress(20 + 22 * pass, "round trips and overheads");
            measure_round_trips();
            measure_overheads();
            hold_out();
            testbed_.show_progress(32 + 22 * pass, "bandwidth");
            measure_bandwidth();
        }
        testbed_.show_progress(86, "rendezvous");
        measure_rendezvous();
        measure_start_calls();
        return measured_;
    }

private:
    double once(const Trial& trial) { return to_seconds(testbed_.run(trial.scripts()).at(0)); }

    // `expected` is about what one repeat takes, pauses included.
    Measurement measure(Trial trial, double expected, int least_rounds = 1) {
        trial.repeats = static_cast<int>(std::clamp(round_seconds / expected, 1.0, 100.0));
        trial.rounds = static_cast<int>(std::clamp(trial_seconds / expected / trial.repeats,
                                                   static_cast<double>(least_rounds), 15.0));
        const Readings readings = testbed_.run(trial.scripts());
        return {std::move(trial), readings};
    }

    void keep_quickest(BySize& series, ByteCount bytes, const Trial& trial, double expected,
                       int least_rounds = 1) {
        const Measurement measurement = measure(trial, expected, least_rounds);
        Measurement& kept = series.emplace(bytes, measurement).first->second;
        kept = measurement.seconds < kept.seconds ? measurement : kept;
    }

    // Roughly, one way.
    [[nodiscard]] double guess(ByteCount bytes) const {
        return latency_ + static_cast<double>(bytes) * seconds_per_byte_;
    }

    // Connections open, and buffers grow, on first use.
    void warm_up() {
        once(ping_pong(0));
        latency_ = measure(ping_pong(0), 1e-3).seconds / 2;
        double one_way = 0;
        for (measured_.largest = 16 * kibibyte;
             one_way < longest_transfer && measured_.largest < most_bytes;) {
            measured_.largest *= 2;
            one_way =
                std::min(once(ping_pong(measured_.largest)), once(ping_pong(measured_.largest))) /
                2;
        }
        seconds_per_byte_ = one_way / static_cast<double>(measured_.largest);
        measured_.large = measured_.largest / 4;
        once(exchange(measured_.largest, {}));
    }

    void measure_full_node() {
        std::vector roles{Role::leader, Role::peer};
        roles.insert(roles.end(), measured_.layout.has_third() ? 1 : 0, Role::third);
        roles.insert(roles.end(), measured_.layout.has_neighbour() ? 1 : 0, Role::neighbour);
        for (int pass = 0; pass < 5 && roles.size() > 2; ++pass) {
            keep_quickest(measured_.among_all, 0, all_pairs(roles), 4 * guess(0));
            keep_quickest(measured_.between_two, 0, all_pairs({Role::leader, Role::peer}),
                          2 * guess(0));
        }
    }

    void measure_other_ranks() {
        const ByteCount large = measured_.large;
        measure_full_node();
        if (measured_.layout.has_third()) {
            once(fan_out(large));
            measured_.two_at_once = measure(fan_out(large), 2 * guess(large), 3);
            measured_.beside_send =
                measure(round_trip_behind(large, Role::third, from_seconds(guess(large) / 2)),
                        guess(large), 7);
            testbed_.dismiss(Role::third);
        }
        if (measured_.layout.has_neighbour()) {
            measured_.local_round_trip = measure(ping_pong(0, Role::neighbour), 1e-6);
            measured_.local_send_call = measure(send_call(0, {}, Role::neighbour), 1e-6);
            measured_.local_large_round_trip = measure(ping_pong(mebibyte, Role::neighbour), 1e-3);
            testbed_.dismiss(Role::neighbour);
        }
    }

    // A send that the host delays looks like a rendezvous, so one quick try in three is enough.
    bool is_eager(ByteCount bytes) {
        const double delay = 1e-3 + 4 * guess(bytes);
        const Trial trial = send_to_late_receiver(bytes, from_seconds(delay));
        for (int tries = 0; tries < 3; ++tries) {
            if (once(trial) < delay * 3 / 4) {
                return true;
            }
        }
        return false;
    }

    void find_eager_limit() {
        ByteCount eager = 0;
        ByteCount waits = 1;
        for (; is_eager(waits); waits *= 2) {
            if (waits >= measured_.large) {
                return;
            }
            eager = waits;
        }
        while (waits - eager > 1) {
            const ByteCount middle = (eager + waits) / 2;
            (is_eager(middle) ? eager : waits) = middle;
        }
        measured_.eager_limit = eager;
    }

    void measure_round_trips() {
        std::vector<ByteCount> sizes{0};
        for (ByteCount bytes = 64; bytes <= measured_.largest; bytes *= 2) {
            sizes.push_back(bytes);
        }
        if (const auto limit = measured_.eager_limit) {
            sizes.insert(sizes.end(), {*limit, *limit + 1});
        }
        for (const ByteCount bytes : sizes) {
            keep_quickest(measured_.round_trips, bytes, ping_pong(bytes), 2 * guess(bytes));
            if (bytes <= measured_.large / 8) {
                keep_quickest(measured_.rested_round_trips, bytes,
                              rested_ping_pong(bytes, from_seconds(guess(bytes))),
                              6 * guess(bytes));
            }
        }
    }

    void measure_overheads() {
        measured_.clock_seconds = measure(clock_alone(), 1e-6).seconds;
        measured_.probe_seconds = measure(failed_probe(), 1e-6).seconds;
        const double rest = 4 * guess(0);
        keep_quickest(measured_.send_calls, 0, send_call(0, from_seconds(rest)), 2 * rest);
        keep_quickest(measured_.receive_calls, 0, receive_call(from_seconds(rest)), rest);
    }

    void measure_bandwidth() {
        for (ByteCount bytes = measured_.largest; bytes >= kibibyte; bytes /= 4) {
            const ByteCount messages = measured_.messages_in_stream(bytes);
            keep_quickest(measured_.streams, bytes, stream(bytes, messages),
                          guess(bytes * messages));
        }
        const ByteCount large = measured_.large;
        keep_quickest(measured_.exchanges, large, exchange(large, from_seconds(guess(large) / 8)),
                      guess(large), 5);
    }

    void measure_rendezvous() {
        const ByteCount large = measured_.large;
        if (measured_.eager_limit.value_or(large) >= large) {
            return;
        }
        const double transfer = measured_.one_way(large);
        measured_.after_computing =
            measure(wait_after_computing(large, from_seconds(2 * transfer)), 3 * transfer, 3);
        measured_.behind_send =
            measure(round_trip_behind(large, Role::peer, from_seconds(transfer / 4)), transfer, 3);
        measured_.largest_send_call = measure(send_call(measured_.largest, {}), 4 * transfer, 3);
    }

    // Beyond the eager limit, such a call only sends a request.
    void measure_start_calls() {
        const ByteCount largest = measured_.eager_limit.value_or(measured_.large) + 1;
        for (const auto& [bytes, trip] : measured_.round_trips) {
            const ByteCount sent = std::min(bytes, largest);
            if (measured_.start_calls.contains(sent)) {
                measured_.start_calls.emplace(bytes, measured_.start_calls.at(sent));
            } else {
                keep_quickest(measured_.start_calls, bytes, start_call(sent), 2 * guess(sent), 3);
            }
        }
    }

    void hold_out() {
        for (ByteCount bytes = 24; bytes < measured_.large; bytes *= 8) {
            keep_quickest(measured_.other_round_trips, bytes, ping_pong(bytes), 2 * guess(bytes));
            keep_quickest(measured_.other_exchanges, bytes,
                          exchange(bytes, from_seconds(guess(bytes))), 3 * guess(bytes));
        }
    }

    Testbed& testbed_;
    Measurements measured_;
    double latency_ = 0;
    double seconds_per_byte_ = 0;
};

} // namespace

Measurements take_measurements(Testbed& testbed) {
    return Measurer{testbed}.take();
}

} // namespace vtime::calibration
