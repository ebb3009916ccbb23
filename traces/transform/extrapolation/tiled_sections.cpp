#include "traces/transform/extrapolation/tiled_sections.hpp"

#include "traces/transform/extrapolation/copied_rank.hpp"

#include <utility>

namespace vtime::extrapolating {

class TiledSections::Part final : public Trace {
public:
    Part(const TiledSections& whole, const Tiling& tiling, std::vector<Step> steps)
        : whole_{whole}, tiling_{tiling}, steps_{std::move(steps)}, info_{whole.info_} {
        const std::size_t recorded = whole.recording_.ranks.size();
        std::uint64_t bytes = 0;
        for (const Step step : steps_) {
            for (std::size_t rank = 0; rank < recorded; ++rank) {
                bytes += whole.cuts_.before(step.end, id_at<Rank>(rank)).bytes -
                         whole.cuts_.before(step.first, id_at<Rank>(rank)).bytes;
            }
        }
        info_.ranks = tiling.grid().ranks();
        info_.bytes = bytes / whole.recording_.grid.ranks() * info_.ranks;
    }

    [[nodiscard]] const TraceInfo& info() const override { return info_; }
    [[nodiscard]] std::unique_ptr<RankReader> read(Rank rank) const override {
        return read_copy(whole_.recording_, tiling_, whole_.scaling_, rank,
                         {&whole_.cuts_, steps_});
    }

private:
    const TiledSections& whole_;
    const Tiling& tiling_;
    std::vector<Step> steps_;
    TraceInfo info_;
};

std::unique_ptr<Trace> TiledSections::part(std::vector<Step> steps) const {
    return std::make_unique<Part>(*this, tiling_, std::move(steps));
}

std::unique_ptr<Trace> TiledSections::pilot(std::vector<Step> steps) const {
    return std::make_unique<Part>(*this, recorded_tiling_, std::move(steps));
}

Rank TiledSections::original_of(Rank rank) const {
    return recording_.grid.rank_at(tiling_.original_of(tiling_.grid().position_of(rank)));
}

Rank TiledSections::first_copy_of(Rank original) const {
    return tiling_.grid().rank_at(tiling_.first_copy_of(recording_.grid.position_of(original)));
}

} // namespace vtime::extrapolating
