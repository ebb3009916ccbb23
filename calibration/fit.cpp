#include "calibration/fit.hpp"

#include "calibration/figures.hpp"
#include "calibration/measurements.hpp"
#include "calibration/published/fitting.hpp"
#include "platform_models/config/platform_keys.hpp"

#include <algorithm>
#include <cmath>

namespace vtime::calibration {
namespace {

// Linux lets a TCP connection keep two packets of 64 KiB in a NIC's queue.
constexpr double usual_tcp_queue = 128 * 1024;
constexpr double least_queue = 16 * 1024;
constexpr double least_spread = 0.03;

class Fitter {
public:
    explicit Fitter(const Measurements& measurements) : measured_{measurements} {}

    FittedPlatform fit(std::span<const Curve> node_curves) {
        fit_bandwidth();
        fit_latency();
        fit_rendezvous();
        fit_queues();
        fit_efficiency();
        fit_times_by_size();
        fit_both_ways();
        fit_neighbours();
        fit_full_node(node_curves);
        fit_message_rate();
        add_checks();
        return result_;
    }

private:
    [[nodiscard]] double in_call(const Measurement& call) const {
        return std::max(0.0, call.seconds - measured_.clock_seconds);
    }

    [[nodiscard]] double rate_of_stream(ByteCount bytes) const {
        const double seconds = measured_.streams.at(bytes).seconds;
        return real(bytes * measured_.messages_in_stream(bytes)) /
               std::max(seconds - 2 * empty_, seconds / 2);
    }

    // A short stream may owe much to a burst.
    void fit_bandwidth() {
        for (const auto& entry : measured_.streams) {
            const bool is_long =
                entry.first * measured_.messages_in_stream(entry.first) >= measured_.large;
            rate_ = std::max(rate_, is_long ? rate_of_stream(entry.first) : 0);
        }
        const double to_two =
            measured_.two_at_once ? 2 * real(measured_.large) / measured_.two_at_once->seconds : 0;
        const bool is_capped = to_two > 1.15 * rate_;
        result_.set("network.bandwidth", as_rate(is_capped ? to_two : rate_),
                    "of payload, at best");
        if (is_capped) {
            result_.set("nic.flow_bandwidth", as_rate(rate_),
                        "one connection cannot fill the link");
        }
    }

    // On a real machine the calls overlap the transfer, so they may add up to more than it takes.
    void fit_latency() {
        const double sending = in_call(measured_.send_calls.at(0));
        const double receiving = in_call(measured_.receive_calls.at(0));
        const double room = (1 - least_latency_share) * empty_;
        const double scale = sending + receiving > room ? room / (sending + receiving) : 1;
        const double overheads = scale * (sending + receiving);
        result_.set("network.latency", as_time((empty_ - overheads) / 2),
                    "of each of a route's two links");
        result_.set("mpi.send_overhead", as_time(scale * sending), "for an empty message");
        result_.set("mpi.recv_overhead", as_time(scale * receiving));
        result_.set("mpi.poll_overhead", as_time(std::max(measured_.probe_seconds, 1e-9)));
    }

    void fit_rendezvous() {
        result_.set("mpi.eager_limit", written(measured_.eager_limit.value_or(measured_.large)),
                    measured_.eager_limit ? "larger sends wait for their receive"
                                          : "at least; no send that was tried waited");
        if (!measured_.after_computing) {
            return;
        }
        // The ranks computed for twice as long as the transfer, and it was a quarter done.
        const double transfer = measured_.one_way(measured_.large);
        result_.set("mpi.async_progress",
                    written(measured_.after_computing->seconds < 2.5 * transfer),
                    "whether a rendezvous goes on while its ranks compute");
        result_.set("mpi.control_queues",
                    written(measured_.behind_send->seconds - 2 * empty_ > transfer / 2),
                    "whether small messages wait behind a large one to the same peer");
        const double early =
            measured_.one_way(measured_.largest) - measured_.largest_send_call->seconds;
        if (early > 4 * empty_ && early > measured_.one_way(measured_.largest) / 16) {
            result_.set("mpi.send_buffer", as_size(early * rate_),
                        "a send is complete with this much still to go");
        }
    }

