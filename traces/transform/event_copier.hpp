// Writes events that were read from one trace into another, with the notes that belong to them.
#pragma once

#include "traces/format/rank_writer.hpp"
#include "traces/trace.hpp"

namespace vtime::merging {

// Throws InputError if the rank's events stop short.
const Event& next_event(RankReader& reader);

// That one, and those that it starts in turn. The reader holds each until it is asked for it.
void for_each_background_op(
    RankReader& reader, BackgroundId first,
    const std::function<void(BackgroundId, const std::vector<BackgroundStep>&)>& visit);

class EventCopier {
public:
    // Throws std::system_error, here and later.
    EventCopier(std::unique_ptr<RankReader> reader, const std::filesystem::path& file,
                const format::RankHeader& header);

    // Lasts until the next call.
    const Event& read() { return next_event(*reader_); }
    // The event that was read last, or a burst in place of that one.
    void write(const Event& event);
    void flush() { writer_.flush(); }

private:
    std::unique_ptr<RankReader> reader_;
    std::uint32_t version_;
    format::RankWriter writer_;
    std::uint64_t word_accesses_ = 0;
};

} // namespace vtime::merging
