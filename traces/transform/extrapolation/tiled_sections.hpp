// The sections of a recording's copies on a larger grid.
#pragma once

#include "traces/transform/extrapolation/cuts.hpp"
#include "traces/transform/extrapolation/scaling.hpp"

namespace vtime::extrapolating {

class TiledSections final : public Sections {
public:
    // All must outlive it. `info` is that of the large trace.
    TiledSections(const Recording& recording, const Cuts& cuts, const Tiling& tiling,
                  const Scaling& scaling, const TraceInfo& info)
        : recording_{recording}, cuts_{cuts}, tiling_{tiling},
          recorded_tiling_{recording, recording.grid.shape}, scaling_{scaling}, info_{info} {}

    [[nodiscard]] std::vector<Section> list() const override {
        return cuts_.sections_on(tiling_.grid());
    }
    [[nodiscard]] std::unique_ptr<Trace> part(std::vector<Step> steps) const override;
    // The recorded ranks, with the large job's sizes and bursts.
    [[nodiscard]] std::unique_ptr<Trace> pilot(std::vector<Step> steps) const override;
    [[nodiscard]] Rank original_of(Rank rank) const override;
    [[nodiscard]] Rank first_copy_of(Rank original) const override;

private:
    class Part;

    const Recording& recording_;
    const Cuts& cuts_;
    const Tiling& tiling_;
    Tiling recorded_tiling_;
    const Scaling& scaling_;
    const TraceInfo& info_;
};

} // namespace vtime::extrapolating