    // The bytes by which round trips beat the rate: each direction rests while the other works.
    [[nodiscard]] double burst() const {
        double most = 0;
        for (const auto& entry : measured_.round_trips) {
            const ByteCount bytes = entry.first;
            const double ahead = real(bytes) - (measured_.one_way(bytes) - empty_) * rate_;
            const bool is_clear = ahead > real(bytes) / 3 && ahead > empty_ * rate_ / 2;
            most = is_clear || real(bytes) < 8 * most ? std::max(most, ahead) : most;
        }
        return most;
    }

    void fit_queues() {
        if (measured_.layout.nodes == 1) {
            return;
        }
        double queue = result_.platform().mpi.control_queues ? usual_tcp_queue : 0;
        if (measured_.beside_send) {
            const double wait = measured_.beside_send->seconds - 2 * empty_;
            queue = wait > 2 * empty_ ? std::min(wait * rate_, real(measured_.large)) : 0;
        } else {
            result_.add_remark("With two nodes, how a NIC divides itself among peers is assumed. "
                               "Three are enough to measure it.");
        }
        burst_ = burst();
        if (queue >= least_queue || burst_ > 0) {
            result_.set("nic.queue", as_size(std::max(queue, least_queue)),
                        measured_.beside_send ? "of each connection, ahead of later messages"
                                              : "assumed");
        }
        if (burst_ > 0) {
            result_.set("nic.burst", as_size(burst_),
                        "passes at once after a rest: the links are shaped");
        }
    }

    // Calls `apply` with the least value in [0, high] at which the model takes as long as
    // `seconds`, or with nearly `high`. A higher value must not make it quicker.
    template <class Apply>
    void solve(double high, const Trial& trial, double seconds, Apply apply) {
        double low = 0;
        for (int halving = 0; halving < 12; ++halving) {
            const double middle = (low + high) / 2;
            apply(middle);
            (result_.model_seconds(trial) < seconds ? low : high) = middle;
        }
        apply(low);
    }

    // A stream shows how long a message holds the links, unless it is the calls that hold it up.
    void fit_efficiency() {
        std::map<ByteCount, double> shares;
        for (const auto& entry : measured_.streams) {
            if (const double share = rate_of_stream(entry.first) / rate_; share > 0.5) {
                shares[entry.first] = std::min(share, 1.0);
            }
        }
        if (std::any_of(shares.begin(), shares.end(),
                        [](auto each) { return each.second < 0.995; })) {
            for (const auto& [bytes, share] : shares) {
                result_.set("mpi.efficiency_at." + written(bytes), written(rounded(share)));
            }
        }
    }

    // How much longer the call that starts a send takes than for an empty message.
    [[nodiscard]] double growth_of_call(ByteCount bytes) const {
        return std::max(0.0, measured_.start_calls.at(bytes).seconds -
                                 measured_.start_calls.at(0).seconds);
    }

    // The rest of a round trip is the calls', or else latency. In a stream it is all the calls',
    // since the kernel works for them after they have returned. On shaped links only a round trip
    // after a rest shows it.
    void fit_times_by_size() {
        const FittedPlatform without = result_;
        const MpiSpec& mpi = without.platform().mpi;
        bool matters = false;
        for (const auto& [bytes, steady] : measured_.round_trips) {
            const bool needs_rest = burst_ > 0 && measured_.rested_round_trips.contains(bytes);
            const Measurement& trip = needs_rest ? measured_.rested_round_trips.at(bytes) : steady;
            const double more = std::max(0.0, trip.seconds - without.model_seconds(trip.trial)) / 4;
            matters |= more > trip.seconds / 400;
            if (bytes == 0) {
                continue;
            }
            const double in_calls =
                mpi.control_queues ? more : std::min(more, growth_of_call(bytes));
            result_.set("mpi.send_overhead_at." + written(bytes),
                        as_time(to_seconds(mpi.send_overhead.empty) + in_calls));
            result_.set("mpi.recv_overhead_at." + written(bytes),
                        as_time(to_seconds(mpi.recv_overhead.empty) + in_calls));
            if (!mpi.control_queues) {
                result_.set("mpi.protocol_latency_at." + written(bytes),
                            as_time(2 * (more - in_calls)));
            }
        }
        if (!matters) {
            result_ = without;
        }
    }

