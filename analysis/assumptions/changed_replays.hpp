// Replays with some figures changed. They are asked for first, and then run together, each once.
#pragma once

#include "analysis/sweep/standings.hpp"
#include "analysis/sweep/workers.hpp"
#include "platform_models/config/key.hpp"

#include <map>

namespace vtime {

class ChangedReplays {
public:
    // Both must outlive it.
    ChangedReplays(const Trace& trace, std::span<const Contender> contenders)
        : trace_{trace}, contenders_{contenders} {}

    // In the likeliest reading. Nothing until run() has been called. Throws InputError if the
    // replay has failed.
    std::optional<Instant> time_of(std::size_t contender, const std::vector<Setting>& changes);

    // False if none was waiting.
    bool run(const Workers& workers);

    [[nodiscard]] std::size_t count() const { return entries_.size(); }

private:
    struct Entry {
        std::size_t contender = 0;
        std::vector<Setting> changes;
        std::optional<Instant> time{};
        std::optional<std::string> failure{};
    };

    const Trace& trace_;
    std::span<const Contender> contenders_;
    std::map<std::pair<std::size_t, std::string>, Entry> entries_;
    std::vector<Entry*> waiting_;
    int rounds_ = 0;
};

} // namespace vtime
