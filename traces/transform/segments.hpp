// A rank's events, cut into the pieces in which two runs are compared.
//
// A segment ends with an *anchor*: a call whose place in the program does not depend on timing,
// such as a send or a collective. Receives, waits and polls lie inside segments, because their
// order and number may differ between runs that do the same work.
#pragma once

#include "traces/trace.hpp"

#include <deque>

namespace vtime::merging {

// What was measured of one burst.
struct Sample {
    Duration cpu{};
    Duration sleep{};
    std::optional<Duration> spread{};
    std::vector<long long> counts{};
    Duration beyond_counts{};

    [[nodiscard]] Duration length() const { return cpu + sleep; }
};

// Its numbers are hashes, unless they say otherwise.
struct Segment {
    std::uint64_t anchor = 0;
    ByteCount bytes = 0;          // that the anchor moves
    std::optional<Rank> sends_to; // if the anchor is the application's own send
    bool is_call = true;          // not so the end of a collective or of the rank, or a cut
    bool ends_phase = false;      // a collective begins or ends

    std::uint64_t shape = 0;    // of all inside it, in order: then bursts correspond one to one
    std::uint64_t contents = 0; // the same in any order, and without polls: then their sums do
    std::uint64_t choices = 0;  // of what its wildcards and its waits for any request returned
    std::uint64_t tickets = 0;  // of the values that it drew from shared counters

    std::uint64_t events = 0; // their number
    std::uint64_t polls = 0;  // the number that failed
    Duration between_polls{}; // all that could be work
    Duration work_between_polls{};
    std::vector<Rank> sources; // of the application's own receives
    std::vector<Sample> bursts;
};

// Reads ahead only as far as it is asked to.
class Segments {
public:
    // Times are converted to those of a node with that `cpu_speedup`, if one is given.
    Segments(const Trace& trace, Rank rank, std::optional<double> cpu_speedup = {});

    [[nodiscard]] double cpu_speedup() const { return reader_->cpu_speedup(); }
    // Null past the end. It lasts until it is popped.
    const Segment* at(std::size_t ahead);
    void pop() { window_.pop_front(); }

    // Of all that has been read.
    [[nodiscard]] std::uint64_t calls() const { return calls_; }
    [[nodiscard]] double compute_seconds() const { return compute_seconds_; }

private:
    void read_segment();
    // Returns whether the event is an anchor.
    bool add(Segment& segment, const Event& event);
    void add_send(Segment& segment, const event::Send& send);
    void add_burst(Segment& segment, const event::Burst& burst);
    void add_polls(Segment& segment, std::span<const event::Polls> loop) const;
    void add_receive(Segment& segment, const event::Receive& receive);
    void add_wait(Segment& segment, const event::Wait& wait);
    bool add_one_sided(Segment& segment, const event::OneSided& call);
    void name_request(Slot slot, std::uint64_t name);
    [[nodiscard]] Duration converted(Duration cpu) const;

    std::unique_ptr<RankReader> reader_;
    double scale_;
    std::deque<Segment> window_;
    std::vector<std::uint64_t> requests_; // by slot, since slots depend on the order of completion
    std::uint64_t calls_ = 0;
    double compute_seconds_ = 0;
    bool has_ended_ = false;
};

} // namespace vtime::merging
