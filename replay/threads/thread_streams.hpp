// A rank's events, divided by thread, so that on another network they can go in another order.
//
// The recorded order shows what one thread has had from another even if no handoff was seen: a
// request, or a communicator. Those become needs of the event that uses them.
#pragma once

#include "traces/format/decoder.hpp"
#include "traces/format/encoder.hpp"
#include "traces/trace.hpp"

#include <deque>
#include <map>

namespace vtime::replaying {

// The moment at which a thread has played so many events.
struct ThreadMark {
    ThreadNumber thread{};
    std::uint64_t events = 0;

    auto operator<=>(const ThreadMark&) const = default;
};

struct ThreadStream {
    format::Bytes bytes;
    std::uint64_t events = 0;
    std::deque<std::pair<std::uint64_t, ThreadMark>> needs; // by the event's number, from 1
    // A thread that polls until it is told to stop has these at its end, and not among its events.
    std::vector<event::Polls> last_polls;
    std::optional<ThreadMark> polls_until;

    // For reading.
    format::Cursor rest;
    std::uint64_t read = 0;
    Event event;
    std::pmr::monotonic_buffer_resource memory;
};

// It reads one thread's events at a time, at first thread 0's.
class ThreadStreams final : public RankReader {
public:
    // Reads all of it. Throws InputError.
    explicit ThreadStreams(std::unique_ptr<RankReader> whole);

    [[nodiscard]] bool are_several() const { return streams_.size() > 1; }
    [[nodiscard]] bool is_whole() const { return is_whole_; }
    // Thread 0 has recorded so many before any other called MPI. Their bursts are outside it too.
    [[nodiscard]] std::uint64_t events_alone() const { return events_alone_; }
    std::map<ThreadNumber, ThreadStream>& all() { return streams_; }
    // All that a handoff or a need names.
    [[nodiscard]] const std::vector<ThreadMark>& marks() const { return marks_; }
    void select(ThreadNumber thread) { selected_ = streams_.find(thread); }

    const Event* next() override;
    std::shared_ptr<const std::vector<BackgroundStep>> background_op(BackgroundId id) override {
        return whole_->background_op(id);
    }
    [[nodiscard]] std::string position() const override;
    [[nodiscard]] std::uint64_t bytes_read() const override;
    [[nodiscard]] double cpu_speedup() const override { return whole_->cpu_speedup(); }

private:
    class Divider;

    std::unique_ptr<RankReader> whole_;
    std::map<ThreadNumber, ThreadStream> streams_;
    std::map<ThreadNumber, ThreadStream>::iterator selected_;
    std::vector<ThreadMark> marks_;
    std::uint64_t events_alone_ = 0;
    std::uint64_t events_ = 0;
    std::uint64_t events_read_ = 0;
    bool is_whole_ = false;
};

} // namespace vtime::replaying
