#include "traces/import/simgrid/reader.hpp"

#include "support/pool.hpp"
#include "traces/import/simgrid/audit.hpp"
#include "traces/import/simgrid/calls.hpp"
#include "traces/import/simgrid/start_delays.hpp"

#include <algorithm>

namespace vtime {
namespace simgrid {
namespace {

// Turns one rank's calls into events.
class Translator final : public RankReader {
public:
    Translator(const TraceLines& trace, Rank rank, const Audit::RankFindings& findings,
               StartDelay delay)
        : calls_{trace, rank}, findings_{findings}, takes_newest_{trace.dialect ==
                                                                  Dialect::of_2016} {
        if (delay.time > Duration{} || delay.flops > 0) {
            events_.emplace_back(event::Burst{.added = delay.time, .flops = delay.flops});
        }
    }

    const Event* next() override {
        if (next_event_ == events_.size()) {
            events_.clear();
            next_event_ = 0;
        }
        while (events_.empty() && !has_ended_) {
            const Call* const call = calls_.next();
            call != nullptr ? translate(*call) : end();
        }
        return events_.empty() ? nullptr : &events_[next_event_++];
    }

    void prefetch() const override {
        calls_.prefetch();
        vtime::prefetch(std::span{events_});
        prefetch_lines(pending_.data(), 3);
        vtime::prefetch(std::span{awaited_});
        slots_.prefetch_first();
    }

    [[nodiscard]] std::string position() const override { return calls_.position(); }
    [[nodiscard]] std::uint64_t bytes_read() const override { return calls_.bytes_read(); }

private:
    struct Pending {
        RequestKey key{};
        std::optional<Slot> slot; // none with MPI_PROC_NULL
        bool is_receive = false;
    };
    using PendingPlace = std::vector<Pending>::iterator;

    void translate(const Call& call) {
        check_after_wait_any(call);
        switch (call.verb) {
        case Verb::compute:
            events_.emplace_back(event::Burst{.flops = call.amount});
            return;
        case Verb::sleep:
            events_.emplace_back(event::Burst{.sleep = from_seconds(call.amount)});
            return;
        case Verb::send:
            return track(call, send(call, call.blocks));
        case Verb::receive:
            return track(call, receive(call, call.blocks));
        case Verb::send_receive:
            return exchange(call);
        case Verb::wait:
            return wait_for(named(call.key));
        case Verb::wait_all:
            may_have_overtaken_ |= call.requests && *call.requests < pending_.size();
            return wait_for_all();
        case Verb::wait_any:
            return wait_for_any();
        case Verb::test: {
            const auto request = named(call.key);
            return test_succeeds() ? wait_for(request) : fail_test();
        }
        case Verb::test_all:
            return test_succeeds() ? wait_for_all() : fail_test();
        case Verb::collective:
            events_.emplace_back(event::Collective{.context = world_context,
                                                   .call = call.collective,
                                                   .has_messages = false,
                                                   .flops = call.amount});
            events_.emplace_back(event::EndCollective{});
            return;
        default:
            return;
        }
    }

    void end() {
        has_ended_ = true;
        if (!findings_.stops_short) {
            wait_for_all();
            events_.emplace_back(event::Finish{});
        }
    }

    static event::Style style_of(bool blocks) {
        return blocks ? event::Style::blocking : event::Style::nonblocking;
    }

    std::optional<Slot> new_slot(bool blocks) {
        return blocks ? std::nullopt : std::optional{slots_.add({})};
    }

    std::optional<Slot> send(const Call& call, bool blocks) {
        if (call.destination == no_peer) {
            return {};
        }
        const std::optional<Slot> slot = new_slot(blocks);
        events_.emplace_back(event::Send{style_of(blocks), slot.value_or(Slot{}), call.destination,
                                         world_context, call.tag, call.bytes, call.mode});
        return slot;
    }

    std::optional<Slot> receive(const Call& call, bool blocks) {
        const bool may_be_null = call.verb == Verb::receive && !blocks && call.source == any_source;
        if (call.source == no_peer || (may_be_null && findings_.wildcard_irecvs_are_null)) {
            return {};
        }
        const std::optional<Slot> slot = new_slot(blocks);
        events_.emplace_back(event::Receive{.style = style_of(blocks),
                                            .slot = slot.value_or(Slot{}),
                                            .pattern = {world_context, call.source, call.tag},
                                            .bytes = call.room});
        return slot;
    }

