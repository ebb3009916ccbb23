#include "replay/atomics/shared_word.hpp"

namespace vtime::replaying {

SharedWord::SharedWord(const WordFacts& facts) : facts_{facts} {
    if (facts.initial) {
        set(*facts.initial);
    }
}

bool SharedWord::can_await(const event::WordAccess& access) const {
    using Update = event::WordAccess::Update;
    if (facts_.is_opaque || !access.fetched || !facts_.may_be_written(*access.fetched)) {
        return false;
    }
    if (access.update == Update::compare_and_swap) {
        return access.fetched == access.expected;
    }
    return access.update == Update::replace ? facts_.has_swap_loop
                                            : only_reads(access) && facts_.some_loop;
}

bool SharedWord::has_come(Rank rank, const event::WordAccess& access, bool needs_new_write) const {
    if (!only_reads(access)) {
        return !value_ || value_ == access.fetched;
    }
    const auto visitor = visitors_.find(rank);
    return version_of(*access.fetched) > (visitor != visitors_.end() ? visitor->second.seen : 0) ||
           (!needs_new_write && value_ == access.fetched);
}

bool SharedWord::contradicts(const event::WordAccess& access) const {
    // With no value yet, the write that it saw has not come.
    return !facts_.is_opaque && access.fetched && value_ != access.fetched &&
           (facts_.may_be_written(*access.fetched) ||
            (only_reads(access) && access.fetched == facts_.initial && is_written_));
}

void SharedWord::apply(Rank rank, const event::WordAccess& access) {
    Version& seen = visitors_[rank].seen;
    if (access.fetched) {
        // A waiter may come late, and must not undo the write that it is about to wait for.
        const bool could_undo = facts_.some_loop && only_reads(access);
        if (!value_ || (!facts_.may_be_written(*access.fetched) && !could_undo)) {
            set(*access.fetched);
            is_written_ = false;
        }
        seen = std::max(seen, version_of(*access.fetched));
    }
    event::WordAccess here = access;
    if (access.update == event::WordAccess::Update::add) {
        here.fetched = value_.value_or(0);
    }
    if (const std::optional<std::int64_t> written = value_written_by(here)) {
        seen = version_;
        is_written_ = true;
        set(*written);
    }
}

void SharedWord::note_access(Rank rank, Instant now) {
    longest_turn_ = std::max(longest_turn_,
                             now - std::exchange(visitors_[rank].last_access, now).value_or(now));
}

void SharedWord::set(std::int64_t value) {
    constexpr std::size_t most_remembered = 1U << 16U;
    value_ = value;
    ++version_;
    if (versions_.size() >= most_remembered) {
        std::erase_if(versions_, [this](const auto& each) {
            return each.second + most_remembered / 2 < version_;
        });
    }
    if (facts_.some_loop) {
        versions_[value] = version_;
    }
}

SharedWord::Version SharedWord::version_of(std::int64_t value) const {
    const auto found = versions_.find(value);
    return found != versions_.end() ? found->second : 0;
}

} // namespace vtime::replaying
