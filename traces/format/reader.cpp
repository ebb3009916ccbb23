#include "traces/format/reader.hpp"

#include "support/input_error.hpp"
#include "traces/format/blocks.hpp"
#include "traces/format/decoder.hpp"
#include "traces/format/folder.hpp"

#include <fmt/format.h>

#include <bit>
#include <map>

namespace vtime::format {
namespace {

constexpr std::string_view partial_hint = "; --partial replays what is there";

// It does not say which part of a pattern was open, what had been polled in vain, or whether a test
// was one for any request. So all of that may have been.
void assume_what_version_1_omits(Event& event) {
    if (auto* const receive = std::get_if<event::Receive>(&event)) {
        receive->wildcards.tag = receive->wildcards.source;
    } else if (auto* const probe = std::get_if<event::Probe>(&event)) {
        probe->wildcards.tag = probe->wildcards.source;
        probe->was_polled = true;
    } else if (auto* const wait = std::get_if<event::Wait>(&event)) {
        wait->was_polled = true;
        wait->chooses = wait->others_active = wait->kind == event::Wait::Kind::chosen;
    }
}

// Reads a rank's file a block at a time.
class FileReader final : public RankReader {
public:
    FileReader(const std::filesystem::path& path, Rank rank, const Manifest& manifest,
               bool must_be_whole)
        : path_{path.string()}, rank_{rank}, must_be_whole_{must_be_whole},
          has_threads_{manifest.info.has_threads} {
        guard([&] { index_blocks(manifest); });
    }

    const Event* next() override {
        return guard([this]() -> const Event* {
            call_.reset();
            do {
                while (events_.left() == 0) {
                    if (!load_block()) {
                        return nullptr;
                    }
                }
                memory_.release();
                Decoder{events_, times_, memory_, version_}.read_event(event_);
            } while (takes_call());
            ++events_read_;
            if (auto* const receive = std::get_if<event::Receive>(&event_)) {
                add_outcome(*receive);
            } else if (auto* const call = std::get_if<event::OneSided>(&event_);
                       call != nullptr && call->word) {
                add_fetched(*call);
            }
            if (!has_threads_ && is_one_of<event::Thread, event::Outside>(event_)) {
                throw Malformed{};
            }
            if (version_ == 1) {
                assume_what_version_1_omits(event_);
            }
            return &event_;
        });
    }

    [[nodiscard]] std::optional<SiteId> call() const override { return call_; }

    std::shared_ptr<const std::vector<BackgroundStep>> background_op(BackgroundId id) override {
        struct Whole {
            std::string bytes;
            std::pmr::monotonic_buffer_resource memory;
            std::vector<BackgroundStep> steps;
        };
        auto note = background_ops_.extract(id);
        if (!note) {
            return {};
        }
        const auto whole = std::make_shared<Whole>();
        whole->bytes = std::move(note.mapped());
        guard([&] {
            std::uint64_t order = 0;
            for (Cursor rest{whole->bytes}; rest.left() > 0;) {
                order += rest.number();
                BackgroundStep& step = whole->steps.emplace_back();
                step.order = order;
                Decoder{rest, rest, whole->memory, version_}.read_event(step.event);
            }
        });
        return {whole, &whole->steps};
    }

    [[nodiscard]] std::string position() const override {
        return fmt::format("{}, event {}", path_, events_read_);
    }
    [[nodiscard]] std::uint64_t bytes_read() const override {
        return offset_ - block_bytes_ * events_.left() / std::max<std::size_t>(event_bytes_, 1);
    }
    [[nodiscard]] double cpu_speedup() const override { return cpu_speedup_; }

private:
    template <class Action> auto guard(Action action) -> decltype(action()) {
        try {
            return action();
        } catch (const std::runtime_error& error) {
            throw InputError{fmt::format("{} (rank {}): {}", path_, index_of(rank_), error.what())};
        }
    }

    bool takes_call() {
        const auto* const call = std::get_if<event::Call>(&event_);
        if (call != nullptr) {
            call_ = call->site;
        }
        return call != nullptr;
    }

    // Checks the header and the row of blocks, and finds the notes that came late.
    void index_blocks(const Manifest& manifest) {
        if (std::error_code ignored; !std::filesystem::exists(path_, ignored)) {
            throw std::runtime_error{"this file is missing. If the job's hosts share no file "
                                     "system, copy each one's files into one folder"};
        }
        const BlockFile file{path_};
        while (const std::optional<BlockPlace> block = file.block_at(end_)) {
            if ((block->kind == BlockKind::header) != (end_ == 0)) {
                throw Malformed{};
            }
            if (block->kind != BlockKind::events) {
                file.read(*block, block_);
                if (end_ == 0) {
                    read_header(Cursor{block_}, manifest);
                } else {
                    late_notes_.emplace(Cursor{block_}.number(), *block);
                }
            }
            end_ = block->end();
        }
        if (end_ < file.size() && must_be_whole_) {
            throw std::runtime_error{
                fmt::format("it is truncated, in the block at byte {}{}", end_, partial_hint)};
        }
    }

    void read_header(Cursor header, const Manifest& manifest) {
        version_ = static_cast<std::uint32_t>(header.number_up_to(newest_version));
        const std::uint64_t job = header.number();
        const std::uint64_t rank = header.number();
        if (job != manifest.job || rank != index_of(rank_)) {
            throw std::runtime_error{job != manifest.job ? "it is from another run"
                                                         : fmt::format("it is rank {}'s", rank)};
        }
        cpu_speedup_ = std::bit_cast<double>(header.number());
        if (!(cpu_speedup_ > 0) || version_ != manifest.version) {
            throw Malformed{};
        }
    }

