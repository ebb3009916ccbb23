// MatchQueues against MPI's rule as it is written: search all in order.
#include "timewarp/matching/match_queues.hpp"

#include <gtest/gtest.h>

#include <random>

namespace vtime::test {
namespace {

class RandomMatching {
public:
    explicit RandomMatching(unsigned seed) : dice_{seed} {}

    [[nodiscard]] std::size_t receives() const { return receives_.size(); }
    [[nodiscard]] std::size_t messages() const { return messages_.size(); }

    void add_receive() {
        // Numbers come back once they are free, as a rank's do.
        auto request = id_at<RequestId>(dice_() % 400);
        while (std::ranges::count(receives_, request, &Receive::first) != 0) {
            request = id_at<RequestId>(index_of(request) + 1);
        }
        receives_.emplace_back(request, some_pattern());
        queues_.add_receive(request, receives_.back().second);
    }

    void remove_receive() {
        if (dice_() % 2 == 0) {
            const auto request = id_at<RequestId>(dice_() % 500);
            const auto erased =
                std::erase_if(receives_, [&](const auto& each) { return each.first == request; });
            ASSERT_EQ(queues_.withdraw_receive(request), erased == 1);
            return;
        }
        const Envelope envelope = some_envelope();
        const auto first = std::ranges::find_if(
            receives_, [&](const auto& each) { return each.second.accepts(envelope); });
        ASSERT_EQ(queues_.take_receive(envelope),
                  first == receives_.end() ? no_request : first->first);
        if (first != receives_.end()) {
            receives_.erase(first);
        }
    }

    void add_message() {
        messages_.emplace_back(id_at<MessageId>(sent_++), some_envelope());
        queues_.add_message(messages_.back().first, messages_.back().second);
    }

    void remove_message() {
        const Pattern pattern = some_pattern();
        if (dice_() % 40 == 0) {
            std::erase_if(messages_,
                          [&](const auto& each) { return each.second.context == pattern.context; });
            queues_.drop_messages(pattern.context);
        }
        const auto first = std::ranges::find_if(
            messages_, [&](const auto& each) { return pattern.accepts(each.second); });
        const MessageId expected = first == messages_.end() ? no_message : first->first;
        ASSERT_EQ(queues_.find_message(pattern), expected);
        ASSERT_EQ(queues_.take_message(pattern), expected);
        if (first != messages_.end()) {
            messages_.erase(first);
        }
    }

private:
    using Receive = std::pair<RequestId, Pattern>;

    Envelope some_envelope() {
        constexpr std::array tags{Tag{0}, Tag{1}, Tag{7}, Tag{-16}};
        return {.context = id_at<ContextId>(dice_() % 3),
                .source = id_at<Rank>(dice_() % 3),
                .tag = tags.at(dice_() % tags.size())};
    }

    Pattern some_pattern() {
        const Envelope like = some_envelope();
        return {like.context, dice_() % 5 == 0 ? any_source : like.source,
                dice_() % 5 == 0 ? any_tag : like.tag};
    }

    std::mt19937 dice_;
    MatchQueues queues_;
    std::vector<Receive> receives_;
    std::vector<std::pair<MessageId, Envelope>> messages_;
    std::size_t sent_ = 0;
};

// Lengths on both sides of the change from a list to an index.
constexpr std::array<std::size_t, 6> queue_lengths{
    5, MatchQueues::most_in_list, MatchQueues::most_in_list + 1, 150, 3, 60};

TEST(MatchQueues, AMessageTakesTheFirstPostedReceiveThatAcceptsIt) {
    RandomMatching matching{1};
    for (const std::size_t length : queue_lengths) {
        for (const std::size_t left : {length / 2, std::size_t{0}}) {
            while (matching.receives() < length) {
                matching.add_receive();
            }
            while (matching.receives() > left) {
                ASSERT_NO_FATAL_FAILURE(matching.remove_receive());
            }
        }
    }
}

TEST(MatchQueues, AReceiveTakesTheFirstArrivedMessageThatItAccepts) {
    RandomMatching matching{2};
    for (const std::size_t length : queue_lengths) {
        for (const std::size_t left : {length / 2, length / 4, std::size_t{0}}) {
            while (matching.messages() < length) {
                matching.add_message();
            }
            while (matching.messages() > left) {
                ASSERT_NO_FATAL_FAILURE(matching.remove_message());
            }
        }
    }
}

} // namespace
} // namespace vtime::test
