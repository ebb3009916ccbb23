#include "analysis/report/path_trail.hpp"

#include "analysis/critical_path/critical_path.hpp"

#include <algorithm>

namespace vtime {
namespace {

constexpr std::size_t most_stays = 1'000'000;
constexpr std::size_t fewest_trail_slices = 16;
constexpr std::size_t most_trail_slices = 8192;

class TrailFinder final : public CriticalPath {
public:
    TrailFinder(Instant end, std::vector<Stay>& trail) : end_{end}, trail_{trail} {}

    void start(const Fabric& fabric, std::size_t ranks) override {
        CriticalPath::start(fabric, ranks);
        const std::size_t slices =
            std::clamp(most_stays / ranks, fewest_trail_slices, most_trail_slices);
        slice_ = end_.time_since_epoch() / static_cast<std::int64_t>(slices) + Duration{1};
        last_slices_.resize(ranks);
        for (std::size_t rank = 0; rank < ranks; ++rank) {
            leave({{}, {}, rank});
        }
    }

    void spent(Rank rank, const Span& span) override {
        CriticalPath::spent(rank, span);
        if (std::int64_t& last = last_slices_[index_of(rank)]; slice_of(span.end) > last) {
            last = slice_of(span.end);
            leave(
                {span.kind == Span::Kind::wait ? span.end : span.start, span.end, index_of(rank)});
        }
    }

    void stop() override {
        for (std::size_t mark = longest().mark(); mark != 0; mark = stays_[mark].earlier) {
            const Stay& stay = stays_[mark].stay;
            if (!trail_.empty() && trail_.back().rank == stay.rank &&
                trail_.back().start - stay.end < slice_) {
                trail_.back().start = stay.start;
            } else if (trail_.empty() || slice_of(stay.start) < slice_of(trail_.back().start)) {
                trail_.push_back(stay);
            }
        }
        std::ranges::reverse(trail_);
        CriticalPath::stop();
    }

private:
    struct MarkedStay {
        Stay stay;
        std::size_t earlier = 0;
    };

    [[nodiscard]] std::int64_t slice_of(Instant at) const { return at.time_since_epoch() / slice_; }

    void leave(const Stay& stay) {
        const Rank rank = id_at<Rank>(stay.rank);
        stays_.push_back({stay, path_to(rank).mark()});
        mark_path_to(rank, stays_.size() - 1);
    }

    Instant end_;
    std::vector<Stay>& trail_;
    Duration slice_{};
    std::vector<std::int64_t> last_slices_;       // in which each rank has left a stay
    std::vector<MarkedStay> stays_{MarkedStay{}}; // by mark, of which zero is none
};

} // namespace

std::vector<Stay> trail_of(const Trace& trace, ReplayPlan plan, Instant end,
                           const PartDone& progress) {
    plan.skips_other_readings = true;
    std::vector<Stay> trail;
    TrailFinder finder{end, trail};
    replay(trace, plan, &finder, progress);
    return trail;
}

} // namespace vtime
