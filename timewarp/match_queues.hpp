// MPI's matching rule for one rank: the first posted receive, or the first arrived message.
#pragma once

#include "timewarp/network.hpp"
#include "timewarp/protocol.hpp"

#include <deque>
#include <optional>

namespace vtime {

class MatchQueues {
public:
    void add_receive(RequestId request, const Pattern& pattern);
    std::optional<RequestId> take_receive(const Envelope& envelope);
    // Returns whether the receive was still unmatched.
    bool withdraw_receive(RequestId request);

    void add_message(MessageId message, const Envelope& envelope);
    std::optional<MessageId> take_message(const Pattern& pattern);
    [[nodiscard]] std::optional<MessageId> find_message(const Pattern& pattern) const;
    void drop_messages(ContextId context);

private:
    struct PostedReceive {
        RequestId id;
        Pattern pattern;
    };
    struct UnexpectedMessage {
        MessageId id;
        Envelope envelope;
    };

    std::deque<PostedReceive> receives_;
    std::deque<UnexpectedMessage> messages_;
};

} // namespace vtime
