#include "traces/format/rank_writer.hpp"

#include <bit>

namespace vtime::format {

RankWriter::RankWriter(const std::filesystem::path& path, const RankHeader& header,
                       OnFailure on_failure)
    : on_failure_{std::move(on_failure)}, version_{header.version} {
    try {
        file_.emplace(path);
    } catch (const std::system_error& error) {
        on_failure_(error);
    }
    for (const std::uint64_t number : {std::uint64_t{version_}, header.job, index_of(header.rank),
                                       std::bit_cast<std::uint64_t>(header.cpu_speedup)}) {
        content_.add(number);
    }
    write(BlockKind::header, content_.view());
}

void RankWriter::switch_to(ThreadNumber thread) {
    thread_ = thread;
    add(event::Thread{thread});
}

Bytes& RankWriter::notes_about(Block block) {
    if (block == block_) {
        return notes_;
    }
    oldest_noted_ = late_notes_.view().empty() ? block : std::min(block, oldest_noted_);
    return late_notes_;
}

void RankWriter::note(Block about, const Outcome& outcome) {
    Bytes& notes = notes_about(about);
    Encoder{notes, notes}(NoteKind::outcome, outcome);
}

void RankWriter::note(Block about, const Fetched& fetched) {
    Bytes& notes = notes_about(about);
    Encoder{notes, notes}(NoteKind::fetched, fetched);
}

void RankWriter::note(Block about, BackgroundId id, const BackgroundSteps& steps) {
    Bytes& notes = notes_about(about);
    Encoder{notes, notes}(NoteKind::background_op, id, steps.bytes());
}

void RankWriter::flush() {
    if (!late_notes_.view().empty()) {
        content_.clear();
        content_.add(index_of(oldest_noted_));
        content_.add(late_notes_.view());
        write(BlockKind::notes, content_.view());
        late_notes_.clear();
    }
    if (events_.view().empty()) {
        return;
    }
    content_.clear();
    for (Bytes* const part : {&notes_, &events_, &times_}) {
        content_.add(part->view());
        part->clear();
    }
    write(BlockKind::events, content_.view());
    block_ = id_at<Block>(index_of(block_) + 1);
}

void RankWriter::write(BlockKind kind, std::string_view content) {
    try {
        if (file_) {
            file_->write(kind, content);
        }
    } catch (const std::system_error& error) {
        file_.reset();
        on_failure_(error);
    }
}

} // namespace vtime::format
