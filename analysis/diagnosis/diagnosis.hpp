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
    void add(Activity activity, Duration length) {
        picoseconds_[index_of(activity)] += static_cast<double>(length.count());
    }
    void add(const ActivityTimes& other);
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
    unknown, // the predicted range is too wide to tell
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

    // If not, the rest describes only one of the courses that the program could take.
    [[nodiscard]] bool is_conclusive() const {
        return range.is_within(noticeable_share, critical_path.end());
    }

    // The first of those that spend the most time on it.
    [[nodiscard]] Rank rank_with_most(Activity activity) const;
    [[nodiscard]] Efficiencies efficiencies() const;
    [[nodiscard]] Bottleneck bottleneck() const;
};

} // namespace vtime
