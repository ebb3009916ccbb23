// A trace of any format, as a stream of events for each rank. Everything here throws InputError,
// with the file and the line or the rank.
#pragma once

#include "platform_models/compute_model.hpp"
#include "support/input_error.hpp"
#include "traces/event.hpp"
#include "traces/sections.hpp"
#include "traces/sites.hpp"

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

namespace vtime {

struct TraceInfo {
    std::string origin; // "modelled", "real", "extrapolated", "simgrid" or "otf2"
    std::size_t ranks = 0;
    ComputeModel compute{};
    std::vector<std::string> counter_events{};
    std::optional<std::filesystem::path> platform_file{}; // that it was recorded on
    std::uint64_t bytes = 0;                              // of all ranks' events, for progress
    std::vector<std::string> caveats{};
    std::vector<std::string> files{}; // that it is read from, and no output may replace
    bool has_values = true;           // of clocks and of words in windows; version 1 has none
    bool fetches_words = false;       // some WordAccess may have fetched a value
    bool has_threads = false;         // several threads of some rank may have called MPI
    // Of a merged trace: the job numbers of its recordings, and the sum of its bursts' jitter over
    // that of their lengths, from 0 to 1.
    std::vector<std::uint64_t> runs{};
    double jitter = 0;
    std::string command{};                // of rank 0
    std::shared_ptr<const Sites> sites{}; // null if its readers tell of no calls
    bool is_changed = false;              // it is not all that was recorded, as it was recorded
};

// For what follows one course of events in each rank. `what` is such as "extrapolate".
inline void refuse_threads(const TraceInfo& trace, std::string_view what) {
    if (trace.has_threads) {
        throw InputError{std::string{"cannot "}.append(what).append(
            " a trace in which several threads of a rank call MPI")};
    }
}

// Holds no file open between calls, and little memory: there may be 100,000 of them.
class RankReader {
public:
    virtual ~RankReader() = default;

    // Lasts until the next call. Null if the rank's events stop short of its Finish.
    virtual const Event* next() = 0;

    // If the last event is the first of one of the application's calls.
    [[nodiscard]] virtual std::optional<SiteId> call() const { return {}; }

    // Once for each Spawn that has been read. Null if the trace stops before the operation's end.
    virtual std::shared_ptr<const std::vector<BackgroundStep>> background_op(BackgroundId /*id*/) {
        return {};
    }

    // Only in a part of a trace (traces/sections.hpp): goes to its next step, and returns the
    // number of events there.
    virtual std::uint64_t enter_next_step() { return std::numeric_limits<std::uint64_t>::max(); }

    // Asks for the memory that next() will read.
    virtual void prefetch() const {}

    // Of the last event, for messages: "run/rank3.txt, line 12".
    [[nodiscard]] virtual std::string position() const = 0;
    [[nodiscard]] virtual std::uint64_t bytes_read() const = 0;
    // That of the rank's node in the recorded run.
    [[nodiscard]] virtual double cpu_speedup() const { return 1; }
};

class Trace;

// An extrapolation's largest recording, and the prediction of it from the others.
struct SelfCheck {
    const Trace* recorded = nullptr;
    std::shared_ptr<const Trace> predicted;
    std::string sources; // "8 and 27 ranks"; empty if it is predicted from itself
    double steps = 1;    // how many such steps in size lead on to the extrapolation; at least 1
};

// Several threads may replay one trace at once.
class Trace {
public:
    virtual ~Trace() = default;
    [[nodiscard]] virtual const TraceInfo& info() const = 0;
    // At the rank's start. The trace must outlive it.
    [[nodiscard]] virtual std::unique_ptr<RankReader> read(Rank rank) const = 0;

    // Only an extrapolated trace has these. The first is the same program at another size.
    [[nodiscard]] virtual std::unique_ptr<Trace> with_ranks(std::size_t /*ranks*/) const {
        throw InputError{"only a trace from vtime extrapolate can change its number of ranks"};
    }
    // Some that with_ranks() takes, from the recorded one to below its own.
    [[nodiscard]] virtual std::vector<std::size_t> smaller_sizes() const { return {}; }
    [[nodiscard]] virtual const SelfCheck* self_check() const { return nullptr; }
    // The trace must outlive them.
    [[nodiscard]] virtual std::unique_ptr<Sections> sections() const { return nullptr; }
};

struct TraceOptions {
    std::string dialect{};      // of a SimGrid trace; empty to find out
    std::string start_delays{}; // for a SimGrid trace
    bool partial = false;       // accept files that were cut short after the job had ended
    // As the user has typed them (traces/transform/changes.hpp).
    std::string region{};
    std::vector<std::string> compute_factors{};
    std::vector<std::string> byte_factors{};
    std::string balanced_ranks{};
};

} // namespace vtime
