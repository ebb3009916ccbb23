// Recordings of programs on a grid, to be extrapolated.
#pragma once

#include "tests/unit/scripted_trace.hpp"

#include <gtest/gtest.h>

namespace vtime::scripted {

inline Event declared(Duration length) {
    return event::Burst{.added = length};
}

// One step of a rank on a square torus: it sends to its four neighbours in turn.
inline Script halo(std::uint32_t side, std::uint32_t rank, ByteCount bytes) {
    const auto neighbour = [&](std::uint32_t right, std::uint32_t down) {
        return (rank % side + right) % side + side * ((rank / side + down) % side);
    };
    Script script;
    for (const auto& [right, down] : {std::pair{1U, 0U}, {side - 1, 0}, {0, 1}, {0, side - 1}}) {
        static constexpr Slot only{};
        append(script, {started(receive(neighbour(side - right, side - down)), 0),
                        send(neighbour(right, down), bytes), event::Wait{.slots = {&only, 1}}});
    }
    return script;
}

class RecordingTest : public testing::Test {
protected:
    void TearDown() override { std::filesystem::remove_all(root); }

    std::filesystem::path record(std::uint32_t ranks,
                                 const std::function<Script(std::uint32_t)>& script_of) {
        std::vector<Script> scripts;
        for (std::uint32_t rank = 0; rank < ranks; ++rank) {
            scripts.push_back(script_of(rank));
        }
        std::filesystem::path folder = root / std::to_string(recordings_++);
        write_trace(folder, scripts);
        return folder;
    }

    std::filesystem::path root =
        std::filesystem::path{testing::TempDir()} / ("vtime-grown-" + std::to_string(getpid()));

private:
    int recordings_ = 0;
};

} // namespace vtime::scripted
