#include "timewarp/match_queues.hpp"

#include <algorithm>

namespace vtime {
namespace {

template <class Entry, class Predicate>
std::optional<decltype(Entry::id)> take_first(std::deque<Entry>& queue, Predicate wanted) {
    const auto found = std::find_if(queue.begin(), queue.end(), wanted);
    if (found == queue.end()) {
        return {};
    }
    const auto id = found->id;
    queue.erase(found);
    return id;
}

auto accepted_by(const Pattern& pattern) {
    return [&pattern](const auto& message) { return pattern.accepts(message.envelope); };
}

} // namespace

void MatchQueues::add_receive(RequestId request, const Pattern& pattern) {
    receives_.push_back({request, pattern});
}

std::optional<RequestId> MatchQueues::take_receive(const Envelope& envelope) {
    return take_first(
        receives_, [&](const PostedReceive& posted) { return posted.pattern.accepts(envelope); });
}

bool MatchQueues::withdraw_receive(RequestId request) {
    return take_first(receives_, [&](const PostedReceive& posted) { return posted.id == request; })
        .has_value();
}

void MatchQueues::add_message(MessageId message, const Envelope& envelope) {
    messages_.push_back({message, envelope});
}

std::optional<MessageId> MatchQueues::take_message(const Pattern& pattern) {
    return take_first(messages_, accepted_by(pattern));
}

std::optional<MessageId> MatchQueues::find_message(const Pattern& pattern) const {
    const auto found = std::find_if(messages_.begin(), messages_.end(), accepted_by(pattern));
    return found == messages_.end() ? std::nullopt : std::optional{found->id};
}

void MatchQueues::drop_messages(ContextId context) {
    std::erase_if(messages_, [context](const UnexpectedMessage& message) {
        return message.envelope.context == context;
    });
}

} // namespace vtime
