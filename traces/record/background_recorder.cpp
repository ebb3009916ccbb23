#include "traces/record/background_recorder.hpp"

namespace vtime {

BackgroundRecorder::BackgroundOp& BackgroundRecorder::spawn(Contexts contexts,
                                                            bool is_started_by_call, bool is_link) {
    const event::Spawn spawn{id_at<BackgroundId>(spawned_++), is_started_by_call};
    BackgroundOp* const cause = is_started_by_call ? nullptr : likely_cause();
    if (cause != nullptr) {
        add(*cause, spawn);
    } else {
        recorder_.add(spawn);
    }
    return open({.id = spawn.background_op,
                 .contexts = contexts,
                 .is_link = is_link,
                 .spawned_in = cause != nullptr ? cause->spawned_in : writer_.block()});
}

BackgroundRecorder::BackgroundOp&
BackgroundRecorder::spawn_link_for(ThreadNumber thread, Recorder& its_recorder, Contexts contexts) {
    std::vector<BackgroundId> ended;
    take_unclaimed_of(thread, ended);
    if (!ended.empty()) {
        its_recorder.add(event::Wait{.background_ops = ended});
    }
    const auto id = id_at<BackgroundId>(spawned_++);
    its_recorder.add(event::Spawn{id});
    return open({.id = id, .contexts = contexts, .is_link = true, .spawned_in = writer_.block()});
}

BackgroundRecorder::BackgroundOp& BackgroundRecorder::open(BackgroundOp background_op) {
    const BackgroundId id = background_op.id;
    untagged_.insert(id);
    return open_[id] = std::move(background_op);
}

void BackgroundRecorder::switch_to(ThreadNumber thread) {
    end_call();
    thread_ = thread;
    claimed_.try_emplace(thread, ended_links_.size());
}

BackgroundRecorder::BackgroundOp* BackgroundRecorder::find(ContextId context, Tag tag) {
    for (auto next = by_tag_.lower_bound({tag, context, {}});
         next != by_tag_.end() && *next == std::tuple{tag, context, std::get<BackgroundId>(*next)};
         ++next) {
        // The links of one chain use a tag again and again.
        if (BackgroundOp& background_op = open_.at(std::get<BackgroundId>(*next));
            &background_op == last_ || !background_op.is_link) {
            return &background_op;
        }
    }
    for (const BackgroundId id : untagged_) {
        BackgroundOp& background_op = open_.at(id);
        if ((background_op.contexts.own == context || background_op.contexts.local == context) &&
            !(background_op.has_ended && background_op.has_ended())) {
            return &background_op;
        }
    }
    return nullptr;
}

Slot BackgroundRecorder::add_request(BackgroundOp& background_op, Tag tag) {
    if (const std::optional<Tag> before = std::exchange(background_op.tag, tag); before != tag) {
        for (const ContextId context : {background_op.contexts.own, background_op.contexts.local}) {
            by_tag_.erase({before.value_or(tag), context, background_op.id});
            by_tag_.emplace(tag, context, background_op.id);
        }
        untagged_.erase(background_op.id);
    }
    drained_.erase(background_op.id);
    return id_at<Slot>(background_op.posted++);
}

void BackgroundRecorder::add_free(BackgroundOp& background_op, Slot slot) {
    add(background_op, event::Free{slot});
    if (++background_op.freed == background_op.posted) {
        drained_.insert(background_op.id);
    }
}

// Only the making of a communicator is a chain of background operations.
BackgroundRecorder::BackgroundOp* BackgroundRecorder::likely_cause() {
    if (last_ == nullptr || last_->is_link) {
        return last_;
    }
    const auto link = std::find_if(drained_.rbegin(), drained_.rend(),
                                   [this](BackgroundId id) { return open_.at(id).is_link; });
    return link != drained_.rend() ? &open_.at(*link) : last_;
}

void BackgroundRecorder::write(BackgroundOp& background_op) {
    const BackgroundId id = background_op.id;
    writer_.note(background_op.spawned_in, id, background_op.steps);
    if (background_op.is_link) {
        ended_links_.push_back(id);
    }
    last_ = last_ == &background_op ? nullptr : last_;
    for (const ContextId context : {background_op.contexts.own, background_op.contexts.local}) {
        by_tag_.erase({background_op.tag.value_or(Tag{}), context, id});
    }
    untagged_.erase(id);
    drained_.erase(id);
    open_.erase(id);
}

void BackgroundRecorder::close_those_dry() {
    while (!drained_.empty()) {
        write(open_.at(*drained_.begin()));
    }
}

void BackgroundRecorder::close_those_over() {
    close_those_dry();
    last_ = nullptr;
}

void BackgroundRecorder::close(BackgroundId id) {
    if (const auto found = open_.find(id);
        found != open_.end() && found->second.freed == found->second.posted) {
        write(found->second);
    }
}

void BackgroundRecorder::close_all() {
    while (!open_.empty()) {
        write(open_.begin()->second);
    }
}

void BackgroundRecorder::take_unclaimed_of(ThreadNumber thread,
                                           std::vector<BackgroundId>& background_ops) {
    close_those_dry();
    const auto unclaimed = std::span{ended_links_}.subspan(claimed_.at(thread));
    background_ops.insert(background_ops.end(), unclaimed.begin(), unclaimed.end());
    if (claimed_.size() == 1) {
        ended_links_.clear();
    }
    claimed_.at(thread) = ended_links_.size();
}

} // namespace vtime
