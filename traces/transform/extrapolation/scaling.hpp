// The factors from the largest recording's sizes and bursts to those on a larger grid.
#pragma once

#include "traces/transform/extrapolation/tiling.hpp"

namespace vtime::extrapolating {

class Scaling {
public:
    // `recordings` are in ascending size. Throws InputError if their counts of calls differ by
    // much, since only sizes and times can be scaled.
    Scaling(std::span<const Recording* const> recordings, const Tiling& tiling);

    // For a message or a collective of that size.
    [[nodiscard]] double factor(const TrafficKind& kind, ByteCount bytes) const;
    // For the blocks in lists, where both ends must agree.
    [[nodiscard]] double factor(const TrafficKind& kind) const;
    [[nodiscard]] ByGapPart<double> factors_before(std::uint8_t call) const {
        return bursts_.at(call);
    }

    // Of the mean message to a neighbour, if there is any, and of the mean rank's compute time.
    [[nodiscard]] std::optional<double> message_growth() const { return message_growth_; }
    [[nodiscard]] double compute_growth() const { return compute_growth_; }

private:
    struct KindScaling {
        double overall = 1;
        std::map<ByteCount, double> by_size_class{}; // by its largest size
    };

    static KindScaling fit(std::span<const Recording* const> recordings, const TrafficKind& kind,
                           const Tiling& tiling);
    void fit_bursts(std::span<const Recording* const> recordings, const Grid& grid);

    std::map<TrafficKind, KindScaling> kinds_;
    std::vector<ByGapPart<double>> bursts_;
    std::optional<double> message_growth_;
    double compute_growth_ = 1;
};

// How many steps like that from `smaller` to `largest` lead on to `target`, and at least one.
double steps_beyond(const Grid& smaller, const Grid& largest, const Grid& target);

// In whole units, and at least one unless it was empty.
ByteCount scaled(ByteCount size, double factor, ByteCount unit = 1);

} // namespace vtime::extrapolating
