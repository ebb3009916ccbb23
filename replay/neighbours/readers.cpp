#include "replay/neighbours/readers.hpp"

#include "support/seeded.hpp"

#include <algorithm>
#include <utility>

namespace vtime::replaying {
namespace {

using Lists = std::vector<std::vector<MemberRun>>;

struct Shift {
    void operator()(Rank& rank) const {
        rank = rank == any_source ? rank : id_at<Rank>(index_of(rank) + index_of(first));
    }
    void operator()(std::span<const MemberRun>& group) const {
        group = lists.emplace_back(group.begin(), group.end());
        for (MemberRun& run : lists.back()) {
            (*this)(run.first);
        }
    }
    void operator()(event::Send& send) const { (*this)(send.peer); }
    void operator()(event::Receive& receive) const { (*this)(receive.pattern.source); }
    void operator()(event::Probe& probe) const { (*this)(probe.pattern.source); }
    void operator()(event::Communicator& communicator) const {
        (*this)(communicator.members);
        (*this)(communicator.remote_members);
    }
    void operator()(event::OneSided& call) const {
        (*this)(call.target);
        (*this)(call.group);
    }
    void operator()(auto& /*names_no_rank*/) const {}

    Rank first;
    Lists& lists;
};

class ShiftedReader final : public RankReader {
public:
    ShiftedReader(std::unique_ptr<RankReader> reader, Rank first)
        : reader_{std::move(reader)}, first_{first} {}

    const Event* next() override {
        const Event* const event = reader_->next();
        if (event == nullptr) {
            return nullptr;
        }
        lists_.clear();
        std::visit(Shift{first_, lists_}, event_ = *event);
        return &event_;
    }

    std::shared_ptr<const std::vector<BackgroundStep>> background_op(BackgroundId id) override {
        struct Whole {
            std::shared_ptr<const std::vector<BackgroundStep>> unshifted;
            std::vector<BackgroundStep> steps = *unshifted;
            Lists lists{};
        };
        auto steps = reader_->background_op(id);
        if (!steps) {
            return {};
        }
        const auto whole = std::make_shared<Whole>(Whole{std::move(steps)});
        for (BackgroundStep& step : whole->steps) {
            std::visit(Shift{first_, whole->lists}, step.event);
        }
        return {whole, &whole->steps};
    }

    [[nodiscard]] std::string position() const override { return reader_->position(); }
    [[nodiscard]] std::uint64_t bytes_read() const override { return reader_->bytes_read(); }
    [[nodiscard]] double cpu_speedup() const override { return reader_->cpu_speedup(); }

private:
    std::unique_ptr<RankReader> reader_;
    Rank first_;
    Event event_;
    Lists lists_;
};

class MadeUpRank : public RankReader {
public:
    const Event* next() override { return &(event_ = event::Finish{}); }
    [[nodiscard]] std::string position() const override { return "the background traffic"; }
    [[nodiscard]] std::uint64_t bytes_read() const override { return 0; }

protected:
    Event event_;
};

class BackgroundRank final : public MadeUpRank {
public:
    BackgroundRank(const BackgroundTraffic& traffic, Rank rank)
        : traffic_{traffic}, rank_{rank}, draws_{scrambled(scrambled(traffic.seed) +
                                                           index_of(rank))} {}

    const Event* next() override {
        using Call = event::OneSided::Call;
        constexpr ContextId window{2};
        switch (std::exchange(step_, id_at<Step>(index_of(step_) + 1))) {
        case Step::create:
            return &(event_ = event::OneSided{Call::create, window, world_context});
        case Step::lock:
            return &(event_ =
                         event::OneSided{.call = Call::lock, .window = window, .no_check = true});
        case Step::pause:
            choose_target();
            return &(event_ = event::Burst{.added = pause()});
        case Step::write:
            return &(
                event_ = event::OneSided{
                    .call = Call::access, .window = window, .target = target_, .written = bytes()});
        case Step::flush:
            step_ = traffic_.is_over ? Step::finish : Step::pause;
            return &(event_ =
                         event::OneSided{.call = Call::flush, .window = window, .target = target_});
        default:
            return MadeUpRank::next();
        }
    }

private:
    enum class Step : std::uint8_t { create, lock, pause, write, flush, finish };

    void choose_target() {
        do {
            target_ = id_at<Rank>(index_of(traffic_.first) + scrambled(++draws_) % traffic_.ranks);
        } while (traffic_.fabric.node_of(target_) == traffic_.fabric.node_of(rank_));
    }

    // Long enough that the round trip after it counts for little.
    [[nodiscard]] Duration transfer() const {
        return std::max<Duration>(std::chrono::microseconds{50}, 20 * round_trip());
    }
    [[nodiscard]] Duration round_trip() const {
        return 2 * traffic_.fabric.latency(rank_, target_);
    }
    [[nodiscard]] ByteCount bytes() const {
        return static_cast<ByteCount>(std::min(traffic_.link.bytes_in(transfer()), 0x1p40));
    }

    // Evenly spread from zero to twice its mean.
    Duration pause() {
        const double mean =
            to_seconds(transfer()) * (1 / traffic_.load - 1) - to_seconds(round_trip());
        return from_seconds(std::max(mean, 0.0) * 0x1p-63 *
                            static_cast<double>(scrambled(++draws_)));
    }

    const BackgroundTraffic& traffic_;
    Rank rank_;
    std::uint64_t draws_;
    Step step_{};
    Rank target_{};
};

} // namespace

std::unique_ptr<RankReader> shifted(std::unique_ptr<RankReader> reader, Rank first) {
    return std::make_unique<ShiftedReader>(std::move(reader), first);
}

std::unique_ptr<RankReader> idle_rank() {
    return std::make_unique<MadeUpRank>();
}

std::unique_ptr<RankReader> background_rank(const BackgroundTraffic& traffic, Rank rank) {
    return std::make_unique<BackgroundRank>(traffic, rank);
}

} // namespace vtime::replaying
