#include "traces/transform/event_copier.hpp"

#include "support/input_error.hpp"

namespace vtime::merging {

const Event& next_event(RankReader& reader) {
    const Event* const event = reader.next();
    if (event == nullptr) {
        throw InputError{reader.position() + ": the trace ends before MPI_Finalize"};
    }
    return *event;
}

void for_each_background_op(
    RankReader& reader, BackgroundId first,
    const std::function<void(BackgroundId, const std::vector<BackgroundStep>&)>& visit) {
    for (std::vector<BackgroundId> left{first}; !left.empty();) {
        const BackgroundId id = left.back();
        left.pop_back();
        const auto steps = reader.background_op(id);
        if (!steps) {
            continue;
        }
        visit(id, *steps);
        for (const BackgroundStep& step : *steps) {
            if (const auto* const child = std::get_if<event::Spawn>(&step.event)) {
                left.push_back(child->background_op);
            }
        }
    }
}

EventCopier::EventCopier(std::unique_ptr<RankReader> reader, const std::filesystem::path& file,
                         const format::RankHeader& header)
    : reader_{std::move(reader)}, version_{header.version},
      writer_{file, header, [file](const std::system_error& error) {
                  throw std::system_error{error.code(), "cannot write " + file.string()};
              }} {}

// What a wildcard matched is in its event by now, and needs no note.
void EventCopier::write(const Event& event) {
    if (const std::optional<SiteId> site = reader_->call()) {
        writer_.add(event::Call{*site});
    }
    std::visit([this](const auto& each) { writer_.add(each); }, event);
    if (const auto* const call = std::get_if<event::OneSided>(&event);
        call != nullptr && call->word) {
        if (call->word->fetched) {
            writer_.note(writer_.block(), format::Fetched{word_accesses_, *call->word->fetched});
        }
        ++word_accesses_;
    } else if (const auto* const spawn = std::get_if<event::Spawn>(&event)) {
        const auto copy = [this](BackgroundId id, const std::vector<BackgroundStep>& steps) {
            format::BackgroundSteps written{version_};
            for (const BackgroundStep& step : steps) {
                std::visit([&](const auto& each) { written.add(step.order, each); }, step.event);
            }
            writer_.note(writer_.block(), id, written);
        };
        for_each_background_op(*reader_, spawn->background_op, copy);
    }
}

} // namespace vtime::merging
