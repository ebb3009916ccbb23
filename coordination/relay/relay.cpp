#include "coordination/relay/relay.hpp"

#include "launch/diagnostics.hpp"

#include <algorithm>

namespace vtime {
namespace {

// Each batch makes the engine ask again, and each answer takes the core from a rank that may be
// about to post more. So unless a rank has stopped, batches keep a distance.
constexpr int waited_per_batch = 8;
constexpr HostDuration shortest_pause = std::chrono::microseconds{100};
constexpr HostDuration longest_pause = std::chrono::milliseconds{1};

} // namespace

Relay::Relay(std::unique_ptr<UcxWorker> worker, const JobSecret& secret,
             std::span<const std::byte> hub_address, const Segment& segment)
    : ProgressEngine{segment}, worker_{std::move(worker)}, secret_{secret}, segment_{segment},
      hub_{worker_->connect(hub_address)}, channel_{secret, segment.job().host},
      reported_(segment.slots().size()) {
    const Bytes address = worker_->address();
    Bytes& first = channel_.open_batch();
    first.insert(first.end(), address.begin(), address.end());
    send();
}

bool Relay::pass() {
    const std::uint64_t posts_before = posts_;
    local().flush_overflow();
    receive();
    local().drain_all([this](Rank rank, const Post& post) { forward(rank, post); });
    const HostTime now = HostClock::now();
    const bool moved = posts_ != posts_before || !local().released().empty();
    last_move_ = moved ? now : last_move_;
    const HostDuration pause =
        std::clamp((now - last_move_) / waited_per_batch, shortest_pause, longest_pause);
    if (has_stopped_rank_ || ((wanted_ || has_posts()) && now - last_batch_ >= pause)) {
        report(false);
    }
    return moved;
}

void Relay::receive() {
    for (Bytes& message : worker_->receive()) {
        if (relay_named_in(message, secret_) == segment_.job().host) {
            channel_.accept(std::move(message));
        }
    }
    while (const auto batch = channel_.next_batch()) {
        for (RecordReader reader{*batch}; !reader.rest().empty();) {
            record::FromHub record;
            reader.get(record);
            take_record(record);
        }
    }
}

void Relay::take_record(const record::FromHub& record) {
    if (const auto* notice = std::get_if<Notice>(&record.content)) {
        if (index_of(record.rank) >= segment_.ranks().size() || !segment_.is_local(record.rank)) {
            throw MalformedMessage{"it names a wrong rank"};
        }
        local().notify(record.rank, *notice);
        if (const auto* release = std::get_if<notice::Released>(notice)) {
            reported_[segment_.place_of(record.rank)].bound = release->at;
        }
    } else if (const auto* wanted = std::get_if<record::Wanted>(&record.content)) {
        wanted_ = wanted->at;
    } else {
        has_ended_ = true;
        wanted_.reset();
    }
}

void Relay::forward(Rank rank, const Post& post) {
    Reported& reported = reported_[segment_.place_of(rank)];
    if (const auto& call = segment_.slot(rank).call; stops_rank(post) && call != reported.call) {
        reported.call = call;
        channel_.add(record::FromRelay{rank, record::Call{call}});
    }
    reported.bound = post.at;
    channel_.add(record::FromRelay{rank, post});
    ++posts_;
    has_stopped_rank_ |= stops_rank(post);
}

void Relay::report(bool in_any_case) {
    bounds_.clear();
    lowest_bound_ = never;
    for (const Rank rank : local().running()) {
        // A released rank shows its old time until its next burst.
        bounds_.emplace_back(
            rank, std::max(local().live_bound(rank), reported_[segment_.place_of(rank)].bound));
        lowest_bound_ = std::min(lowest_bound_, bounds_.back().second);
    }
    // What a rank posted before its bound must go ahead of it.
    local().drain_all([this](Rank rank, const Post& post) { forward(rank, post); });
    const bool suffices = lowest_bound_ >= wanted_.value_or(never);
    std::erase_if(bounds_, [this](const auto& bound) {
        return !local().is_running(bound.first) ||
               bound.second <= reported_[segment_.place_of(bound.first)].bound;
    });
    if (!in_any_case && !has_posts() && !(suffices && !bounds_.empty())) {
        return;
    }
    for (const auto& [rank, bound] : bounds_) {
        reported_[segment_.place_of(rank)].bound = bound;
        channel_.add(record::FromRelay{rank, record::Bound{bound}});
    }
    if (std::exchange(wanted_, std::nullopt)) {
        channel_.add(record::FromRelay{segment_.slots().front().rank, record::Answered{}});
    }
    posts_sent_ = posts_;
    has_stopped_rank_ = false;
    last_batch_ = HostClock::now();
    send();
}

void Relay::send() {
    for (Bytes& batch : channel_.take_batches()) {
        worker_->send(hub_, std::move(batch));
    }
}

void Relay::tick() {
    if (has_ended_) {
        return;
    }
    // Later than the hub, which can say more.
    constexpr int grace = 2;
    if (const int silence = channel_.count_silence();
        silence > segment_.job().settings.host_timeout_ticks + grace) {
        end_job_after_silence("the host of rank 0", silence - 1, channel_.batches_received() > 0);
    }
    for (const RankSlot& slot : segment_.slots()) {
        channel_.add(record::FromRelay{slot.rank, record::FailedPolls{slot.failed_polls.load()}});
    }
    report(true);
}

} // namespace vtime
