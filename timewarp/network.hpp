// Timing rule 3: payloads between different ranks, as flows that share links.
#pragma once

#include "platform_models/bandwidth_sharing.hpp"
#include "platform_models/fabric.hpp"
#include "timewarp/agenda.hpp"
#include "timewarp/pool.hpp"

#include <list>
#include <queue>
#include <tuple>
#include <unordered_map>

namespace vtime {

// Ids follow the order in which the host happened to run the ranks, so they never break a tie.
enum class MessageId : std::uint32_t {};

// From one rank to one peer, each of these carries one payload at a time.
enum class Lane : std::uint8_t { eager, rendezvous, writes, answers };
inline constexpr std::size_t lane_count = 4;

struct Transfer {
    Instant ready;
    Rank source{};
    Rank destination{};
    std::uint64_t sequence = 0;
    ByteCount bytes = 0;
    MessageId message{};
    Lane lane{};

    bool operator>(const Transfer& other) const {
        return std::tie(ready, source, sequence, destination, lane) >
               std::tie(other.ready, other.source, other.sequence, other.destination, other.lane);
    }
};

class Network {
public:
    // `fabric` must outlive the network.
    explicit Network(const Fabric& fabric);

    // `transfer.ready` must be later than every step taken.
    void submit(const Transfer& transfer) { submitted_.push(transfer); }

    [[nodiscard]] Instant next_event() const {
        return std::min(submitted_.empty() ? never : submitted_.top().ready, flow_ends_.earliest());
    }

    // Does all that happens at next_event(), in an order that the host cannot influence.
    // Returns the messages whose flows ended then, until the next call.
    std::span<const MessageId> step();

private:
    enum class LaneId : std::uint64_t {}; // a source, a destination and a Lane

    struct Flow {
        LaneId lane{};
        MessageId message{};
        Instant since; // the last change of rate
        double bytes_left_then = 0;
        Bandwidth rate;
    };

    static LaneId lane_of(const Transfer& transfer);
    void admit(const Transfer& transfer, Instant now);
    void start_flow(const Transfer& transfer, Instant now);
    void end_flow(FlowId id, Instant now);
    void update_rates(Instant now);

    const Fabric& fabric_;
    BandwidthSharing sharing_;
    std::priority_queue<Transfer, std::vector<Transfer>, std::greater<>> submitted_;
    std::unordered_map<LaneId, std::list<Transfer>> busy_lanes_; // and what queues behind
    Pool<FlowId, Flow> flows_;
    Agenda<FlowId> flow_ends_;
    std::vector<LinkId> route_;
    std::vector<MessageId> ended_;
};

} // namespace vtime
