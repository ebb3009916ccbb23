#include "replay/threads/thread_streams.hpp"

#include <fmt/format.h>

#include <unordered_map>

namespace vtime::replaying {

class ThreadStreams::Divider {
public:
    explicit Divider(ThreadStreams& streams) : streams_{streams} {}

    void add(Event event) {
        if (const auto* const next = std::get_if<event::Thread>(&event)) {
            return switch_to(next->number);
        }
        if (auto* const polls = std::get_if<event::Polls>(&event)) {
            polls->between.counts = {};
            return stream_->last_polls.push_back(*polls);
        }
        write_polls(*stream_);
        std::visit([this](auto& each) { write(*stream_, adapt(each)); }, event);
    }

private:
    struct Request {
        Slot slot;
        ThreadNumber starter;
        ThreadMark last_use;
    };
    struct Context {
        std::optional<ThreadMark> definition;
        std::map<ThreadNumber, std::uint64_t> last_uses;
    };

    [[noreturn]] void refuse(std::string_view cause) const {
        throw InputError{fmt::format("{}: the rank {}", streams_.whole_->position(), cause)};
    }
    [[nodiscard]] ThreadMark this_event() const { return {thread_, stream_->events + 1}; }

    void switch_to(ThreadNumber thread) {
        if (!streams_.are_several()) {
            streams_.events_alone_ = stream_->events + stream_->last_polls.size();
        }
        ThreadStream& last = *std::exchange(stream_, &streams_.streams_[thread]);
        thread_ = thread;
        if (!last.last_polls.empty() && !last.polls_until) {
            last.polls_until = {thread, stream_->events + stream_->last_polls.size() + 1};
            streams_.marks_.push_back(*last.polls_until);
        }
    }

    void write(ThreadStream& stream, const auto& event) {
        format::Encoder{stream.bytes, stream.bytes, format::newest_version}.add_event(event);
        ++stream.events;
        ++streams_.events_;
    }
    void write_polls(ThreadStream& stream) {
        for (const event::Polls& polls : stream.last_polls) {
            write(stream, polls);
        }
        stream.last_polls.clear();
        stream.polls_until.reset();
    }

    void need(ThreadMark mark) {
        if (mark.thread != thread_) {
            stream_->needs.emplace_back(this_event().events, mark);
            streams_.marks_.push_back(mark);
        }
    }

    // A thread uses again only the slots that it has both taken and given back.
    void start(Slot& slot) {
        std::vector<Slot>& spare = spare_slots_[thread_];
        if (spare.empty()) {
            spare.push_back(id_at<Slot>(slots_++));
        }
        requests_.insert_or_assign(slot, Request{spare.back(), thread_, this_event()});
        slot = spare.back();
        spare.pop_back();
    }
    void use(Slot& slot, bool ends) {
        const auto found = requests_.find(slot);
        if (found == requests_.end()) {
            refuse("names a request that it does not have");
        }
        Request& request = found->second;
        need(std::exchange(request.last_use, this_event()));
        slot = request.slot;
        if (ends) {
            if (request.starter == thread_) {
                spare_slots_[thread_].push_back(slot);
            }
            requests_.erase(found);
        }
    }

    void use(ContextId id) {
        Context& context = contexts_[id];
        if (context.last_uses.insert_or_assign(thread_, this_event().events).second &&
            context.definition) {
            need(*context.definition);
        }
    }
    void define(ContextId id) {
        for (const auto& [thread, events] :
             std::exchange(contexts_[id], {this_event(), {}}).last_uses) {
            need({thread, events});
        }
    }

