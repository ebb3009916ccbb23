// From ping-pongs and streams between nodes to the keys of the network and its protocols.
//
// A stream hides latency, so it shows what a message costs a rank or a link. What a ping-pong takes
// beyond those costs is latency.
#include "calibration/figures.hpp"
#include "calibration/published/fitting.hpp"

#include <deque>

namespace vtime::calibration {
namespace {

// From here on, a message's time is mostly that of its bytes.
constexpr ByteCount large_message = 64 * kibibyte;
constexpr ByteCount most_eager_bytes = 128 * kibibyte;
// A stream at this share of its best rate is held up by the link, and below it by the calls.
constexpr double link_bound_share = 0.75;

double rate_of(const MeasuredPoint& point) {
    return point.curve->benchmark->gives_rate()
               ? point.curve->values.at(point.bytes)
               : real(point.bytes) / point.curve->values.at(point.bytes);
}

// Empty if there is no large message.
Points fastest_of(const Curves& curves) {
    const Points large = points_of(curves, large_message, ~ByteCount{});
    return large.empty() ? large : Points{std::ranges::max(large, {}, rate_of)};
}

class NetworkFitter {
public:
    NetworkFitter(std::span<const Curve> curves, Fitting& fitting) : fitting_{fitting} {
        Curves many_ping_pongs;
        for (const Curve& curve : curves) {
            if (curve.nodes > 1 && curve.benchmark->traffic == Traffic::ping_pong) {
                (curve.ranks() == 2 ? ping_pongs_ : many_ping_pongs).push_back(&curve);
            } else if (curve.nodes > 1 && curve.benchmark->traffic == Traffic::stream) {
                add_stream(curve);
            }
        }
        ping_pongs_ = ping_pongs_.empty() ? many_ping_pongs : ping_pongs_;
    }

    void fit() {
        Curves all = ping_pongs_;
        all.insert(all.end(), lone_.begin(), lone_.end());
        all.insert(all.end(), crowd_.begin(), crowd_.end());
        const std::vector<ByteCount> sizes = larger_sizes(all);
        fitting_.reset_sizes("mpi.protocol_latency_at", larger_sizes(ping_pongs_));
        if (!lone_.empty()) {
            fitting_.reset("mpi.send_overhead_at");
            fitting_.reset("mpi.recv_overhead_at");
        }
        // Each depends a little on the others.
        for (int pass = 0; pass < 4; ++pass) {
            fit_overheads();
            fit_message_rate();
            fit_latency();
        }
        fit_bandwidth();
        for (const ByteCount bytes : sizes) {
            for (int pass = 0; pass < 2; ++pass) {
                fit_protocol_latency(bytes);
                fit_streams(bytes);
            }
        }
        // Larger sizes may have moved the eager limit, or what is interpolated for smaller ones.
        for (const ByteCount bytes : sizes) {
            fit_protocol_latency(bytes);
        }
    }

private:
    // More pairs of nodes only repeat the first, and would take long to simulate.
    void add_stream(Curve curve) {
        for (auto& [bytes, rate] : curve.values) {
            rate *= 2.0 / curve.nodes;
        }
        curve.nodes = 2;
        const Curve& kept = streams_.emplace_back(std::move(curve));
        if (kept.ranks_per_node == 1) {
            lone_.push_back(&kept);
        } else if (crowd_.empty() || kept.ranks_per_node > crowd_.front()->ranks_per_node) {
            crowd_ = {&kept};
        }
    }

    [[nodiscard]] const Platform& platform() const { return fitting_.platform(); }

    // The most that one message of the points' streams can have cost its sender.
    static double gap_of(const Points& points) {
        return points.front().curve->seconds_at(points.front().bytes) /
               points.front().curve->window;
    }

    void solve_overheads(const Points& points, const std::string& suffix) {
        fitting_.solve(points, 0, 2 * gap_of(points), [&](double seconds) {
            fitting_.set("mpi.send_overhead" + suffix, as_time(seconds));
            fitting_.set("mpi.recv_overhead" + suffix, as_time(seconds));
        });
    }

    void fit_overheads() {
        if (const Points points = smallest_points(lone_); !points.empty()) {
            const double needed = 4 / gap_of(points);
            if (platform().nic.message_rate && platform().nic.message_rate->hertz < needed) {
                fitting_.set("nic.message_rate", as_frequency(needed));
            }
            solve_overheads(points, "");
        }
    }

    // Only if the ranks clearly slow each other: else it is their own limit that shows.
    void fit_message_rate() {
        const Points points = smallest_points(crowd_);
        if (points.empty()) {
            return;
        }
        const double measured = crowd_.front()->ranks_per_node / gap_of(points);
        const std::optional<Frequency> assumed = platform().nic.message_rate;
        fitting_.reset("nic.message_rate");
        if (fitting_.error(points) < -std::log(1.25)) {
            fitting_.solve(points, measured / 32, 4 * measured, "nic.message_rate", as_frequency);
        } else if (lone_.empty()) {
            solve_overheads(points, "");
        } else if (assumed && assumed->hertz > 2 * measured) {
            fitting_.set("nic.message_rate", as_frequency(assumed->hertz));
        }
    }

    // The NICs get what the links and the calls leave. If that is nothing, those give way.
    void fit_latency() {
        const Points points = smallest_points(ping_pongs_);
        if (points.empty()) {
            return;
        }
        const double whole = points.front().curve->seconds_at(points.front().bytes);
        const auto give_way = [&](const std::string& key, Duration now, double least) {
            if (fitting_.error(points) > 0.005 && to_seconds(now) > least) {
                fitting_.solve(points, least, to_seconds(now), key, as_time);
            }
        };
        fitting_.solve(points, 0, whole, "node.nic_latency", as_time);
        if (fitting_.error(points) < -0.005) {
            fitting_.solve(points, to_seconds(platform().network.latency), whole, "network.latency",
                           as_time);
        }
        give_way("network.latency", platform().network.latency, least_latency_share * whole / 2);
        give_way("mpi.recv_overhead", platform().mpi.recv_overhead.empty, 0);
        give_way("mpi.send_overhead", platform().mpi.send_overhead.empty, 0);
    }