    void fit_both_ways() {
        const Measurement& both_ways = measured_.exchanges.at(measured_.large);
        if (result_.platform().nic.queue) {
            result_.set("nic.ack_share", "0", "of each transfer, going the other way");
            solve(0.1, both_ways.trial, both_ways.seconds,
                  [&](double share) { result_.set("nic.ack_share", written(rounded(share))); });
        }
        // In a stream, which of two ranks is first can double a transfer's time. A real machine
        // falls out of step at a rare delay, which a few rounds may not show, and stays so.
        if (result_.platform().mpi.control_queues) {
            result_.set("noise.transfer",
                        written(rounded(std::clamp(2 * both_ways.spread, least_spread, 0.1))),
                        "seeded; keeps ranks from a lockstep that no real machine holds");
        }
    }

    void fit_neighbours() {
        if (measured_.layout.nodes == 1) {
            result_.add_remark("All ranks were on one host, so this network is that host's shared "
                               "memory. To measure a real one, start ranks on two hosts or more.");
        }
        if (measured_.layout.nodes > 1 && !measured_.local_round_trip) {
            result_.set("mpi.local_overhead", "50ns", "within a node; assumed");
            result_.add_remark("The inside of a node is assumed. Two ranks on the first host are "
                               "enough to measure it.");
        }
        if (!measured_.local_round_trip) {
            return;
        }
        const double empty = measured_.local_round_trip->seconds / 2;
        const double overhead = std::min(in_call(*measured_.local_send_call), empty / 3);
        const Measurement& large = *measured_.local_large_round_trip;
        const double moving = std::max(large.seconds / 2 - empty, large.seconds / 4);
        result_.set("node.ranks", written(measured_.layout.ranks_on_node), "as in this run");
        result_.set("node.latency", as_time(empty - 2 * overhead));
        result_.set("node.bandwidth",
                    as_rate(real(large.trial.bodies.front().front().bytes) / moving));
        result_.set("mpi.local_overhead", as_time(overhead),
                    "of a send, and of a receive, within a node");
    }

    void fit_full_node(std::span<const Curve> curves) {
        Fitting fitting{result_.platform(), {}};
        fit_node(curves, fitting);
        for (const auto& [key, value] : settings_of(fitting.platform())) {
            if (fitting.is_settled(key)) {
                result_.set(key, value);
            }
        }
        if (measured_.layout.has_neighbour() && !fitting.is_settled("node.copy_bandwidth")) {
            result_.add_remark("A node's memory has no limit here. To measure it, start a rank on "
                               "each core of the first host.");
        }
    }

    // Only if ranks slow each other: else it is one rank's limit that shows, which is no NIC's.
    void fit_message_rate() {
        if (measured_.among_all.empty()) {
            return;
        }
        const Measurement& crowd = measured_.among_all.at(0);
        const int others = measured_.layout.has_third() && measured_.layout.has_neighbour() ? 3 : 2;
        if (crowd.seconds > 1.25 * result_.model_seconds(crowd.trial) &&
            crowd.seconds > 0.8 * others * measured_.between_two.at(0).seconds) {
            solve(crowd.seconds, crowd.trial, crowd.seconds, [&](double gap) {
                result_.set("nic.message_rate", as_frequency(1 / std::max(gap, 1e-12)),
                            "when all ranks send at once");
            });
        }
    }

    void add_checks() {
        for (const BySize* series :
             {&measured_.other_round_trips, &measured_.other_exchanges, &measured_.streams,
              &measured_.exchanges, &measured_.among_all}) {
            for (const auto& entry : *series) {
                result_.add_check(entry.second);
            }
        }
        for (const auto& each :
             {measured_.after_computing, measured_.behind_send, measured_.two_at_once,
              measured_.local_round_trip, measured_.local_large_round_trip}) {
            if (each) {
                result_.add_check(*each);
            }
        }
    }

    const Measurements& measured_;
    double empty_ = std::min(measured_.one_way(0), measured_.one_way(64));
    double rate_ = 0; // of one connection
    double burst_ = 0;
    FittedPlatform result_;
};

} // namespace

FittedPlatform fit_platform(Testbed& testbed, std::span<const Curve> node_curves) {
    const Measurements measurements = take_measurements(testbed);
    testbed.dismiss(Role::peer);
    testbed.show_progress(95, "fitting");
    return Fitter{measurements}.fit(node_curves);
}

} // namespace vtime::calibration
