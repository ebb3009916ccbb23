// The locks on one rank's windows. They are granted in the order of arrival, so none starves.
#pragma once

#include "timewarp/message_observer.hpp"

#include <list>
#include <map>
#include <vector>

namespace vtime {

class LockTable {
public:
    void request(ContextId window, MessageId request, bool exclusive) {
        Lock& lock = locks_[window];
        lock.waiting.push_back({request, exclusive});
        grant_waiting(lock);
    }

    void release(ContextId window) {
        Lock& lock = locks_.at(window);
        --lock.holders;
        grant_waiting(lock);
        if (lock.holders == 0) {
            locks_.erase(window);
        }
    }

    // The requests that have been granted. The caller clears it.
    std::vector<MessageId>& granted() { return granted_; }

private:
    struct Waiter {
        MessageId request;
        bool exclusive;
    };
    struct Lock {
        std::size_t holders = 0;
        bool exclusive = false;
        std::list<Waiter> waiting;
    };

    void grant_waiting(Lock& lock) {
        while (!lock.waiting.empty() &&
               (lock.holders == 0 || !(lock.exclusive || lock.waiting.front().exclusive))) {
            ++lock.holders;
            lock.exclusive = lock.waiting.front().exclusive;
            granted_.push_back(lock.waiting.front().request);
            lock.waiting.pop_front();
        }
    }

    std::map<ContextId, Lock> locks_;
    std::vector<MessageId> granted_;
};

} // namespace vtime
