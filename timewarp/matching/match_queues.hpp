// MPI's matching rule for one rank: the first posted receive, or the first arrived message.
#pragma once

#include "timewarp/matching/match_index.hpp"

#include <boost/container/small_vector.hpp>

#include <memory>

namespace vtime {

// A few receives, or messages, are searched in order. More move to an index, until it is empty.
// A search that fails gives no_request or no_message.
// NOLINTNEXTLINE(bugprone-exception-escape): moving a small_vector never allocates
class MatchQueues {
public:
    static constexpr std::size_t most_in_list = 32;

    void add_receive(RequestId request, const Pattern& pattern);
    RequestId take_receive(const Envelope& envelope);
    // Returns whether the receive was still unmatched.
    bool withdraw_receive(RequestId request);

    void add_message(MessageId message, const Envelope& envelope);
    MessageId take_message(const Pattern& pattern);
    [[nodiscard]] MessageId find_message(const Pattern& pattern);
    void drop_messages(ContextId context);
    [[nodiscard]] bool has_many_messages() const { return messages_.is_indexed(); }

private:
    // One of the two is empty.
    // NOLINTNEXTLINE(bugprone-exception-escape): moving a small_vector never allocates
    template <class Id, class Index> struct Side {
        struct Entry {
            Id id;
            Pattern pattern; // a message's address
        };

        [[nodiscard]] bool is_indexed() const { return index && !index->empty(); }
        void add(Id id, const Pattern& pattern);
        void move_to_index();
        template <class Predicate> Id take_from_list(Predicate wanted, Id none);

        std::unique_ptr<Index> index;
        boost::container::small_vector<Entry, 4> list;
    };

    Side<RequestId, ReceiveIndex> receives_;
    Side<MessageId, MessageIndex> messages_;
};

} // namespace vtime
