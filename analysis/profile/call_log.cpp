#include "analysis/profile/call_log.hpp"

#include "analysis/exports/region.hpp"

#include <algorithm>

namespace vtime {

CallLog::CallLog(const Trace& trace)
    : trace_{trace}, logs_(trace.info().ranks),
      progress_(trace.info().ranks, Progress{CallTracker{trace.info()}}) {
    refuse_threads(trace.info(), "list the calls of");
}

Summary CallLog::fill(ReplayPlan plan, const std::function<void(double)>& progress) {
    plan.cores = 1;
    plan.message_budget.reset();
    return replay(trace_, plan, this, progress);
}

const Site* CallLog::site_named(const std::string& call) {
    return &bare_sites_.try_emplace(call, Site{call}).first->second;
}

const Site* CallLog::site_begun_by(const Event& event, std::optional<SiteId> mark,
                                   CallTracker& calls) {
    const bool begins = calls.take(event, mark);
    if (begins && calls.call().site != nullptr) {
        return calls.call().site;
    }
    if (!begins && !is_one_of<event::Finish>(event)) {
        return nullptr;
    }
    const std::optional<exports::Region> region = exports::region_of(event, false);
    return region ? site_named(region->name) : nullptr;
}

void CallLog::begin_call(Rank rank, Instant at, const Site* site) {
    constexpr std::size_t most_calls = 100'000'000;
    if (++calls_ > most_calls) {
        throw InputError{"the trace has more than 100 million calls; choose some with --region"};
    }
    Progress& progress = progress_[index_of(rank)];
    logs_[index_of(rank)].calls.push_back(
        {site, progress.category, at, at, std::exchange(progress.compute, {})});
}

LoggedCall& CallLog::call_of(Rank rank) {
    std::vector<LoggedCall>& calls = logs_[index_of(rank)].calls;
    if (calls.empty()) {
        begin_call(rank, path_to(rank).end(), site_named("MPI_Init"));
    }
    return calls.back();
}

void CallLog::read(Rank rank, Instant at, const Event& event, std::optional<SiteId> site) {
    CallTracker& calls = progress_[index_of(rank)].calls;
    const bool was_in_collective = calls.is_in_collective();
    const Site* const begun = site_begun_by(event, site, calls);
    if (begun == nullptr) {
        return;
    }
    end_waits(rank, false);
    begin_call(rank, at, begun);
    if (const auto* const collective = std::get_if<event::Collective>(&event);
        collective != nullptr && !was_in_collective) {
        call_of(rank).size = collective->call.count * collective->call.element;
        call_of(rank).is_of_all_ranks = !calls.call().world_collective.empty();
    }
}

void CallLog::posted(Rank rank, const Post& post) {
    CriticalPath::posted(rank, post);
    LoggedCall& call = call_of(rank);
    Progress& progress = progress_[index_of(rank)];
    const auto count = [&call, &progress](RequestId request, ByteCount bytes) {
        ++call.messages;
        call.bytes += bytes;
        call.size = progress.calls.is_in_collective() && call.size > 0 ? call.size
                                                                       : std::max(call.size, bytes);
        if (request != no_request) {
            grown_to(progress.request_sizes, request) = bytes;
        }
    };
    if (const auto* const send = std::get_if<post::Send>(&post.action)) {
        count(send->request, send->bytes);
    } else if (const auto* const access = std::get_if<post::Access>(&post.action)) {
        count(access->request, access->written + access->read);
    }
}

void CallLog::matched_by(const Message& message, RequestId id) {
    CriticalPath::matched_by(message, id);
    grown_to(progress_[index_of(message.destination)].request_sizes, id) = message.envelope.bytes;
}

void CallLog::released(Rank rank, Instant at, RequestId id) {
    CriticalPath::released(rank, at, id);
    Progress& progress = progress_[index_of(rank)];
    const ByteCount bytes = std::exchange(grown_to(progress.request_sizes, id), 0);
    if (LoggedCall& call = call_of(rank); !progress.calls.is_in_collective() || call.size == 0) {
        call.size = std::max(call.size, bytes);
    }
}

void CallLog::spent(Rank rank, const Span& span) {
    Progress& progress = progress_[index_of(rank)];
    if (span.kind == Span::Kind::compute && !progress.calls.is_in_collective()) {
        progress.compute += span.end - span.start;
    } else {
        LoggedCall& call = call_of(rank);
        call.compute += std::exchange(progress.compute, {});
        call.mpi += span.end - span.start;
        call.end = span.end;
    }
    CriticalPath::spent(rank, span);
}

void CallLog::waited(Rank rank, std::span<const Interval> waits, Lateness lateness,
                     bool /*are_for_epoch*/) {
    RankLog& log = logs_[index_of(rank)];
    LateWait late{log.calls.size() - 1, {}, waits.back().end, lateness};
    late.lateness.until = std::min(late.lateness.until, late.end);
    for (const auto& [start, end] : waits) {
        late.length += std::clamp(late.lateness.until, start, end) - start;
    }
    if (late.length > Duration{} && late.lateness.partner != Partner::none) {
        log.calls.back().waiting += late.length;
        log.waits.push_back(late);
    }
}

void CallLog::enter_category(Rank rank, std::string_view name) {
    progress_[index_of(rank)].category = name.empty() ? nullptr : &*categories_.emplace(name).first;
}

} // namespace vtime