    void read_notes(Cursor notes) {
        for (Decoder decoder{notes, notes, memory_, version_}; notes.left() > 0;) {
            NoteKind kind{};
            decoder.choice(kind, NoteKind::fetched);
            if (kind == NoteKind::outcome) {
                Outcome outcome;
                decoder(outcome);
                outcomes_[outcome.receive] = outcome;
            } else if (kind == NoteKind::fetched) {
                Fetched fetched;
                decoder(fetched);
                fetched_[fetched.access] = fetched.value;
            } else {
                BackgroundId id{};
                std::string_view steps;
                decoder(id, steps);
                background_ops_[id] = steps;
            }
        }
    }

    // Those that are about the next block of events.
    void read_late_notes(const BlockFile& file) {
        while (const auto notes = late_notes_.extract(blocks_read_)) {
            file.read(notes.mapped(), block_);
            Cursor content{block_};
            content.number();
            read_notes(Cursor{content.text()});
        }
        ++blocks_read_;
    }

    bool load_block() {
        if (offset_ >= end_ && must_be_whole_) {
            throw std::runtime_error{
                fmt::format("it is truncated, at byte {}{}", end_, partial_hint)};
        }
        if (offset_ >= end_) {
            return false;
        }
        const BlockFile file{path_};
        const std::optional<BlockPlace> block = file.block_at(offset_);
        if (!block) {
            throw std::runtime_error{"it has changed during the replay"};
        }
        offset_ = block->end();
        if (block->kind == BlockKind::events) {
            read_late_notes(file);
            file.read(*block, block_);
            Cursor parts{block_};
            read_notes(Cursor{parts.text()});
            events_ = Cursor{parts.text()};
            times_ = Cursor{parts.text()};
            block_bytes_ = block->size;
            event_bytes_ = events_.left();
        }
        return true;
    }

    void add_outcome(event::Receive& receive) {
        if (const auto note = outcomes_.extract(receives_++)) {
            const Outcome& outcome = note.mapped();
            receive.cancelled = outcome.cancelled;
            if (!outcome.cancelled) {
                receive.pattern = {receive.pattern.context, outcome.source, outcome.tag};
            }
        }
    }

    void add_fetched(event::OneSided& call) {
        event::WordAccess& word = *call.word;
        if (word.bytes == 0 || call.call != event::OneSided::Call::access) {
            throw Malformed{};
        }
        if (const auto note = fetched_.extract(word_accesses_++)) {
            word.fetched = note.mapped();
        }
    }

    std::string path_;
    Rank rank_;
    bool must_be_whole_;
    bool has_threads_;
    std::uint32_t version_ = newest_version;
    double cpu_speedup_ = 1;
    std::uint64_t end_ = 0; // of the last whole block
    std::uint64_t offset_ = 0;

    std::string block_;
    std::size_t block_bytes_ = 0;
    std::size_t event_bytes_ = 0;
    Cursor events_;
    Cursor times_;
    std::uint64_t blocks_read_ = 0;
    std::multimap<std::uint64_t, BlockPlace> late_notes_; // by the first block that needs them
    std::map<std::uint64_t, Outcome> outcomes_;
    std::map<std::uint64_t, std::int64_t> fetched_;
    std::map<BackgroundId, std::string> background_ops_;

    Event event_;
    std::optional<SiteId> call_;
    std::uint64_t events_read_ = 0;
    std::uint64_t receives_ = 0;
    std::uint64_t word_accesses_ = 0;
    alignas(std::max_align_t) std::array<std::byte, 256> first_memory_{};
    std::pmr::monotonic_buffer_resource memory_{first_memory_.data(), first_memory_.size()};
};

class Folder final : public Trace {
public:
    Folder(std::filesystem::path path, bool partial)
        : path_{std::move(path)}, manifest_{read_manifest(path_)}, partial_{partial} {
        manifest_.info.sites = read_sites(path_);
        std::error_code absent;
        for (const auto& entry : std::filesystem::directory_iterator{path_ / "."}) {
            if (belongs_to_trace(entry.path().filename())) {
                manifest_.info.files.push_back(entry.path());
            }
        }
        for (std::size_t rank = 0; rank < manifest_.info.ranks && !absent; ++rank) {
            const std::uintmax_t size = file_size(rank_file_in(path_, id_at<Rank>(rank)), absent);
            manifest_.info.bytes += absent ? 0 : size;
            if (absent) {
                // That reports it, before anything is sized by the ranks.
                static_cast<void>(Folder::read(id_at<Rank>(rank)));
            }
        }
    }

    [[nodiscard]] const TraceInfo& info() const override { return manifest_.info; }

    [[nodiscard]] std::unique_ptr<RankReader> read(Rank rank) const override {
        return std::make_unique<FileReader>(rank_file_in(path_, rank), rank, manifest_,
                                            manifest_.finished && !partial_);
    }

private:
    std::filesystem::path path_;
    Manifest manifest_;
    bool partial_;
};

} // namespace

std::unique_ptr<Trace> open_folder(const std::filesystem::path& folder,
                                   const TraceOptions& options) {
    return std::make_unique<Folder>(folder, options.partial);
}

} // namespace vtime::format
