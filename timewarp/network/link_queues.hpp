// With nic.queue: transfers as packets, and links that serve them first come, first served.
//
// A send queue keeps up to nic.queue bytes waiting at its route's links, so they pile up at the
// slowest, and what comes later waits behind them. A packet goes on to the next link as soon as
// this one starts on it, and ends no sooner than it did on any before. Latency is added at the end,
// as it is for flows.
#pragma once

#include "platform_models/routing/fabric.hpp"
#include "timewarp/network/transfer.hpp"

#include <queue>
#include <unordered_map>

namespace vtime {

// At each instant: advance(), then admit() what is ready.
class LinkQueues {
public:
    // `fabric` and `events`, which this adds to, must outlive it.
    LinkQueues(const Platform& platform, const Fabric& fabric, std::vector<TransferEvent>& events);

    void observe(FlowListener& listener) { listener_ = &listener; }

    [[nodiscard]] Instant next_event() const {
        return packets_.empty() ? never : packets_.top().at;
    }
    void advance(Instant now);
    void admit(const Transfer& transfer, Instant now);

private:
    struct Link {
        Bandwidth rate;
        Duration credit{}; // how far `paid_until` may lie in the past: the token bucket
        Instant paid_until{-credit};

        // Returns when the link starts on the bytes. It has sent them at `paid_until`.
        Instant serve(double bytes, Instant now);
    };
    struct BusyQueue : Backlog {
        std::vector<LinkShare> route; // each share is one
        std::vector<LinkId> route_back;
        std::optional<Link> cap;
        std::list<Entry>::iterator segmenting; // the first transfer that is not yet all in packets
        double queued_until = 0;
        double delivered_until = 0;
    };
    struct Packet {
        Instant at; // when it reaches link `hop` or, after the last, ends
        std::uint64_t order = 0;
        Instant earliest_end;
        BusyQueue* queue = nullptr;
        double bytes = 0;
        double offset = 0; // of its end
        std::size_t hop = 0;

        bool operator>(const Packet& other) const {
            return std::tie(at, order) > std::tie(other.at, other.order);
        }
    };

    void fill_queue(BusyQueue& queue, Instant now);
    void cross_link(Packet packet);
    void deliver(const Packet& packet);
    void report(const BusyQueue& queue, Instant now) const;
    void report_marks(BusyQueue& queue, Instant now);

    const Fabric& fabric_;
    std::vector<TransferEvent>& events_;
    FlowListener* listener_ = nullptr;
    NicSpec nic_;
    double send_buffer_;
    std::vector<Link> links_;
    std::unordered_map<SendQueueId, BusyQueue> busy_queues_;
    std::priority_queue<Packet, std::vector<Packet>, std::greater<>> packets_;
    std::uint64_t packets_queued_ = 0;
    Route found_; // kept for its memory
};

} // namespace vtime
