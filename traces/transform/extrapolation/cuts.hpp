// Divides a recording into sections (traces/sections.hpp), each as short as it can be.
#pragma once

#include "traces/sections.hpp"
#include "traces/transform/extrapolation/recording.hpp"

namespace vtime::extrapolating {

// A place in a rank's script.
struct Cut {
    std::size_t bytes = 0;
    std::uint32_t events = 0;
    std::uint32_t gaps = 0;
};

class Cuts {
public:
    explicit Cuts(const Recording& recording);

    // With the messages that they have on that grid.
    [[nodiscard]] std::vector<Section> sections_on(const Grid& grid) const;
    // The number of sections stands for the script's end.
    [[nodiscard]] const Cut& before(std::size_t section, Rank recorded) const {
        return cuts_[section * ranks_ + index_of(recorded)];
    }

    struct Contents {
        Section section;                              // with the recording's messages to neighbours
        std::map<TrafficKind, std::size_t> members{}; // that have called each kind of collective
    };

private:
    std::size_t ranks_;
    std::vector<Cut> cuts_;
    std::vector<Contents> contents_;
};

} // namespace vtime::extrapolating
