#include "replay/atomics/word_index.hpp"

#include <algorithm>
#include <utility>

namespace vtime::replaying {
namespace {

using Update = event::WordAccess::Update;

// Beyond these, words are a table of data, and values are anything.
constexpr std::size_t most_words = 1U << 18U;
constexpr std::size_t most_values = 1U << 16U;

template <class Visitor> void for_each_event(RankReader& reader, Visitor visit) {
    for (const Event* event = reader.next();
         event != nullptr && !std::holds_alternative<event::Finish>(*event);
         event = reader.next()) {
        visit(*event);
    }
}

// Counts are not kept, so with compute=counters the time stands for their price.
void add_to(event::Burst& sum, const event::Burst& burst) {
    sum.cpu = sum.beyond_counts = std::min(sum.cpu + burst.cpu, longest_run);
    sum.sleep = std::min(sum.sleep + burst.sleep, longest_run);
    sum.added = std::min(sum.added + burst.added, longest_run);
}

// Follows one rank's events.
class LoopFinder {
public:
    struct Found {
        std::uint64_t first_access = 0;
        WordName name;
        Update update{};
        WordLoop loop;
    };

    // A loop is returned once it is known to have ended.
    std::optional<Found> take(const Event& event) {
        const event::OneSided* const access = word_access_in(event);
        if (access == nullptr) {
            return is_part_of_turn(event) ? std::nullopt : finish();
        }
        const std::uint64_t number = accesses_++;
        if (repeats(*access)) {
            return add_turn(*access);
        }
        std::optional<Found> found = finish();
        if (access->word->fetched && leaves_as_it_was(*access->word)) {
            last_ = *access;
            run_ = {number,
                    word_name_of(*access),
                    access->word->update,
                    {.failed_value = *access->word->fetched}};
        }
        return found;
    }

    std::optional<Found> finish() {
        last_.reset();
        turn_ = {};
        // A rank that goes on reading was not waiting for the change.
        if (std::exchange(reads_since_change_, 0) > 1) {
            found_.reset();
        }
        return std::exchange(found_, std::nullopt);
    }

private:
    struct Turn {
        Retry retry{};
        int locks = 0; // less the unlocks
        event::Burst between{};
        event::Burst long_gaps{};
    };

    static bool leaves_as_it_was(const event::WordAccess& word) {
        return word.update == Update::other ||
               value_written_by(word).value_or(*word.fetched) == *word.fetched;
    }

    // A change is followed by far more work than the turns before it had.
    [[nodiscard]] bool begins_second_wait() const {
        const Duration work = turn_.long_gaps.cpu + turn_.long_gaps.added;
        const event::Burst& earlier = run_.loop.long_gaps;
        return found_ && reads_since_change_ == 0 && work >= event::least_long_gap &&
               work / 2 > (earlier.cpu + earlier.added) / run_.loop.failed_turns;
    }

    [[nodiscard]] bool repeats(const event::OneSided& access) const {
        if (!last_ || !access.word->fetched || turn_.locks != 0 ||
            word_name_of(access) != run_.name || begins_second_wait()) {
            return false;
        }
        event::WordAccess same = *access.word;
        same.fetched = last_->word->fetched;
        return same == *last_->word && access.has_slot == last_->has_slot;
    }

    std::optional<Found> add_turn(const event::OneSided& access) {
        const Turn turn = std::exchange(turn_, {});
        WordLoop& loop = run_.loop;
        ++loop.failed_turns;
        loop.retry = turn.retry;
        loop.final_value = *access.word->fetched;
        add_to(loop.between, turn.between);
        add_to(loop.long_gaps, turn.long_gaps);
        const auto step = static_cast<std::uint64_t>(loop.final_value) -
                          static_cast<std::uint64_t>(*last_->word->fetched);
        loop.skips_values = step != 1;
        ++reads_since_change_;
        const bool succeeds = !leaves_as_it_was(*access.word);
        if (succeeds || (step != 0 && access.word->update != Update::compare_and_swap)) {
            reads_since_change_ = 0;
            found_ = run_;
        }
        last_ = access;
        return succeeds ? finish() : std::nullopt;
    }

    bool is_part_of_turn(const Event& event) {
        if (!last_) {
            return false;
        }
        if (const auto* burst = std::get_if<event::Burst>(&event)) {
            add_burst(*burst);
        } else if (const auto* polls = std::get_if<event::Polls>(&event)) {
            add_burst(polls->between);
        } else if (const auto* wait = std::get_if<event::Wait>(&event)) {
            return last_->has_slot && !wait->keeps_slots() && wait->background_ops.empty() &&
                   std::ranges::equal(wait->slots, std::array{last_->slot});
        } else {
            const auto* const call = std::get_if<event::OneSided>(&event);
            return call != nullptr && call->window == last_->window && add_call(*call);
        }
        return true;
    }

    void add_burst(const event::Burst& burst) {
        add_to(turn_.between, burst);
        if (burst.cpu >= event::least_brief_gap || burst.sleep > Duration{} ||
            burst.added > Duration{}) {
            add_to(turn_.long_gaps, burst);
        }
    }

