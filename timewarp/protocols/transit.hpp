// Timing rules 4 and 9: all that is on its way between ranks, and when it arrives.
#pragma once

#include "platform_models/noise.hpp"
#include "support/prefetch.hpp"
#include "timewarp/kernel/schedule.hpp"
#include "timewarp/network/network.hpp"
#include "timewarp/protocols/message.hpp"

#include <array>
#include <map>
#include <optional>
#include <set>

namespace vtime {

class Transit final : private FlowListener {
public:
    Transit(const Platform& platform, std::size_t ranks);
    Transit(const Transit&) = delete;
    Transit& operator=(const Transit&) = delete;

    void observe(MessageObserver& observer);

    // Returns whether the send is complete already.
    bool send(Rank source, const post::Send& send, Instant now);
    void send(Rank source, const post::Access& access, Instant now);
    void send(Rank source, const post::Lock& lock, Instant now);
    void send(Rank source, const post::Flush& flush, Instant now);
    void enter(Rank rank, const post::Barrier& barrier, Instant now);

    // The destination's part: a message is matched, a lock is granted, a request is answered.
    void reply(MessageId id, StepCause cause, Instant now);

    // The source's part, when it is clear to send.
    void start_rendezvous_payload(MessageId id, StepCause cause, Instant now) {
        messages_[id].cause = cause;
        start_payload(id, SendQueue::rendezvous, now);
    }
    // Whether a rendezvous goes on only when its ranks wait or poll.
    [[nodiscard]] bool needs_progress(MessageId id) const {
        return !mpi_.async_progress && messages_[id].protocol == Protocol::rendezvous;
    }

    // Calls a member of MessageObserver, if there is an observer.
    template <class Call, class... Arguments>
    void tell(Call call, const Arguments&... arguments) const {
        if (observer_ != nullptr) {
            (observer_->*call)(arguments...);
        }
    }

    // Ordered writes that are on their way to a rank, by source and sequence.
    using Writes = std::set<std::tuple<ContextId, Rank, std::uint64_t>>;
    Writes& incoming_writes(Rank rank) { return extras_of(rank).writes; }

    // All that were ever issued to it.
    [[nodiscard]] std::uint64_t ordered_writes(Rank rank) const {
        return inboxes_[index_of(rank)].ordered_writes;
    }

    [[nodiscard]] const MpiSpec& mpi() const { return mpi_; }

    // The reference lasts until the next send() or reply().
    MessageState& message(MessageId id) { return messages_[id]; }
    void discard(MessageId id) { messages_.remove(id); }
    // What its received messages weigh, as far as the sender has not been told.
    ByteCount& credit_of(Rank sender) { return credits_[index_of(sender)]; }
    [[nodiscard]] std::size_t undelivered_messages() const { return messages_.size(); }

    [[nodiscard]] Instant next_arrival(Rank rank) const { return inboxes_[index_of(rank)].next; }
    Arrival take_arrival(Rank rank) {
        Inbox& inbox = inboxes_[index_of(rank)];
        const Arrival arrival = inbox.arrivals.top();
        inbox.arrivals.pop();
        inbox.next = inbox.arrivals.empty() ? never : inbox.arrivals.top().at;
        --arrivals_due_;
        return arrival;
    }

    void prefetch_inbox(Rank rank) const { prefetch(&inboxes_[index_of(rank)]); }
    void prefetch_arrivals(Rank rank) const {
        prefetch(inboxes_[index_of(rank)].arrivals.most_items());
    }
    void prefetch_arriving_messages(Rank rank) const;

    [[nodiscard]] Instant next_network_event() const { return network_.next_event(); }
    // At least once, and on while it is earlier than `limit` and than all that it makes arrive.
    void step_network(Instant limit);

    // Whether nothing is on its way.
    [[nodiscard]] bool quiet() const { return arrivals_due_ == 0 && next_network_event() == never; }

    // Told of every arrival.
    Schedule& schedule() { return schedule_; }
    [[nodiscard]] const Schedule& schedule() const { return schedule_; }

