#include "analysis/assumptions/changed_replays.hpp"

#include "platform_models/config/platform_keys.hpp"
#include "support/input_error.hpp"

#include <fmt/format.h>

#include <utility>

namespace vtime {

std::optional<Instant> ChangedReplays::time_of(std::size_t contender,
                                               const std::vector<Setting>& changes) {
    if (changes.empty()) {
        return contenders_[contender].time;
    }
    std::string name;
    for (const auto& [key, value] : changes) {
        name += fmt::format("{}={},", key, value);
    }
    const auto [place, is_new] = entries_.try_emplace({contender, name}, Entry{contender, changes});
    Entry& entry = place->second;
    if (is_new) {
        waiting_.push_back(&entry);
    }
    if (entry.failure) {
        throw InputError{*entry.failure};
    }
    return entry.time;
}

bool ChangedReplays::run(const Workers& workers) {
    const std::vector<Entry*> entries = std::exchange(waiting_, {});
    const auto replay_entry = [&](std::size_t index, const PartDone& progress) {
        Entry entry = *entries[index];
        ReplayPlan plan = *contenders_[entry.contender].plan;
        plan.is_on_recorded_platform = false;
        plan.skips_other_readings = true;
        try {
            for (const auto& [key, value] : entry.changes) {
                set_key(plan.platform, key, value);
            }
            entry.time = replay(trace_, plan, nullptr, progress).predicted();
        } catch (const InputError& error) {
            entry.failure = error.what();
        }
        return pack(entry.time, entry.failure);
    };
    workers.share(entries.size(), fmt::format("assumptions, round {}", ++rounds_), replay_entry,
                  [&](std::size_t index, std::string_view result) {
                      unpack(result, entries[index]->time, entries[index]->failure);
                  });
    return !entries.empty();
}

} // namespace vtime
