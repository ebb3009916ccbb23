#include "traces/record/strands.hpp"

namespace vtime {

StrandRecorder::Strand& StrandRecorder::spawn(Contexts contexts, bool is_started_by_call,
                                              bool is_link) {
    const event::Spawn spawn{id_at<StrandId>(spawned_++), is_started_by_call};
    Strand* const cause = is_started_by_call ? nullptr : likely_cause();
    if (cause != nullptr) {
        add(*cause, spawn);
    } else {
        recorder_.add(spawn);
    }
    silent_.insert(spawn.strand);
    return open_[spawn.strand] = {spawn.strand, contexts, is_link,
                                  cause != nullptr ? cause->spawned_in : writer_.block()};
}

StrandRecorder::Strand* StrandRecorder::find(ContextId context, Tag tag) {
    for (auto next = by_tag_.lower_bound({tag, context, {}});
         next != by_tag_.end() && *next == std::tuple{tag, context, std::get<StrandId>(*next)};
         ++next) {
        // The links of one chain use a tag again and again.
        if (Strand& strand = open_.at(std::get<StrandId>(*next));
            &strand == last_ || !strand.is_link) {
            return &strand;
        }
    }
    for (const StrandId id : silent_) {
        Strand& strand = open_.at(id);
        if ((strand.contexts.own == context || strand.contexts.local == context) &&
            !(strand.has_ended && strand.has_ended())) {
            return &strand;
        }
    }
    return nullptr;
}

Slot StrandRecorder::add_request(Strand& strand, Tag tag) {
    if (const std::optional<Tag> before = std::exchange(strand.tag, tag); before != tag) {
        for (const ContextId context : {strand.contexts.own, strand.contexts.local}) {
            by_tag_.erase({before.value_or(tag), context, strand.id});
            by_tag_.emplace(tag, context, strand.id);
        }
        silent_.erase(strand.id);
    }
    dry_.erase(strand.id);
    return id_at<Slot>(strand.posted++);
}

void StrandRecorder::add_free(Strand& strand, Slot slot) {
    add(strand, event::Free{slot});
    if (++strand.freed == strand.posted) {
        dry_.insert(strand.id);
    }
}

// Only the making of a communicator is a chain of strands.
StrandRecorder::Strand* StrandRecorder::likely_cause() {
    if (last_ == nullptr || last_->is_link) {
        return last_;
    }
    const auto link = std::find_if(dry_.rbegin(), dry_.rend(),
                                   [this](StrandId id) { return open_.at(id).is_link; });
    return link != dry_.rend() ? &open_.at(*link) : last_;
}

void StrandRecorder::write(Strand& strand) {
    const StrandId id = strand.id;
    writer_.note(strand.spawned_in, id, strand.steps);
    if (strand.is_link) {
        unclaimed_.push_back(id);
    }
    last_ = last_ == &strand ? nullptr : last_;
    for (const ContextId context : {strand.contexts.own, strand.contexts.local}) {
        by_tag_.erase({strand.tag.value_or(Tag{}), context, id});
    }
    silent_.erase(id);
    dry_.erase(id);
    open_.erase(id);
}

void StrandRecorder::close_those_dry() {
    while (!dry_.empty()) {
        write(open_.at(*dry_.begin()));
    }
}

void StrandRecorder::close_those_over() {
    close_those_dry();
    last_ = nullptr;
}

void StrandRecorder::close(StrandId id) {
    if (const auto found = open_.find(id);
        found != open_.end() && found->second.freed == found->second.posted) {
        write(found->second);
    }
}

void StrandRecorder::close_all() {
    while (!open_.empty()) {
        write(open_.begin()->second);
    }
}

void StrandRecorder::take_unclaimed(std::vector<StrandId>& strands) {
    close_those_dry();
    strands.insert(strands.end(), unclaimed_.begin(), unclaimed_.end());
    unclaimed_.clear();
}

} // namespace vtime
