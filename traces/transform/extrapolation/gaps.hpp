// How long a recording's ranks compute between their calls, and how much that varies.
//
// The slowest of many ranks is slower than the slowest of a few, so copies of a rank must not all
// repeat its luck. Each gap is split into three factors: what its peers take at that point of the
// run, how this rank always differs from them at that place in the program, and the rest. A copy
// keeps the first two, and draws the third from all that were seen at that place. So steps that
// are long for everyone, and ranks that always have more work, stay where they are.
#pragma once

#include "traces/transform/extrapolation/script.hpp"

namespace vtime::extrapolating {

// Measured and declared time vary apart.
inline constexpr std::array gap_parts{&event::Burst::cpu, &event::Burst::added};
template <class Value> using ByGapPart = std::array<Value, gap_parts.size()>;

class JobGaps {
public:
    JobGaps() = default;
    // Unless the bursts are `confirmed` by repeats, those that look like stalls are not drawn.
    JobGaps(std::span<const Script* const> scripts, bool confirmed);

    // What to multiply that gap of the recorded rank by, in a copy with the random number `luck`.
    [[nodiscard]] ByGapPart<double> draw(Rank recorded, std::size_t gap, std::uint64_t luck) const;
    // As call_kind_of() gives it.
    [[nodiscard]] std::uint8_t call_after(Rank recorded, std::size_t gap) const {
        return ranks_[index_of(recorded)][gap].next_call;
    }

    // The mean rank's seconds, by the kind of call that they come before.
    [[nodiscard]] const std::map<std::uint8_t, ByGapPart<double>>& totals() const {
        return totals_;
    }
    // Of all time between calls.
    [[nodiscard]] double drawn_share() const {
        return seconds_ > 0 ? drawn_seconds_ / seconds_ : 0;
    }

private:
    static constexpr std::uint32_t no_pool = std::numeric_limits<std::uint32_t>::max();

    struct Gap {
        ByGapPart<float> seconds{};
        ByGapPart<float> own_luck{};
        ByGapPart<std::uint32_t> pool{no_pool, no_pool};
        std::uint8_t next_call = 0;
    };
    using Peers = std::vector<std::size_t>; // ranks that make the same kinds of call

    // Returns a hash of its calls.
    std::uint64_t add_rank(const Script& script, std::size_t ranks);
    void fill_pools(const Peers& peers, std::size_t part, float most_luck);
    void fill_pool(const Peers& peers, std::size_t part, float most_luck,
                   const std::vector<std::pair<std::size_t, float>>& visits);

    std::vector<std::vector<Gap>> ranks_;
    std::vector<std::vector<float>> pools_;
    std::map<std::uint8_t, ByGapPart<double>> totals_;
    double seconds_ = 0;
    double drawn_seconds_ = 0;
};

} // namespace vtime::extrapolating
