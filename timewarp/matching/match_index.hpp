// Matching in constant time, for a rank with many pending receives or unexpected messages.
//
// A message's address is the pattern without wildcards that accepts it. At most four patterns do:
// the address, with any source, with any tag, and with both. So receives wait in a queue for each
// pattern, and a message takes the oldest of four heads. A message waits in the queues of all its
// patterns, and a receive takes the head of its own.
#pragma once

#include "support/pool.hpp"
#include "timewarp/message_observer.hpp"

#include <tsl/robin_map.h>

#include <array>
#include <optional>

namespace vtime {

// A queue of dense numbers for each pattern. A number is in at most one.
class PatternQueues {
public:
    void push(const Pattern& pattern, std::uint32_t number);
    [[nodiscard]] std::optional<std::uint32_t> head(const Pattern& pattern);
    void remove(const Pattern& pattern, std::uint32_t number);

private:
    struct PatternHash {
        std::uint64_t operator()(const Pattern& pattern) const;
    };
    // Each queue is a ring.
    struct Neighbours {
        std::uint32_t previous = 0;
        std::uint32_t next = 0;
    };

    tsl::robin_map<Pattern, std::uint32_t, PatternHash> heads_;
    std::vector<Neighbours> neighbours_;
};

class ReceiveIndex {
public:
    [[nodiscard]] bool empty() const { return count_ == 0; }
    void add(RequestId request, const Pattern& pattern);
    RequestId take(const Pattern& address);
    // Returns whether it was there.
    bool withdraw(RequestId request);

private:
    struct Receive {
        Pattern pattern;
        std::uint64_t order = 0; // 0 if it is not pending
    };

    std::vector<Receive> receives_; // by RequestId
    PatternQueues queues_;
    std::uint64_t added_ = 0;
    std::size_t count_ = 0;
    std::size_t wildcards_ = 0;
};

class MessageIndex {
public:
    [[nodiscard]] bool empty() const { return messages_.size() == 0; }
    void add(MessageId message, const Pattern& address);
    MessageId find(const Pattern& pattern);
    MessageId take(const Pattern& pattern);
    void drop(ContextId context);

private:
    enum class Slot : std::uint32_t {};
    struct Waiting {
        MessageId id{};
        Pattern address;
    };

    std::optional<Slot> oldest(const Pattern& pattern);
    void remove(Slot slot);

    Pool<Slot, Waiting> messages_;
    std::array<PatternQueues, 4> by_wildcards_;
    PatternQueues internal_; // by context, since no wildcard tag finds these
};

} // namespace vtime