    [[nodiscard]] const Fabric& fabric() const { return fabric_; }

private:
    void expect(MessageId message) const override { prefetch<Message>(&messages_[message]); }
    [[nodiscard]] bool follows_rates() const override { return observer_->follows_rates(); }
    void transferred(const Transfer& transfer, const FlowInterval& interval) override {
        observer_->transferred(messages_[transfer.message], transfer.phase, interval);
    }

    struct Inbox {
        Instant next = never;
        std::uint64_t ordered_writes = 0;
        SortedQueue<Arrival> arrivals;
    };
    // What most messages do not need is kept out of the cache.
    struct Extras {
        std::array<Instant, send_queue_count> self_copies_end{};
        Writes writes;
        std::uint64_t streamed = 0; // what this rank has sent in streams
    };
    struct OpenBarrier {
        std::vector<Rank> members;
        std::vector<RequestId> requests;
        std::size_t entered = 0;
        Instant last_entry;
        bool is_busy = false;
    };

    // Most jobs need none.
    Extras& extras_of(Rank rank) {
        if (extras_.empty()) [[unlikely]] {
            extras_.resize(inboxes_.size());
        }
        return extras_[index_of(rank)];
    }

    // Completes a new message, and tells the observer.
    MessageState& launch(MessageId id);
    template <class OneSided>
    MessageId add_one_sided(Rank source, const OneSided& post, Protocol protocol,
                            ByteCount written = 0);
    [[nodiscard]] bool crosses_network(Rank from, Rank to) const {
        return fabric_.node_of(from) != fabric_.node_of(to);
    }
    [[nodiscard]] bool is_streamed(const MessageState& message) const {
        return mpi_.control_queues && message.crosses_network;
    }
    [[nodiscard]] bool is_buffered(const MessageState& message) const {
        return mpi_.send_buffer > 0 && message.protocol == Protocol::rendezvous &&
               message.crosses_network;
    }

    [[nodiscard]] Duration barrier_latency(const post::Barrier& barrier,
                                           std::span<const Rank> members) const;
    [[nodiscard]] Duration barrier_transfer(const post::Barrier& barrier,
                                            std::span<const Rank> members) const;
    void start_payload(MessageId id, SendQueue queue, Instant ready);
    void end_payload(MessageId id, Instant end);
    void start_control(MessageId id, MessagePhase phase, Instant now);
    void end_control(MessageId id, MessagePhase phase, Instant end);
    void submit(MessageId id, MessagePhase phase, SendQueue queue, double bytes, Instant ready);
    void depart(MessageId id, MessagePhase phase, Instant departure);
    // Tells the observer of the departure, and returns when the step arrives.
    [[nodiscard]] Instant propagate(const MessageState& message, MessagePhase phase,
                                    Instant departure) const;
    [[nodiscard]] Arrival arrival_of(MessageId id, MessagePhase phase, Instant at) const;
    void add_streamed(Arrival arrival);
    void add_arrival(const Arrival& arrival);
    void count_in(Inbox& inbox, Instant arrival) {
        inbox.next = std::min(inbox.next, arrival);
        ++arrivals_due_;
    }
    void take(const TransferEvent& event);

    MpiSpec mpi_;
    NoiseSpec noise_;
    Bandwidth self_bandwidth_;
    std::optional<Bandwidth> flow_bandwidth_;
    Fabric fabric_;
    std::vector<Bandwidth> capacities_; // only for collectives in the network
    Network network_;
    MessageObserver* observer_ = nullptr;
    Pool<MessageId, MessageState> messages_;
    std::uint64_t streamed_arrivals_ = 0;
    std::vector<Inbox> inboxes_;
    std::vector<Extras> extras_;
    std::vector<ByteCount> credits_; // by sender
    std::size_t arrivals_due_ = 0;
    Schedule schedule_;
    std::map<std::pair<ContextId, Rank>, OpenBarrier> barriers_;
};

} // namespace vtime