    bool add_call(const event::OneSided& call) {
        using Call = event::OneSided::Call;
        if (call.call == Call::lock || call.call == Call::unlock) {
            turn_.retry = Retry::relock;
            turn_.locks += call.call == Call::lock ? 1 : -1;
            return call.target == last_->target || call.target == any_source;
        }
        if (call.call == Call::flush_local && turn_.retry == Retry::flush) {
            turn_.retry = Retry::flush_local;
        }
        return call.call == Call::flush || call.call == Call::flush_local ||
               call.call == Call::sync;
    }

    std::uint64_t accesses_ = 0;
    std::optional<event::OneSided> last_; // of the present run of equal fetches
    Found run_;
    Turn turn_; // since the last
    std::uint64_t reads_since_change_ = 0;
    std::optional<Found> found_; // the run up to its last change
};

void note_update(WordFacts& facts, const event::WordAccess& word) {
    const bool is_unknown_swap = word.update == Update::compare_and_swap && !word.fetched;
    facts.is_opaque |= word.update == Update::other || is_unknown_swap;
    facts.is_counter &= only_reads(word) || (word.update == Update::add && word.operand > 0) ||
                        (word.update == Update::replace && !word.fetched);
    facts.is_any_written |= facts.written.size() >= most_values ||
                            (word.update == Update::add && !word.fetched && word.operand != 0);
    if (const std::optional<std::int64_t> value = value_written_by(word);
        value && !facts.is_any_written) {
        facts.written.insert(*value);
    }
}

// The one value that is seen and never written, or else the zero that most windows start with.
std::optional<std::int64_t> initial_value(const WordFacts& facts,
                                          std::unordered_set<std::int64_t> seen) {
    const bool has_zero = facts.is_any_written || seen.contains(0);
    std::erase_if(seen, [&facts](std::int64_t value) { return facts.may_be_written(value); });
    if (seen.size() == 1) {
        return *seen.begin();
    }
    return has_zero ? std::optional<std::int64_t>{0} : std::nullopt;
}

} // namespace

WordName word_name_of(const event::OneSided& access) {
    return {access.target, access.window, access.word->displacement};
}

bool only_reads(const event::WordAccess& access) {
    return access.update == Update::none || (access.update == Update::add && access.operand == 0);
}

std::optional<std::int64_t> value_written_by(const event::WordAccess& access) {
    if (access.update == Update::replace ||
        (access.update == Update::compare_and_swap && access.fetched == access.expected)) {
        return access.operand;
    }
    if (access.update != Update::add || !access.fetched || only_reads(access)) {
        return {};
    }
    return event::sign_extended(static_cast<std::uint64_t>(*access.fetched) +
                                    static_cast<std::uint64_t>(access.operand),
                                access.bytes);
}

WordIndex::WordIndex(const Trace& trace) {
    for (std::size_t rank = 0; rank < trace.info().ranks; ++rank) {
        find_loops(id_at<Rank>(rank), *trace.read(id_at<Rank>(rank)));
    }
    find_values(trace);
}

void WordIndex::find_loops(Rank rank, RankReader& reader) {
    const auto keep = [&](const std::optional<LoopFinder::Found>& found) {
        if (found) {
            WordFacts& facts = words_[found->name];
            facts.some_loop = loops_[{rank, found->first_access}] = found->loop;
            facts.has_compare_loop |= found->update == Update::compare_and_swap;
            facts.has_swap_loop |= found->update == Update::replace;
        }
    };
    LoopFinder finder;
    for_each_event(reader, [&](const Event& event) {
        keep(finder.take(event));
        if (const event::OneSided* const access = word_access_in(event);
            access != nullptr && access->word->fetched && words_.size() < most_words) {
            words_.try_emplace(word_name_of(*access));
        }
    });
    keep(finder.finish());
}

void WordIndex::find_values(const Trace& trace) {
    std::map<WordName, std::unordered_set<std::int64_t>> seen;
    for (std::size_t rank = 0; rank < trace.info().ranks; ++rank) {
        for_each_event(*trace.read(id_at<Rank>(rank)), [&](const Event& event) {
            const event::OneSided* const access = word_access_in(event);
            if (access == nullptr) {
                return;
            }
            const auto word = words_.find(word_name_of(*access));
            if (word == words_.end()) {
                return;
            }
            note_update(word->second, *access->word);
            if (access->word->fetched && seen[word->first].size() < most_values) {
                seen[word->first].insert(*access->word->fetched);
            }
        });
    }
    for (auto& [name, facts] : words_) {
        facts.initial = initial_value(facts, std::move(seen[name]));
    }
}

const WordFacts* WordIndex::facts_of(const WordName& name) const {
    const auto found = words_.find(name);
    return found != words_.end() ? &found->second : nullptr;
}

const WordLoop* WordIndex::loop_at(Rank rank, std::uint64_t access) const {
    const auto found = loops_.find({rank, access});
    return found != loops_.end() ? &found->second : nullptr;
}

} // namespace vtime::replaying
