#include "timewarp/matching/match_queues.hpp"

#include <algorithm>

namespace vtime {
namespace {

Pattern address_of(const Envelope& envelope) {
    return {envelope.context, envelope.source, envelope.tag};
}

auto accepted_by(const Pattern& pattern) {
    return [&pattern](const auto& message) {
        const Pattern& address = message.pattern;
        return pattern.accepts(
            {.context = address.context, .source = address.source, .tag = address.tag});
    };
}

} // namespace

template <class Id, class Index>
inline void MatchQueues::Side<Id, Index>::add(Id id, const Pattern& pattern) {
    if (list.size() == most_in_list) {
        move_to_index();
    }
    if (is_indexed()) {
        index->add(id, pattern);
    } else {
        list.push_back({id, pattern});
    }
}

template <class Id, class Index>
[[gnu::noinline]] void MatchQueues::Side<Id, Index>::move_to_index() {
    if (!index) {
        index = std::make_unique<Index>();
    }
    for (const Entry& entry : list) {
        index->add(entry.id, entry.pattern);
    }
    list.clear();
}

template <class Id, class Index>
template <class Predicate>
inline Id MatchQueues::Side<Id, Index>::take_from_list(Predicate wanted, Id none) {
    for (Entry& entry : list) {
        if (wanted(entry)) {
            const Id id = entry.id;
            list.erase(list.begin() + (&entry - list.data()));
            return id;
        }
    }
    return none;
}

void MatchQueues::add_receive(RequestId request, const Pattern& pattern) {
    receives_.add(request, pattern);
}

RequestId MatchQueues::take_receive(const Envelope& envelope) {
    if (receives_.is_indexed()) {
        return receives_.index->take(address_of(envelope));
    }
    return receives_.take_from_list(
        [&](const auto& receive) { return receive.pattern.accepts(envelope); }, no_request);
}

bool MatchQueues::withdraw_receive(RequestId request) {
    if (receives_.is_indexed()) {
        return receives_.index->withdraw(request);
    }
    return receives_.take_from_list([&](const auto& receive) { return receive.id == request; },
                                    no_request) != no_request;
}

void MatchQueues::add_message(MessageId message, const Envelope& envelope) {
    messages_.add(message, address_of(envelope));
}

MessageId MatchQueues::take_message(const Pattern& pattern) {
    return messages_.is_indexed() ? messages_.index->take(pattern)
                                  : messages_.take_from_list(accepted_by(pattern), no_message);
}

MessageId MatchQueues::find_message(const Pattern& pattern) {
    if (messages_.is_indexed()) {
        return messages_.index->find(pattern);
    }
    const auto found =
        std::find_if(messages_.list.begin(), messages_.list.end(), accepted_by(pattern));
    return found == messages_.list.end() ? no_message : found->id;
}

void MatchQueues::drop_messages(ContextId context) {
    if (messages_.is_indexed()) {
        messages_.index->drop(context);
        return;
    }
    messages_.list.erase(std::remove_if(messages_.list.begin(), messages_.list.end(),
                                        [context](const auto& message) {
                                            return message.pattern.context == context;
                                        }),
                         messages_.list.end());
}

} // namespace vtime
