// One number in a window, as the accesses of a replay leave it. They come in virtual order.
#pragma once

#include "replay/atomics/word_index.hpp"

#include <unordered_map>
#include <utility>

namespace vtime::replaying {

class SharedWord {
public:
    // `facts` must outlive this.
    explicit SharedWord(const WordFacts& facts);

    // Whether a replay should hold the access back until it would fetch what it did: it takes a
    // lock, or reads a word that ranks are known to wait for.
    [[nodiscard]] bool can_await(const event::WordAccess& access) const;

    // Whether such a wait is over. A lock must be free now, but a flag may have moved on since the
    // rank last looked. `needs_new_write` if a store that is in no trace has reset the word.
    [[nodiscard]] bool has_come(Rank rank, const event::WordAccess& access,
                                bool needs_new_write) const;

    // Whether the access would now fetch another value than it did.
    [[nodiscard]] bool contradicts(const event::WordAccess& access) const;

    void apply(Rank rank, const event::WordAccess& access);

    void note_access(Rank rank, Instant now);
    // How far the longest time between two accesses of one rank has grown since this was last
    // asked.
    Duration take_longest_turn() {
        return longest_turn_ - std::exchange(told_turn_, longest_turn_);
    }

private:
    using Version = std::uint64_t;
    struct Visitor {
        Version seen = 0;
        std::optional<Instant> last_access;
    };

    void set(std::int64_t value);
    [[nodiscard]] Version version_of(std::int64_t value) const;

    const WordFacts& facts_;
    std::optional<std::int64_t> value_;
    bool is_written_ = false; // that value is from an access
    Version version_ = 0;
    std::unordered_map<std::int64_t, Version> versions_; // in which each value was last written
    std::unordered_map<Rank, Visitor> visitors_;
    Duration longest_turn_{};
    Duration told_turn_{};
};

} // namespace vtime::replaying
