// The ranks' side: posts, completions and waits.
#include "analysis/critical_path/critical_path.hpp"

#include <algorithm>
#include <utility>

namespace vtime {

void CriticalPath::start(const Fabric& /*fabric*/, std::size_t ranks) {
    connections_ = Connections{ranks};
    ranks_.resize(ranks);
}

template <class Other> void CriticalPath::take(Rank rank, const Other& post) {
    if constexpr (requires { post.sequence; }) {
        ranks_[index_of(rank)].posts.push_back(ranks_[index_of(rank)].present);
    }
}

void CriticalPath::posted(Rank rank, const Post& post) {
    // A fence first waits for the rank's own accesses, and that is not the other members' doing.
    if (std::holds_alternative<post::Barrier>(post.action)) {
        end_waits(rank, false);
    }
    ranks_[index_of(rank)].present.extend(Cost::overhead, post.at);
    std::visit([&](const auto& action) { take(rank, action); }, post.action);
}

CriticalPath::Request& CriticalPath::open(Rank rank, RequestId id, Request::Kind kind,
                                          Partner partner) {
    RankPaths& paths = ranks_[index_of(rank)];
    return grown_to(paths.requests,
                    id) = {.path = paths.present, .lateness = {partner}, .kind = kind};
}

void CriticalPath::take(Rank rank, const post::Receive& receive) {
    open(rank, receive.request, Request::Kind::receive,
         is_internal(receive.pattern.tag) ? Partner::collective : Partner::sender);
}

void CriticalPath::take(Rank rank, const post::Probe& probe) {
    open(rank, probe.request, Request::Kind::probe, Partner::sender);
}

void CriticalPath::take(Rank rank, const post::ReceiveClaimed& receive) {
    open(rank, receive.request, Request::Kind::receive, Partner::sender);
}

void CriticalPath::take(Rank rank, const post::Drain& drain) {
    open(rank, drain.request, Request::Kind::drain, Partner::none);
}

void CriticalPath::take(Rank rank, const post::AwaitWrites& await) {
    open(rank, await.request, Request::Kind::drain, Partner::none);
}

void CriticalPath::take(Rank rank, const post::Barrier& barrier) {
    open(rank, barrier.request, Request::Kind::barrier, Partner::collective);
    last_barrier_entries_[{barrier.context, barrier.first_member}].wait_for(
        ranks_[index_of(rank)].present);
}

void CriticalPath::barrier_filled(const post::Barrier& barrier, std::span<const Rank> members,
                                  std::span<const RequestId> requests, Duration transfer) {
    const auto last_entry = last_barrier_entries_.extract({barrier.context, barrier.first_member});
    Rank last_member{};
    for (std::size_t place = 0; place < members.size(); ++place) {
        if (request(members[place], requests[place]).path.end() == last_entry.mapped().end()) {
            last_member = members[place];
        }
    }
    for (std::size_t place = 0; place < members.size(); ++place) {
        Request& entered = request(members[place], requests[place]);
        entered.lateness.rank = last_member;
        entered.path = last_entry.mapped();
        entered.lateness.until = entered.path.end();
        entered.path.add(Cost::bandwidth, transfer);
    }
}

// A poll loop hears of its message only after the span in which that arrived.
void CriticalPath::explain_polling(Rank rank, const Path& cause, Lateness lateness) {
    RankPaths& paths = ranks_[index_of(rank)];
    const Instant now = paths.present.end();
    if (cause.end() <= paths.polling_since || cause.end() > now) {
        return;
    }
    paths.polling_since = cause.end();
    paths.present = cause;
    paths.present.extend(Cost::overhead, now);
    paths.lateness.take_later(lateness);
}

void CriticalPath::completed(Rank rank, const notice::Completed& completed) {
    Request& done = request(rank, completed.request);
    const Instant known = done.path.end();
    if (done.message != no_message) {
        MessagePaths& message = messages_[index_of(done.message)];
        message.path.add(Cost::latency, message.payload_latency);
        done.path.wait_for(message.path);
        done.path.wait_for(message.arrival);
        done.lateness.until = message.sender_ready;
    } else if (done.kind == Request::Kind::drain) {
        if (const auto last = one_sided_arrivals_.find({completed.at, rank});
            last != one_sided_arrivals_.end()) {
            done.path.wait_for(last->second);
        }
    } else if (done.kind == Request::Kind::barrier) {
        done.path.extend(Cost::latency, completed.at);
    }
    // What completes as it is posted has kept nobody waiting.
    if (done.kind == Request::Kind::answered || completed.at > known) {
        explain_polling(rank, done.path, done.lateness);
    }
}

void CriticalPath::spent(Rank rank, const Span& span) {
    RankPaths& paths = ranks_[index_of(rank)];
    if (span.kind != Span::Kind::wait) {
        paths.polling_since = never;
    } else if (span.cause == no_request) {
        paths.polling_since = std::min(paths.polling_since, span.start);
    } else {
        const Request& cause = request(rank, span.cause);
        paths.present.wait_for(cause.path, span.end);
        paths.polling_since = paths.present.end();
        paths.lateness.take_later(cause.lateness);
    }
    if (span.kind == Span::Kind::wait) {
        if (paths.waits.empty() || paths.waits.back().end != span.start) {
            paths.waits.push_back({span.start, span.end});
        }
        paths.waits.back().end = span.end;
    }
    // What is left of a wait is a poll's overshoot, or an interruption.
    paths.present.extend(span.kind == Span::Kind::compute ? Cost::compute : Cost::overhead,
                         span.end);
}

void CriticalPath::end_waits(Rank rank, bool are_for_epoch) {
    if (RankPaths& paths = ranks_[index_of(rank)]; !paths.waits.empty()) {
        waited(rank, paths.waits, std::exchange(paths.lateness, {}), are_for_epoch);
        paths.waits.clear();
    }
}

// An eager send may get the number next, and says nothing of a partner.
void CriticalPath::released(Rank rank, Instant /*at*/, RequestId id) {
    if (RankPaths& paths = ranks_[index_of(rank)]; index_of(id) < paths.requests.size()) {
        paths.lateness.take_later(std::exchange(request(rank, id).lateness, {}));
    }
}

Path CriticalPath::longest() const {
    Path path;
    for (const RankPaths& rank : ranks_) {
        path.wait_for(rank.present);
    }
    return path;
}

} // namespace vtime
