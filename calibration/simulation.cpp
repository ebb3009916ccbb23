#include "calibration/simulation.hpp"

#include "rank_model/timeline.hpp"
#include "timewarp/engine.hpp"

#include <stdexcept>

namespace vtime::calibration {
namespace {

// With two ranks on a node.
constexpr std::array<Rank, role_count> rank_of_role{Rank{0}, Rank{2}, Rank{4}, Rank{1}};
constexpr std::size_t ranks = 5;
constexpr int polls_in_a_span = 256;

// One rank: it follows its script until it has to wait for the engine.
class Player {
public:
    Player(const Platform& platform, Rank rank)
        : mpi_{&platform.mpi}, rank_{rank}, timeline_{platform.mpi, {platform.noise, rank}} {}

    void give(const Script& script) { script_ = script; }
    [[nodiscard]] const Readings& readings() const { return readings_; }

    void play(Engine& engine) {
        engine_ = &engine;
        while (!blocked_ && next_ < script_.size()) {
            take(script_[next_++]);
        }
        if (!std::exchange(blocked_, true)) {
            post(post::Finish{});
        }
    }

    void hear(const Notice& notice) {
        if (const auto* completed = std::get_if<notice::Completed>(&notice)) {
            requests_.at(index_of(completed->request)).completed_at = completed->at;
        } else if (std::holds_alternative<notice::Released>(notice)) {
            take_completions();
            blocked_ = false;
        }
    }

private:
    struct Request {
        Step step;
        bool is_receive = false;
        Instant completed_at = never;
    };

    void post(const Post::Action& action) { engine_->post(rank_, {timeline_.now(), action}); }

    [[nodiscard]] Reach reach_of(const Step& step) const {
        const Rank other = rank_of_role.at(index_of(step.other));
        return engine_->fabric().node_of(other) == engine_->fabric().node_of(rank_)
                   ? Reach::within_node
                   : Reach::across_network;
    }

    void start(const Step& step, bool is_receive) {
        const auto request = id_at<RequestId>(requests_.size());
        const Rank other = rank_of_role.at(index_of(step.other));
        if (is_receive) {
            post(post::Receive{request, {{}, other, {}}});
        } else {
            timeline_.start_send(step.bytes, reach_of(step));
            post(post::Send{.request = request,
                            .destination = other,
                            .bytes = step.bytes,
                            .sequence = timeline_.next_sequence()});
        }
        if (is_receive || !mpi_->is_eager(step.bytes)) {
            requests_.push_back({step, is_receive});
        }
    }

    void block(post::Until until, std::size_t first_awaited) {
        first_awaited_ = first_awaited;
        for (std::size_t request = first_awaited; request < requests_.size(); ++request) {
            post(post::Await{id_at<RequestId>(request)});
        }
        post(post::Block{until});
        blocked_ = true;
    }

    void wait_from(std::size_t first) {
        if (first < requests_.size()) {
            block(post::Until::all_awaited, first);
        }
    }

    void take_completions() {
        const std::span awaited = std::span{requests_}.subspan(first_awaited_);
        std::stable_sort(awaited.begin(), awaited.end(), [](const auto& left, const auto& right) {
            return left.completed_at < right.completed_at;
        });
        for (const Request& request : awaited) {
            timeline_.wait_until(request.completed_at);
            if (request.is_receive) {
                timeline_.take_receive(request.step.bytes, reach_of(request.step));
            }
        }
        requests_.resize(first_awaited_);
    }

    void take(const Step& step) {
        using enum Step::Kind;
        const std::size_t started = requests_.size();
        switch (step.kind) {
        case start_send:
        case start_receive:
            return start(step, step.kind == start_receive);
        case send:
        case receive:
            start(step, step.kind == receive);
            return wait_from(started);
        case wait_all:
            return wait_from(0);
        case compute:
            return timeline_.add_burst(step.span, {});
        case poll:
            timeline_.add_burst(step.span / polls_in_a_span, {});
            next_ -= ++polls_ % polls_in_a_span == 0 ? 0 : 1;
            return block(post::Until::now, started);
        case probe:
            return timeline_.fail_poll();
        case start_clock:
            clock_ -= timeline_.now().time_since_epoch();
            return;
        case stop_clock:
            clock_ += timeline_.now().time_since_epoch();
            return;
        case end_round:
            return readings_.push_back(std::exchange(clock_, {}));
        }
    }

    const MpiSpec* mpi_;
    Engine* engine_ = nullptr;
    Rank rank_;
    Timeline timeline_;
    std::span<const Step> script_;
    std::size_t next_ = 0;
    int polls_ = 0;
    bool blocked_ = false;
    std::vector<Request> requests_;
    std::size_t first_awaited_ = 0;
    Duration clock_{};
    Readings readings_;
};

struct Players final : NoticeSink {
    void notify(Rank rank, const Notice& notice) override { all.at(index_of(rank)).hear(notice); }

    std::vector<Player> all;
};

} // namespace

Readings simulate(const Scripts& scripts, Platform platform) {
    platform.node.ranks = 2;
    Players players;
    for (std::size_t rank = 0; rank < ranks; ++rank) {
        players.all.emplace_back(platform, id_at<Rank>(rank));
    }
    for (std::size_t role = 0; role < role_count; ++role) {
        players.all[index_of(rank_of_role.at(role))].give(scripts.at(role));
    }
    for (Engine engine{platform, ranks, players}; !engine.all_finished(); engine.advance()) {
        if (engine.deadlocked()) {
            throw std::logic_error{"internal error: a calibration trial deadlocks"};
        }
        for (Player& player : players.all) {
            player.play(engine);
        }
    }
    return players.all.front().readings();
}

} // namespace vtime::calibration
