#include "coordination/relay/hub.hpp"

#include "coordination/progress/local_ranks.hpp"
#include "launch/diagnostics.hpp"

#include <fmt/format.h>

namespace vtime {
namespace {

// The engine indexes by these.
bool names_only_ranks_below(std::size_t ranks, const Post& post) {
    return std::visit(
        [ranks]<class Action>(const Action& action) {
            if constexpr (std::is_same_v<Action, post::Send>) {
                return index_of(action.destination) < ranks;
            } else if constexpr (requires { action.sequence; }) {
                return index_of(action.target) < ranks;
            } else {
                return true;
            }
        },
        post.action);
}

} // namespace

Hub::Hub(std::unique_ptr<UcxWorker> worker, const JobSecret& secret, const Segment& segment,
         std::span<const HostFacts> hosts)
    : worker_{std::move(worker)}, secret_{secret}, segment_{segment},
      ranks_(segment.ranks().size()) {
    for (const HostFacts& host : hosts) {
        hosts_.push_back({host.name.data(), {secret, id_at<HostId>(hosts_.size())}});
    }
    for (std::size_t rank = 0; rank < ranks_.size(); ++rank) {
        host_of(id_at<Rank>(rank)).ranks.push_back(id_at<Rank>(rank));
    }
}

void Hub::receive(Engine& engine) {
    for (Bytes& message : worker_->receive()) {
        take_message(std::move(message), engine);
    }
}

void Hub::take_message(Bytes message, Engine& engine) {
    const std::optional<HostId> relay = relay_named_in(message, secret_);
    if (!relay) {
        if (!std::exchange(has_met_stranger_, true)) {
            warn("messages without this job's secret reach its relay port, and are ignored");
        }
        return;
    }
    if (*relay == HostId{0} || index_of(*relay) >= hosts_.size()) {
        throw MalformedMessage{"it is from no host of this job"};
    }
    Host& host = hosts_[index_of(*relay)];
    host.channel.accept(std::move(message));
    host.lowest_bound.reset();
    while (const auto batch = host.channel.next_batch()) {
        if (!host.peer) {
            host.peer = worker_->connect(*batch);
            continue;
        }
        for (RecordReader reader{*batch}; !reader.rest().empty();) {
            record::FromRelay record;
            reader.get(record);
            take_record(host, record, engine);
        }
    }
}

void Hub::take_record(Host& host, const record::FromRelay& record, Engine& engine) {
    const auto* const post = std::get_if<Post>(&record.content);
    if (index_of(record.rank) >= ranks_.size() || &host_of(record.rank) != &host ||
        (post != nullptr && !names_only_ranks_below(ranks_.size(), *post))) {
        throw MalformedMessage{"it names a wrong rank"};
    }
    RemoteRank& state = ranks_[index_of(record.rank)];
    if (post != nullptr) {
        engine.post(record.rank, *post);
        state.running = !stops_rank(*post);
        waiting_ranks_ += state.running ? 0 : 1;
    } else if (const auto* bound = std::get_if<record::Bound>(&record.content)) {
        engine.promise(record.rank, bound->at);
    } else if (const auto* call = std::get_if<record::Call>(&record.content)) {
        state.call = call->name;
        state.call.back() = '\0';
    } else if (const auto* polls = std::get_if<record::FailedPolls>(&record.content)) {
        state.failed_polls = polls->count;
    } else {
        host.asked_for.reset();
    }
}

void Hub::notify(Rank rank, const Notice& notice) {
    Host& host = host_of(rank);
    host.channel.add(record::FromHub{rank, notice});
    if (std::holds_alternative<notice::Released>(notice)) {
        ranks_[index_of(rank)].running = true;
        --waiting_ranks_;
        host.lowest_bound.reset();
    }
}

void Hub::send(const Engine& engine, bool some_rank_waits) {
    const bool ends = engine.all_finished() && !std::exchange(has_ended_, true);
    for (Host& host : std::span{hosts_}.subspan(1)) {
        if (ends) {
            host.channel.add(record::FromHub{{}, record::End{}});
        } else if (some_rank_waits) {
            ask(host, engine);
        }
        for (Bytes& batch : host.peer ? host.channel.take_batches() : std::vector<Bytes>{}) {
            worker_->send(*host.peer, std::move(batch));
        }
    }
}

void Hub::ask(Host& host, const Engine& engine) const {
    const Instant wanted = engine.wanted_bound();
    if (host.asked_for && *host.asked_for <= wanted) {
        return;
    }
    if (!host.lowest_bound) {
        host.lowest_bound = never;
        for (const Rank rank : host.ranks) {
            if (state_of(rank).running) {
                host.lowest_bound = std::min(*host.lowest_bound, engine.endpoint(rank).clock());
            }
        }
    }
    if (host.lowest_bound != never && host.lowest_bound <= wanted) {
        host.asked_for = wanted;
        host.channel.add(record::FromHub{{}, record::Wanted{wanted}});
    }
}

void Hub::tick() {
    for (Host& host : std::span{hosts_}.subspan(1)) {
        const int silence = host.channel.count_silence();
        if (silence > segment_.job().settings.host_timeout_ticks) {
            end_job_after_silence(
                fmt::format("host {}, with rank {},", host.name, index_of(host.ranks.front())),
                silence - 1, host.peer.has_value());
        }
        host.channel.open_batch();
    }
}

Hub::Traffic Hub::traffic() const {
    Traffic traffic;
    for (const Host& host : hosts_) {
        traffic.batches_in += host.channel.batches_received();
        traffic.batches_out += host.channel.batches_sent();
    }
    return traffic;
}

} // namespace vtime