    // Each gives the event slots of the new numbering, and notes what it needs.
    template <class Other> Other& adapt(Other& other) { return other; }
    event::Send& adapt(event::Send& send) {
        use(send.context);
        if (send.style == event::Style::nonblocking) {
            start(send.slot);
        }
        return send;
    }
    event::Receive& adapt(event::Receive& receive) {
        const bool has_slot = receive.style == event::Style::nonblocking;
        if (receive.claimed) {
            use(receive.slot, !has_slot);
            return receive;
        }
        use(receive.pattern.context);
        if (has_slot) {
            start(receive.slot);
        }
        return receive;
    }
    event::Probe& adapt(event::Probe& probe) {
        use(probe.pattern.context);
        if (probe.claims) {
            start(probe.slot);
        }
        return probe;
    }
    event::Wait& adapt(event::Wait& wait) {
        awaited_.assign(wait.slots.begin(), wait.slots.end());
        for (Slot& slot : awaited_) {
            use(slot, !wait.keeps_slots());
        }
        wait.slots = awaited_;
        return wait;
    }
    event::Free& adapt(event::Free& free) {
        use(free.slot, true);
        return free;
    }
    event::Cancel& adapt(event::Cancel& cancel) {
        use(cancel.slot, false);
        return cancel;
    }
    event::Collective& adapt(event::Collective& collective) {
        use(collective.context);
        return collective;
    }
    event::Communicator& adapt(event::Communicator& communicator) {
        define(communicator.context);
        return communicator;
    }
    event::OneSided& adapt(event::OneSided& call) {
        if (call.call == event::OneSided::Call::create) {
            use(call.parent);
            define(call.window);
        }
        use(call.window);
        if (call.has_slot) {
            start(call.slot);
        }
        return call;
    }
    event::Outside& adapt(event::Outside& outside) {
        for (const event::Handoff& handoff : outside.handoffs) {
            const auto from = streams_.streams_.find(handoff.from);
            if (from == streams_.streams_.end()
                    ? handoff.events > 0
                    : handoff.events > from->second.events + from->second.last_polls.size()) {
                refuse("has a handoff from an event that has not happened");
            }
            if (handoff.events > 0 && handoff.events > from->second.events) {
                write_polls(from->second);
            }
            streams_.marks_.push_back({handoff.from, handoff.events});
        }
        if (!streams_.are_several()) {
            refuse("has a second thread's event, and no such thread");
        }
        return outside;
    }
    event::Finish& adapt(event::Finish& finish) {
        streams_.is_whole_ = true;
        return finish;
    }

    ThreadStreams& streams_;
    ThreadNumber thread_{};
    ThreadStream* stream_ = &streams_.streams_[thread_];
    std::unordered_map<Slot, Request> requests_; // by the recorded slot
    std::map<ThreadNumber, std::vector<Slot>> spare_slots_;
    std::size_t slots_ = 0;
    std::map<ContextId, Context> contexts_;
    std::vector<Slot> awaited_;
};

ThreadStreams::ThreadStreams(std::unique_ptr<RankReader> whole) : whole_{std::move(whole)} {
    Divider divider{*this};
    for (const Event* event = nullptr; !is_whole_ && (event = whole_->next()) != nullptr;) {
        divider.add(*event);
    }
    for (auto& [number, stream] : streams_) {
        stream.rest = format::Cursor{stream.bytes.view()};
    }
    selected_ = streams_.begin();
}

const Event* ThreadStreams::next() {
    ThreadStream& stream = selected_->second;
    if (stream.read == stream.events) {
        return nullptr;
    }
    ++stream.read;
    ++events_read_;
    stream.memory.release();
    format::Decoder{stream.rest, stream.rest, stream.memory, format::newest_version}.read_event(
        stream.event);
    return &stream.event;
}

std::string ThreadStreams::position() const {
    const std::string of_whole = whole_->position();
    return fmt::format("{}, event {} of thread {}", of_whole.substr(0, of_whole.rfind(", event")),
                       selected_->second.read, index_of(selected_->first));
}

std::uint64_t ThreadStreams::bytes_read() const {
    return static_cast<std::uint64_t>(static_cast<double>(whole_->bytes_read()) *
                                      static_cast<double>(events_read_) /
                                      static_cast<double>(std::max<std::uint64_t>(events_, 1)));
}

} // namespace vtime::replaying