    void solve_bandwidth(const Points& points, const std::string& key) {
        const double rate = rate_of(points.front());
        fitting_.solve(points, rate / 64, 8 * rate, key, as_rate);
    }

    // The base's rate stays if it is a little above the measured one, as a nominal rate is.
    void fit_bandwidth() {
        const Points crowd = fastest_of(crowd_);
        const bool has_stream = !fastest_of(lone_).empty();
        const Points lone = fastest_of(has_stream ? lone_ : ping_pongs_);
        if (lone.empty() && crowd.empty()) {
            return;
        }
        fitting_.reset("mpi.efficiency_at");
        // Short of the largest sizes, a ping-pong cannot tell a slow link from latency. So the
        // link's rate stays unless the ping-pong is faster.
        if (!has_stream && crowd.empty() && lone.front().bytes < mebibyte &&
            fitting_.error(lone) < 0) {
            return;
        }
        if (crowd.empty() && platform().nic.flow_bandwidth) {
            solve_bandwidth(lone, "nic.flow_bandwidth");
        } else {
            fitting_.reset("nic.flow_bandwidth");
        }
        const Points& best = crowd.empty() ? lone : crowd;
        if (const double error = fitting_.error(best); error > 0 || error < std::log(0.9)) {
            solve_bandwidth(best, "network.bandwidth");
        }
        // Sizes that have no stream get the efficiency of the best.
        solve_efficiency(best, best.front().bytes);
        if (!crowd.empty() && fitting_.error(lone) < std::log(0.9)) {
            solve_bandwidth(lone, "nic.flow_bandwidth");
        }
        if (has_stream || !crowd.empty()) {
            fitting_.reset("mpi.efficiency_at");
        }
    }

    // No message may take less of the links than a smaller one.
    void solve_efficiency(const Points& points, ByteCount bytes) {
        double least_wire_bytes = std::max(real(bytes), real(platform().mpi.header));
        double most_wire_bytes = std::numeric_limits<double>::infinity();
        for (const auto& [other, share] : platform().mpi.efficiency) {
            if (other < bytes) {
                least_wire_bytes = std::max(least_wire_bytes, 1.001 * real(other) / share);
            } else if (other > bytes) {
                most_wire_bytes = std::min(most_wire_bytes, real(other) / share / 1.001);
            }
        }
        if (least_wire_bytes >= most_wire_bytes) {
            return;
        }
        const auto apply = [&](double wire_bytes) {
            fitting_.set("mpi.efficiency_at." + written(bytes),
                         written(rounded(real(bytes) / wire_bytes)));
        };
        apply(least_wire_bytes);
        fitting_.solve(points, least_wire_bytes, std::min(8 * least_wire_bytes, most_wire_bytes),
                       apply);
    }

    void fit_streams(ByteCount bytes) {
        const Points lone = points_of(lone_, bytes, bytes);
        const Points crowd = points_of(crowd_, bytes, bytes);
        const Points& own = lone_.empty() ? crowd : lone;
        const Points best = fastest_of(lone_.empty() ? crowd_ : lone_);
        const bool calls_limit =
            !own.empty() && platform().mpi.is_eager(bytes) &&
            (best.empty() || rate_of(own.front()) < link_bound_share * rate_of(best.front()));
        const bool crowd_fills_link =
            !crowd.empty() && !lone.empty() &&
            rate_of(crowd.front()) <
                link_bound_share * crowd_.front()->ranks_per_node * rate_of(lone.front());
        Points on_link = crowd_fills_link ? crowd : Points{};
        on_link.insert(on_link.end(), calls_limit ? own.end() : own.begin(), own.end());
        if (!own.empty()) {
            // With no points, that is the highest efficiency.
            solve_efficiency(on_link, bytes);
        }
        if (calls_limit) {
            solve_overheads(own, "_at." + written(bytes));
        }
    }

    void fit_protocol_latency(ByteCount bytes) {
        const Points points = points_of(ping_pongs_, bytes, bytes);
        if (points.empty()) {
            return;
        }
        const std::string size = written(bytes);
        const auto solve = [&] {
            fitting_.solve(points, 0, points.front().curve->seconds_at(bytes),
                           "mpi.protocol_latency_at." + size, as_time);
            return fitting_.error(points) < 0.02;
        };
        // There is no time for a handshake.
        if (!solve() && !platform().mpi.is_eager(bytes) && bytes <= most_eager_bytes) {
            const Fitting before = fitting_;
            fitting_.set("mpi.eager_limit", size);
            if (!solve()) {
                fitting_ = before;
            }
        }
        // The calls overlap the transfer.
        if (!solve() && !platform().mpi.recv_overhead.by_size.empty()) {
            fitting_.solve(points, 0, to_seconds(platform().mpi.recv_overhead.of(bytes)),
                           "mpi.recv_overhead_at." + size, as_time);
        }
    }

    Fitting& fitting_;
    std::deque<Curve> streams_;
    Curves ping_pongs_;
    Curves lone_;  // streams of one pair
    Curves crowd_; // the stream of the most pairs, if there is one of several
};

} // namespace

void fit_network(std::span<const Curve> curves, Fitting& fitting) {
    NetworkFitter{curves, fitting}.fit();
}

} // namespace vtime::calibration
