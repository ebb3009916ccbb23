// estimators REPEATS TRACE...: compares ways to make one time of a burst's measurements. It takes
// the traces in groups of REPEATS, replays each group with each estimator on the default platform,
// and prints the predictions in ms. All traces must have the same events.
#include "platform_models/config/platform_file.hpp"
#include "replay/replay.hpp"
#include "traces/import/open_trace.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

namespace {

using namespace vtime;
using Traces = std::span<const std::unique_ptr<Trace>>;
using Estimator = Duration (*)(std::span<const Duration> ascending);

Duration mean_of(std::span<const Duration> times) {
    return std::reduce(times.begin(), times.end()) / std::ssize(times);
}

constexpr auto estimators = std::to_array<std::pair<std::string_view, Estimator>>({
    {"mean", mean_of},
    {"median",
     [](std::span<const Duration> all) {
         return (all[all.size() / 2] + all[(all.size() - 1) / 2]) / 2;
     }},
    {"mean without the longest",
     [](std::span<const Duration> all) {
         return mean_of(all.first(std::max<std::size_t>(all.size() - 1, 1)));
     }},
    {"least", [](std::span<const Duration> all) { return all.front(); }},
});

class EstimatingReader final : public RankReader {
public:
    EstimatingReader(Traces traces, Rank rank, Estimator estimator) : estimator_{estimator} {
        for (const auto& trace : traces) {
            readers_.push_back(trace->read(rank));
        }
    }

    const Event* next() override {
        const Event* first = nullptr;
        lengths_.clear();
        for (const auto& reader : readers_) {
            const Event* const event = reader->next();
            first = first != nullptr ? first : event;
            if (event == nullptr || event->index() != first->index()) {
                throw std::runtime_error{reader->position() + ": the traces differ"};
            }
            if (const auto* const burst = std::get_if<event::Burst>(event)) {
                lengths_.push_back(burst->cpu + burst->sleep);
            }
        }
        if (lengths_.empty()) {
            return first;
        }
        std::ranges::sort(lengths_);
        burst_ = event::Burst{.cpu = estimator_(lengths_)};
        return &burst_;
    }

    std::shared_ptr<const std::vector<BackgroundStep>> background_op(BackgroundId id) override {
        return readers_.front()->background_op(id);
    }
    [[nodiscard]] std::string position() const override { return readers_.front()->position(); }
    [[nodiscard]] std::uint64_t bytes_read() const override { return 0; }

private:
    std::vector<std::unique_ptr<RankReader>> readers_;
    Estimator estimator_;
    std::vector<Duration> lengths_;
    Event burst_;
};

class EstimatingTrace final : public Trace {
public:
    EstimatingTrace(Traces traces, Estimator estimator) : traces_{traces}, estimator_{estimator} {}

    [[nodiscard]] const TraceInfo& info() const override { return traces_.front()->info(); }
    [[nodiscard]] std::unique_ptr<RankReader> read(Rank rank) const override {
        return std::make_unique<EstimatingReader>(traces_, rank, estimator_);
    }

private:
    Traces traces_;
    Estimator estimator_;
};

void compare(std::size_t repeats, Traces traces) {
    const ReplayPlan plan{load_platform("default", "")};
    for (const auto& [name, estimator] : estimators) {
        std::vector<double> times;
        for (Traces rest = traces; rest.size() >= repeats; rest = rest.subspan(repeats)) {
            const EstimatingTrace group{rest.first(repeats), estimator};
            times.push_back(1e3 * to_seconds(replay(group, plan).predicted()));
        }
        const auto [least, most] = std::ranges::minmax(times);
        fmt::print("{:<25} {:7.2f}   apart by {:.1f}%\n", name, fmt::join(times, " "),
                   100 * (most / least - 1));
    }
}

} // namespace

int main(int argc, char** argv) {
    try {
        std::vector<std::unique_ptr<Trace>> traces;
        for (int word = 2; word < argc; ++word) {
            traces.push_back(open_trace(argv[word], {}));
        }
        const std::size_t repeats = traces.empty() ? 0 : std::stoul(argv[1]);
        if (repeats < 1 || repeats > traces.size()) {
            throw std::runtime_error{"usage: estimators REPEATS TRACE..."};
        }
        compare(repeats, traces);
        return EXIT_SUCCESS;
    } catch (const std::exception& error) {
        static_cast<void>(std::fprintf(stderr, "estimators: %s\n", error.what()));
        return EXIT_FAILURE;
    }
}
