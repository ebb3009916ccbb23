// Why a replay takes as long as it does.
#pragma once

#include "analysis/critical_path/path.hpp"
#include "analysis/diagnosis/link_totals.hpp"
#include "rank_model/accounts/predicted_range.hpp"

#include <map>

namespace vtime {

// Times that differ by less are as good as each other.
inline constexpr double noticeable_share = 0.05;

// What a rank does at some instant.
enum class Activity : std::uint8_t {
    compute,
    overhead,
    transfer, // a wait, once its partner has done its part
    late_sender,
    late_receiver,
    collective_wait,
    lock_wait,
};

inline constexpr auto activity_names =
    std::to_array<std::string_view>({"compute", "overhead", "transfer", "late_sender",
                                     "late_receiver", "collective_wait", "lock_wait"});

// Floating, since a sum over all ranks may not fit a Duration.
class ActivityTimes {
public:
    void add(Activity activity, Duration length, double times = 1) {
        picoseconds_[index_of(activity)] += times * static_cast<double>(length.count());
    }
    void add(const ActivityTimes& other, double times = 1);
    void divide(std::size_t count);

    [[nodiscard]] double seconds(Activity activity) const {
        return picoseconds_[index_of(activity)] / std::pico::den;
    }

private:
    std::array<double, activity_names.size()> picoseconds_{};
};

// The same trace on a network that takes no time.
struct IdealRun {
    Instant end;
    Duration longest_compute{}; // of any rank
    PredictedRange range{};
};

// As the POP Centre of Excellence defines them. Absent where the divisor is zero or not known.
struct Efficiencies {
    std::optional<double> parallel;      // mean compute / time
    std::optional<double> load_balance;  // mean compute / longest compute
    std::optional<double> communication; // longest compute / time
    std::optional<double> serialisation; // the same, on the ideal network
    std::optional<double> transfer;      // time on the ideal network / time
};

enum class Bottleneck : std::uint8_t {
    none, // the run takes no time
    compute,
    imbalance,
    serialisation,
    latency,
    bandwidth,
    contention,
    overhead,
    unknown, // it depends on the program's course, or on stalls of the host
};

inline constexpr auto bottleneck_names =
    std::to_array<std::string_view>({"none", "compute", "imbalance", "serialisation", "latency",
                                     "bandwidth", "contention", "overhead", "unknown"});

struct Diagnosis {
    Path critical_path;
    std::vector<ActivityTimes> ranks;
    ActivityTimes mean;                              // over the ranks
    std::map<std::string, ActivityTimes> categories; // means too
    LinkUse links;
    std::optional<IdealRun> ideal;
    PredictedRange range;
    PredictedRange course_range; // as in Summary
    bool is_measured_once = false;
    // If bursts that look like stalls of the host matter: the run without them.
    struct WithoutStalls {
        Instant end;
        Bottleneck bottleneck{}; // unknown if it could not be replayed
    };
    std::optional<WithoutStalls> without_stalls;

    // If not, the rest describes only one of the courses that the program could take. The spread of
    // a merged trace leaves no such doubt, since its estimates have the least of the host's noise.
    [[nodiscard]] bool is_course_settled() const {
        return course_range.is_within(noticeable_share, critical_path.end());
    }
    // If not, the rest may also describe the host, and not the program.
    [[nodiscard]] bool is_conclusive() const {
        return is_course_settled() &&
               (!without_stalls || without_stalls->bottleneck == bottleneck_of_figures());
    }

    void take_mean();

    // The first of those that spend the most time on it.
    [[nodiscard]] Rank rank_with_most(Activity activity) const;
    [[nodiscard]] Efficiencies efficiencies() const;
    [[nodiscard]] Bottleneck bottleneck() const {
        return is_conclusive() ? bottleneck_of_figures() : Bottleneck::unknown;
    }
    // If all is taken as it was measured.
    [[nodiscard]] Bottleneck bottleneck_of_figures() const;
};

} // namespace vtime
