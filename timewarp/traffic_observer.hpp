// Who wants to know what the links carry.
#pragma once

#include "support/identifiers.hpp"
#include "support/virtual_time.hpp"

namespace vtime {

struct Arrival;

// Some of one message's bytes, which crossed every link from one rank to another at an even rate.
struct Carriage {
    Rank poster{}; // with `sequence`, names the post that caused it
    std::uint64_t sequence = 0;
    Rank from{};
    Rank to{};
    Instant start;
    Instant end;
    double bytes = 0; // on the links
};

class TrafficObserver {
public:
    virtual ~TrafficObserver() = default;
    // In order of `end`. A flow is told each time that its rate changes. With nic.queue, a payload
    // is told once, from when it was ready until its last packet has left.
    virtual void carried(const Carriage& carriage) = 0;
    // A control message, or the end of a payload, has only its latency left.
    virtual void departed(const Arrival& /*arrival*/, Instant /*departure*/) {}
    // Without mpi.async_progress: a rendezvous has waited for `rank` to wait or poll, as it now
    // does.
    virtual void noticed(Rank /*rank*/, Instant /*at*/, Rank /*poster*/,
                         std::uint64_t /*sequence*/) {}
};

} // namespace vtime
