#include "timewarp/matching/match_index.hpp"

namespace vtime {
namespace {

// A set of wildcards is a number below 4.
constexpr std::size_t source_wildcard = 1;
constexpr std::size_t tag_wildcard = 2;

std::size_t wildcards_of(const Pattern& pattern) {
    return (pattern.source == any_source ? source_wildcard : 0) |
           (pattern.tag == any_tag ? tag_wildcard : 0);
}

Pattern with_wildcards(const Pattern& address, std::size_t wildcards) {
    return {address.context, (wildcards & source_wildcard) != 0 ? any_source : address.source,
            (wildcards & tag_wildcard) != 0 ? any_tag : address.tag};
}

// The sets of wildcards below this accept it.
std::size_t wildcard_sets_for(const Pattern& address) {
    return is_internal(address.tag) ? 2 : 4;
}

Pattern all_of_context(ContextId context) {
    return {context, any_source, any_tag};
}

} // namespace

std::uint64_t PatternQueues::PatternHash::operator()(const Pattern& pattern) const {
    return IdHash{}((index_of(pattern.source) << 32U | static_cast<std::uint32_t>(pattern.tag)) +
                    index_of(pattern.context) * 0x94d049bb133111ebU);
}

void PatternQueues::push(const Pattern& pattern, std::uint32_t number) {
    if (number >= neighbours_.size()) {
        neighbours_.resize(std::size_t{number} + 1);
    }
    const auto [head, is_new] = heads_.try_emplace(pattern, number);
    if (is_new) {
        neighbours_[number] = {number, number};
        return;
    }
    const std::uint32_t tail = std::exchange(neighbours_[head->second].previous, number);
    neighbours_[tail].next = number;
    neighbours_[number] = {tail, head->second};
}

std::optional<std::uint32_t> PatternQueues::head(const Pattern& pattern) {
    const auto found = heads_.find(pattern);
    return found != heads_.end() ? std::optional{found->second} : std::nullopt;
}

void PatternQueues::remove(const Pattern& pattern, std::uint32_t number) {
    const auto [previous, next] = neighbours_[number];
    if (next == number) {
        heads_.erase(pattern);
        return;
    }
    neighbours_[previous].next = next;
    neighbours_[next].previous = previous;
    if (const auto head = heads_.find(pattern); head != heads_.end() && head->second == number) {
        head.value() = next;
    }
}

void ReceiveIndex::add(RequestId request, const Pattern& pattern) {
    grown_to(receives_, request) = {pattern, ++added_};
    queues_.push(pattern, static_cast<std::uint32_t>(request));
    ++count_;
    wildcards_ += wildcards_of(pattern) != 0 ? 1 : 0;
}

RequestId ReceiveIndex::take(const Pattern& address) {
    RequestId oldest = no_request;
    const std::size_t sets = wildcards_ > 0 ? wildcard_sets_for(address) : 1;
    for (std::size_t wildcards = 0; wildcards < sets; ++wildcards) {
        const auto head = queues_.head(with_wildcards(address, wildcards));
        if (head &&
            (oldest == no_request || receives_[*head].order < receives_[index_of(oldest)].order)) {
            oldest = id_at<RequestId>(*head);
        }
    }
    if (oldest != no_request) {
        withdraw(oldest);
    }
    return oldest;
}

bool ReceiveIndex::withdraw(RequestId request) {
    if (index_of(request) >= receives_.size() ||
        std::exchange(receives_[index_of(request)].order, 0) == 0) {
        return false;
    }
    const Pattern& pattern = receives_[index_of(request)].pattern;
    queues_.remove(pattern, static_cast<std::uint32_t>(request));
    --count_;
    wildcards_ -= wildcards_of(pattern) != 0 ? 1 : 0;
    return true;
}

void MessageIndex::add(MessageId message, const Pattern& address) {
    const auto number = static_cast<std::uint32_t>(messages_.add({message, address}));
    for (std::size_t wildcards = 0; wildcards < wildcard_sets_for(address); ++wildcards) {
        by_wildcards_[wildcards].push(with_wildcards(address, wildcards), number);
    }
    if (is_internal(address.tag)) {
        internal_.push(all_of_context(address.context), number);
    }
}

MessageId MessageIndex::find(const Pattern& pattern) {
    const auto slot = oldest(pattern);
    return slot ? messages_[*slot].id : no_message;
}

MessageId MessageIndex::take(const Pattern& pattern) {
    const auto slot = oldest(pattern);
    if (!slot) {
        return no_message;
    }
    const MessageId id = messages_[*slot].id;
    remove(*slot);
    return id;
}

void MessageIndex::drop(ContextId context) {
    while (const auto slot = oldest(all_of_context(context))) {
        remove(*slot);
    }
    while (const auto number = internal_.head(all_of_context(context))) {
        remove(id_at<Slot>(*number));
    }
}

std::optional<MessageIndex::Slot> MessageIndex::oldest(const Pattern& pattern) {
    const auto number = by_wildcards_[wildcards_of(pattern)].head(pattern);
    return number ? std::optional{id_at<Slot>(*number)} : std::nullopt;
}

void MessageIndex::remove(Slot slot) {
    const Pattern address = messages_[slot].address;
    const auto number = static_cast<std::uint32_t>(slot);
    for (std::size_t wildcards = 0; wildcards < wildcard_sets_for(address); ++wildcards) {
        by_wildcards_[wildcards].remove(with_wildcards(address, wildcards), number);
    }
    if (is_internal(address.tag)) {
        internal_.remove(all_of_context(address.context), number);
    }
    messages_.remove(slot);
}

} // namespace vtime