    void track(const Call& call, std::optional<Slot> slot) {
        if (!call.blocks) {
            pending_.push_back({call.key, slot, call.verb == Verb::receive});
        }
    }

    // In Open MPI's order.
    void exchange(const Call& call) {
        const Pending received{.slot = receive(call, false)};
        send(call, true);
        wait_for_each({&received, 1});
    }

    PendingPlace named(const RequestKey& key) {
        const auto found = takes_newest_ && !pending_.empty()
                               ? pending_.end() - 1
                               : std::ranges::find(pending_, key, &Pending::key);
        if (found == pending_.end() && !may_have_overtaken_) {
            calls_.refuse(takes_newest_
                              ? "no request is pending"
                              : "no pending request has this source, destination and tag");
        }
        return found;
    }

    void wait_for(PendingPlace request) {
        if (request != pending_.end()) {
            wait_for_each({&*request, 1});
            pending_.erase(request);
        }
    }

    void wait_for_all() {
        wait_for_each(pending_);
        pending_.clear();
    }

    void wait_for_each(std::span<const Pending> requests) {
        awaited_.clear();
        for (const Pending& request : requests) {
            if (request.slot) {
                awaited_.push_back(*request.slot);
                slots_.remove(*request.slot);
            }
        }
        if (!awaited_.empty()) {
            events_.emplace_back(event::Wait{.kind = event::Wait::Kind::all, .slots = awaited_});
        }
    }

    void wait_for_any() {
        const auto first = std::ranges::find(pending_, true, &Pending::is_receive);
        may_have_overtaken_ |= pending_.size() > 1;
        wait_for(first != pending_.end() ? first : pending_.begin());
        has_guessed_ = std::ranges::any_of(pending_, &Pending::is_receive);
    }

    // While the rank only computes and waits, the order matters little. What it sends may hang on
    // it.
    void check_after_wait_any(const Call& call) {
        if (!has_guessed_) {
            return;
        }
        if (call.verb == Verb::send || call.verb == Verb::receive ||
            call.verb == Verb::send_receive || call.verb == Verb::collective) {
            calls_.refuse("this follows a waitAny that had several receives to choose from, and "
                          "the trace does not say which it took. Record the program with vtime "
                          "record");
        }
        has_guessed_ = std::ranges::any_of(pending_, &Pending::is_receive);
    }

    bool test_succeeds() { return findings_.test_succeeds[tests_++]; }

    // Their number is the old network's, so they cost nothing. They do drive a rendezvous.
    void fail_test() { events_.emplace_back(event::Progress{event::Progress::Kind::settle}); }

    CallReader calls_;
    const Audit::RankFindings& findings_;
    std::vector<Event> events_; // of one line
    std::size_t next_event_ = 0;
    std::vector<Pending> pending_; // oldest first
    std::vector<Slot> awaited_;
    Pool<Slot, std::monostate> slots_;
    std::size_t tests_ = 0;
    bool takes_newest_;
    bool may_have_overtaken_ = false; // a wait may have taken a request that a later line names
    bool has_guessed_ = false;
    bool has_ended_ = false;
};

class TimeIndependentTrace final : public Trace {
public:
    TimeIndependentTrace(const std::string& path, const TraceOptions& options)
        : trace_{load_trace_lines(path, options.dialect)},
          audit_{audit_of(trace_, options.partial)}, delays_{start_delays_of(options.start_delays,
                                                                             trace_.ranks.size())},
          info_{.origin = "simgrid",
                .ranks = trace_.ranks.size(),
                .compute = ComputeModel::time,
                .bytes = trace_.bytes,
                .caveats = audit_.caveats,
                .files = trace_.files} {}

    [[nodiscard]] const TraceInfo& info() const override { return info_; }

    [[nodiscard]] std::unique_ptr<RankReader> read(Rank rank) const override {
        return std::make_unique<Translator>(trace_, rank, audit_.ranks[index_of(rank)],
                                            delays_[index_of(rank)]);
    }

private:
    TraceLines trace_;
    Audit audit_;
    std::vector<StartDelay> delays_;
    TraceInfo info_;
};

} // namespace
} // namespace simgrid

std::unique_ptr<Trace> open_simgrid_trace(const std::string& path, const TraceOptions& options) {
    return std::make_unique<simgrid::TimeIndependentTrace>(path, options);
}

} // namespace vtime
