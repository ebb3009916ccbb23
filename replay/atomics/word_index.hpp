// What a whole trace does with single numbers in windows: which values each can have, and where a
// rank fetches one again and again until it changes.
#pragma once

#include "traces/trace.hpp"

#include <map>
#include <unordered_set>

namespace vtime::replaying {

// Null for any other event.
inline const event::OneSided* word_access_in(const Event& event) {
    const auto* const call = std::get_if<event::OneSided>(&event);
    return call != nullptr && call->word ? call : nullptr;
}

// The target, the window and the displacement.
using WordName = std::tuple<Rank, ContextId, std::int64_t>;
WordName word_name_of(const event::OneSided& access);

// What the access left there. Nothing if it only read, or if the trace does not say.
std::optional<std::int64_t> value_written_by(const event::WordAccess& access);
bool only_reads(const event::WordAccess& access);

// How a rank completes one fetch, and comes to the next.
enum class Retry : std::uint8_t { flush, flush_local, relock };

// Fetches that changed nothing, and then the same once more, which succeeded or saw a new value.
struct WordLoop {
    std::uint64_t failed_turns = 0;
    std::int64_t failed_value = 0; // that the first saw
    std::int64_t final_value = 0;
    bool skips_values = false; // so a smaller step might have ended it too
    Retry retry{};
    event::Burst between{};   // all the turns' bursts
    event::Burst long_gaps{}; // those among them that could be work

    [[nodiscard]] bool has_work() const {
        return (long_gaps.cpu + long_gaps.added) / failed_turns >= event::least_long_gap;
    }
};

struct WordFacts {
    bool is_opaque = false;     // some update is not understood
    bool is_counter = true;     // it is only counted up, read or set
    bool has_swap_loop = false; // like a lock that is taken by exchanging its value
    bool has_compare_loop = false;
    std::optional<WordLoop> some_loop{};
    std::optional<std::int64_t> initial{};

    // If not, the value was there at the start, or comes from a store that is in no trace.
    [[nodiscard]] bool may_be_written(std::int64_t value) const {
        return is_any_written || written.contains(value);
    }

    bool is_any_written = false;
    std::unordered_set<std::int64_t> written{};
};

class WordIndex {
public:
    // Reads the trace twice. Throws InputError.
    explicit WordIndex(const Trace& trace);

    // Null for a word that no rank fetches.
    [[nodiscard]] const WordFacts* facts_of(const WordName& name) const;
    // The one that starts with that WordAccess of the rank, counted from zero; or null.
    [[nodiscard]] const WordLoop* loop_at(Rank rank, std::uint64_t access) const;

private:
    void find_loops(Rank rank, RankReader& reader);
    void find_values(const Trace& trace);

    std::map<WordName, WordFacts> words_;
    std::map<std::pair<Rank, std::uint64_t>, WordLoop> loops_;
};

} // namespace vtime::replaying
