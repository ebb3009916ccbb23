// Plays all members' steps of one collective against each other, with every send synchronous.
#pragma once

#include "rank_model/algorithms/algorithms.hpp"

#include <bitset>
#include <deque>
#include <map>
#include <stdexcept>

namespace vtime::test {

// Throws if sizes differ, if requests are misused, or if the members deadlock.
class CollectiveRun {
public:
    // Places count modulo its size.
    using Heard = std::bitset<128>;

    template <class CallOf>
    CollectiveRun(const AlgorithmChoice& choice, std::uint32_t members, CallOf call_of,
                  const NodeLayout& layout = {})
        : members_(members) {
        for (std::uint32_t place = 0; place < members; ++place) {
            choice.expand(call_of(place), place, members, members_[place].steps, layout);
            members_[place].heard.set(place % Heard{}.size());
            runnable_.push_back(place);
        }
        for (; !runnable_.empty(); runnable_.pop_front()) {
            advance(runnable_.front());
        }
        for (const Participant& member : members_) {
            require(member.next == member.steps.size(), "deadlock");
            require(member.requests.empty(), "a request is never waited for");
        }
    }

    std::uint64_t messages = 0;
    ByteCount bytes = 0;
    ByteCount combined = 0;

    // Those from whom a chain of messages leads to `place`.
    [[nodiscard]] Heard heard_by(std::uint32_t place) const { return members_[place].heard; }

private:
    using Kind = CollectiveStep::Kind;
    static constexpr std::uint32_t blocking = ~std::uint32_t{0};

    struct Request {
        ByteCount bytes = 0;
        Heard carried;
        bool is_complete = false;
    };
    struct Participant {
        std::vector<CollectiveStep> steps;
        std::size_t next = 0;
        std::map<std::uint32_t, Request> requests;
        Heard heard;
    };
    struct Channel {
        std::deque<Request*> sends;
        std::deque<Request*> receives;
    };

    static void require(bool holds, const char* fault) {
        if (!holds) {
            throw std::logic_error{fault};
        }
    }

    void post(std::uint32_t place, const CollectiveStep& step, std::uint32_t id) {
        require(step.peer < members_.size() && step.peer != place, "no such peer");
        Participant& member = members_[place];
        const auto [entry, is_new] = member.requests.emplace(id, Request{step.bytes, member.heard});
        require(is_new, "a request is started twice");
        const bool sends = step.kind == Kind::send || step.kind == Kind::isend;
        Channel& channel = channels_[{sends ? place : step.peer, sends ? step.peer : place}];
        (sends ? channel.sends : channel.receives).push_back(&entry->second);
        if (channel.sends.empty() || channel.receives.empty()) {
            return;
        }
        Request& send = *channel.sends.front();
        Request& receive = *channel.receives.front();
        require(send.bytes == receive.bytes, "a send and its receive differ in size");
        receive.carried = send.carried;
        send.is_complete = receive.is_complete = true;
        channel.sends.pop_front();
        channel.receives.pop_front();
        ++messages;
        bytes += send.bytes;
        runnable_.push_back(step.peer);
    }

    static bool take(Participant& member, std::uint32_t id) {
        const Request request = member.requests.at(id);
        if (request.is_complete) {
            member.heard |= request.carried;
            member.requests.erase(id);
        }
        return request.is_complete;
    }

    bool perform(std::uint32_t place, const CollectiveStep& step) {
        Participant& member = members_[place];
        switch (step.kind) {
        case Kind::send:
        case Kind::receive:
            if (!member.requests.contains(blocking)) {
                post(place, step, blocking);
            }
            return take(member, blocking);
        case Kind::isend:
        case Kind::ireceive:
            post(place, step, step.request);
            return true;
        case Kind::wait:
            return take(member, step.request);
        case Kind::combine:
            combined += step.bytes;
            return true;
        case Kind::share:
            return true;
        default:
            require(step.kind == Kind::wait_all, "an unexpected kind of step");
            while (!member.requests.empty() && take(member, member.requests.begin()->first)) {
            }
            return member.requests.empty();
        }
    }

    void advance(std::uint32_t place) {
        Participant& member = members_[place];
        while (member.next < member.steps.size() && perform(place, member.steps[member.next])) {
            ++member.next;
        }
    }

    std::vector<Participant> members_;
    std::map<std::pair<std::uint32_t, std::uint32_t>, Channel> channels_;
    std::deque<std::uint32_t> runnable_;
};

} // namespace vtime::test
