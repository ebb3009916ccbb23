// Ranks that follow fixed scripts, against the engine alone.
#pragma once

#include "platform_models/config/platform_file.hpp"
#include "timewarp/engine.hpp"

#include <deque>
#include <map>
#include <random>

namespace vtime::test {

using namespace std::chrono_literals;

inline constexpr Rank r0{0};
inline constexpr Rank r1{1};
inline constexpr Rank r2{2};
inline constexpr Rank r3{3};
inline constexpr ByteCount megabyte = 1'000'000;

// L is 100 us, and a byte takes 10 ns.
inline Platform example_platform(const std::string& overrides = "") {
    return load_platform("default", "network.bandwidth=100MB/s,network.latency=50us," + overrides);
}

// A script is posts with times. A post after a Block is delayed until the release.
class ScriptedJob final : private NoticeSink {
public:
    explicit ScriptedJob(std::size_t ranks, const Platform& platform = example_platform())
        : engine_{platform, ranks, *this}, ranks_(ranks) {}

    struct Handle {
        Rank rank;
        RequestId request;
        bool operator==(const Handle&) const = default;
        bool operator<(const Handle& other) const {
            return std::tie(rank, request) < std::tie(other.rank, other.request);
        }
    };

    void add(Rank rank, Duration at, const Post::Action& action) {
        ranks_[index_of(rank)].script.push_back({Instant{at}, action});
    }

    Handle send(Rank from, Duration at, Rank to, ByteCount bytes, Tag tag = {},
                bool synchronous = false) {
        const RequestId request = next_request(from);
        add(from, at,
            post::Send{.request = request,
                       .destination = to,
                       .tag = tag,
                       .mode = synchronous ? post::SendMode::synchronous : post::SendMode::standard,
                       .bytes = bytes,
                       .sequence = index_of(request)});
        return {from, request};
    }

    Handle receive(Rank rank, Duration at, Rank from, Tag tag = {}) {
        const RequestId request = next_request(rank);
        add(rank, at, post::Receive{request, {{}, from, tag}});
        return {rank, request};
    }

    RequestId next_request(Rank rank) {
        return id_at<RequestId>(ranks_[index_of(rank)].requests++);
    }

    void wait(Handle handle, Duration at = {}) {
        add(handle.rank, at, post::Await{handle.request});
        add(handle.rank, at, post::Block{post::Until::all_awaited});
    }

    // The seed stands for the host: it decides which rank runs next, and when the engine does.
    void run(unsigned host_seed = 0) {
        std::mt19937 host{host_seed};
        for (std::size_t rank = 0; rank < ranks_.size(); ++rank) {
            add(id_at<Rank>(rank), {}, post::Finish{});
        }
        while (!engine_.all_finished() && !engine_.deadlocked()) {
            for (auto turns = host() % 5; turns > 0; --turns) {
                take_turn(id_at<Rank>(host() % ranks_.size()), host() % 2 == 0);
            }
            engine_.advance();
        }
    }

    [[nodiscard]] Duration completed_at(Handle handle) const {
        return completions.at(handle).at.time_since_epoch();
    }
    void observe(MessageObserver& observer) { engine_.observe(observer); }
    void tell_completions_late() { engine_.tell_completions_late(); }
    [[nodiscard]] const Engine& engine() const { return engine_; }

    std::map<Handle, notice::Completed> completions;
    std::map<Handle, Envelope> matches;
    // Completions that fell in a span that the engine had promised to be quiet.
    int broken_promises = 0;

private:
    struct ScriptedRank {
        std::deque<Post> script;
        std::size_t requests = 0;
        Instant clock;
        Instant quiet_until;
        bool blocked = false;
    };

    void take_turn(Rank id, bool only_promises) {
        ScriptedRank& rank = ranks_[index_of(id)];
        if (rank.blocked || rank.script.empty()) {
            return;
        }
        Post post = rank.script.front();
        post.at = std::max(post.at, rank.clock);
        if (only_promises) {
            rank.clock += (post.at - rank.clock) / 2;
            engine_.promise(id, rank.clock);
            return;
        }
        rank.script.pop_front();
        rank.clock = post.at;
        rank.blocked = std::holds_alternative<post::Block>(post.action);
        if (!rank.blocked && !std::holds_alternative<post::Await>(post.action)) {
            rank.quiet_until = {};
        }
        engine_.post(id, post);
    }

    void notify(Rank id, const Notice& notice) override {
        ScriptedRank& rank = ranks_[index_of(id)];
        if (const auto* matched = std::get_if<notice::Matched>(&notice)) {
            matches[{id, matched->request}] = matched->envelope;
        } else if (const auto* completed = std::get_if<notice::Completed>(&notice)) {
            completions[{id, completed->request}] = *completed;
            broken_promises += completed->at < rank.quiet_until ? 1 : 0;
        } else if (const auto* release = std::get_if<notice::Released>(&notice)) {
            rank.clock = release->at;
            rank.quiet_until = release->quiet_until;
            rank.blocked = false;
        }
    }

    Engine engine_;
    std::vector<ScriptedRank> ranks_;
};

} // namespace vtime::test
