#include "traces/transform/extrapolation/copied_rank.hpp"

#include "support/seeded.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

namespace vtime::extrapolating {
namespace {

class CopiedRank final : public RankReader {
public:
    CopiedRank(const Recording& recording, const Tiling& tiling, const Scaling& scaling, Rank rank,
               ChosenSteps chosen)
        : recording_{recording}, tiling_{tiling}, scaling_{scaling}, rank_{rank},
          own_{tiling.grid().position_of(rank)}, original_{tiling.original_of(own_)},
          recorded_{recording.grid.rank_at(original_)}, is_first_copy_{tiling.first_copy_of(
                                                                           original_) == own_},
          script_{recording.ranks[index_of(recorded_)].script}, reader_{script_},
          subgrids_{recording.grid}, chosen_{chosen} {}

    const Event* next() override {
        Event* const event = reader_.next();
        if (event == nullptr) {
            return nullptr;
        }
        if (auto* const burst = std::get_if<event::Burst>(event)) {
            adapt(*burst);
        } else if (auto* const collective = std::get_if<event::Collective>(event)) {
            adapt(collective->call, subgrids_.of(collective->context));
        } else if (auto* const made = std::get_if<event::Communicator>(event)) {
            const Group group = group_for(*made);
            const std::span members = reader_.list_of<MemberRun>(group.size());
            std::ranges::copy(group, members.begin());
            made->members = members;
        } else {
            adapt_message(*event);
        }
        gap_ += ends_gap(*event) ? 1 : 0;
        return event;
    }

    std::shared_ptr<const std::vector<BackgroundStep>> background_op(BackgroundId id) override {
        struct Whole {
            std::deque<Group> groups;
            std::vector<BackgroundStep> steps;
        };
        const ScriptedBackground& scripted = script_.background_ops.at(id);
        const auto whole = std::make_shared<Whole>();
        if (scripted.tree) {
            add_steps(*scripted.tree, whole->steps);
        }
        for (const BackgroundStep& step : scripted.steps) {
            Event& event = whole->steps.emplace_back(BackgroundStep{++order_, step.event}).event;
            if (auto* const made = std::get_if<event::Communicator>(&event)) {
                made->members = whole->groups.emplace_back(group_for(*made));
            }
            adapt_message(event);
        }
        return {whole, &whole->steps};
    }

    std::uint64_t enter_next_step() override {
        if (chosen_.steps.empty()) {
            return RankReader::enter_next_step();
        }
        const Step step = chosen_.steps.front();
        chosen_.steps = chosen_.steps.subspan(1);
        const Cut& start = chosen_.cuts->before(step.first, recorded_);
        bytes_skipped_ = start.bytes - bytes_read();
        reader_.go_to(start.bytes);
        gap_ = start.gaps;
        return chosen_.cuts->before(step.end, recorded_).events - start.events;
    }

    [[nodiscard]] std::string position() const override {
        return fmt::format("call {} of a copy of the recorded rank {}", gap_, index_of(recorded_));
    }
    [[nodiscard]] std::uint64_t bytes_read() const override {
        return script_.events.view().size() - reader_.bytes_left() - bytes_skipped_;
    }
    [[nodiscard]] double cpu_speedup() const override { return script_.cpu_speedup; }

private:
    [[nodiscard]] const Grid& small() const { return recording_.grid; }
    [[nodiscard]] const Grid& large() const { return tiling_.grid(); }

    void adapt(event::Burst& burst) {
        ByGapPart<double> factors =
            scaling_.factors_before(recording_.gaps.call_after(recorded_, gap_));
        if (!is_first_copy_) {
            const auto [cpu, added] =
                recording_.gaps.draw(recorded_, gap_, scrambled(scrambled(index_of(rank_)) + gap_));
            factors = {factors[0] * cpu, factors[1] * added};
        }
        if (factors == ByGapPart<double>{1, 1}) {
            return;
        }
        burst.cpu = multiplied_by(burst.cpu, factors[0]);
        burst.added = multiplied_by(burst.added, factors[1]);
        burst.beyond_counts = multiplied_by(burst.beyond_counts, factors[0]);
        if (burst.spread) {
            *burst.spread = multiplied_by(*burst.spread, factors[0]);
        }
        if (!burst.counts.empty()) {
            const std::span counts = reader_.list_of<long long>(burst.counts.size());
            std::ranges::transform(burst.counts, counts.begin(), [&](long long count) {
                return std::llround(static_cast<double>(count) * factors[0]);
            });
            burst.counts = counts;
        }
    }

    void adapt_message(Event& event) const {
        if (auto* const send = std::get_if<event::Send>(&event)) {
            const Position offset = small().offset(original_, small().position_of(send->peer));
            send->peer = rank_at(offset);
            send->tag = tag_for(send->tag);
            send->bytes = scaled(send->bytes, scaling_.factor({{}, axes_of(offset)}, send->bytes));
        } else if (auto* const receive = std::get_if<event::Receive>(&event)) {
            adapt(receive->pattern, receive->cancelled);
        } else if (auto* const probe = std::get_if<event::Probe>(&event)) {
            adapt(probe->pattern, false);
        }
    }

    // A receive that was cancelled must still match nothing.
    void adapt(Pattern& pattern, bool keeps_tag) const {
        if (pattern.source != any_source) {
            pattern.source =
                rank_at(small().offset(original_, small().position_of(pattern.source)));
        }
        pattern.tag = keeps_tag ? pattern.tag : tag_for(pattern.tag);
    }

    [[nodiscard]] Rank rank_at(const Position& offset) const {
        return large().rank_at(large().moved(own_, offset).value_or(own_));
    }

    [[nodiscard]] Tag tag_for(Tag tag) const {
        return tiling_.drops_tags() && tag != any_tag && !is_internal(tag) ? Tag{} : tag;
    }

    Group group_for(const event::Communicator& made) {
        const AxisSet subgrid = recording_.subgrid_of(made.members);
        subgrids_.define(made.context, subgrid);
        return large().runs_of(subgrid, own_);
    }

    [[nodiscard]] std::uint32_t root_for(std::uint32_t recorded, AxisSet subgrid) const {
        return large().place_in(
            subgrid, tiling_.first_copy_of(small().member_at(subgrid, original_, recorded)));
    }

    void adapt(CollectiveCall& call, AxisSet subgrid) {
        using enum Operation;
        const Operation operation = call.operation;
        if (is_among_neighbours(operation)) {
            return;
        }
        const TrafficKind kind{operation, subgrid};
        call.root = has_root(operation) ? root_for(call.root, subgrid) : call.root;
        if (has_root(operation) && call.root != large().place_in(subgrid, own_)) {
            // A root's own block is in its list.
            if (const auto list = call.sent.empty() ? call.received : call.sent; !list.empty()) {
                call.count = list[small().place_in(subgrid, original_)];
                call.element = 1;
            }
            call.sent = call.received = {};
            call.in_place = false;
        }
        const bool has_lists = has_listed_alltoall(operation) || operation == allgatherv ||
                               operation == gatherv || operation == scatterv;
        if (has_lists) {
            call.count *= std::exchange(call.element, 1);
        }
        const double factor = has_lists || operation == reduce_scatter
                                  ? scaling_.factor(kind)
                                  : scaling_.factor(kind, size_of(call));
        call.count = scaled(call.count, factor);
        const ByteCount usual_block = size_of(call);
        for (std::span<const ByteCount>* const list : {&call.sent, &call.received}) {
            if (!list->empty()) {
                const std::span grown = reader_.list_of<ByteCount>(large().members(subgrid));
                fill(grown, *list, kind, usual_block);
                for (ByteCount& block : grown) {
                    block = scaled(block, factor, call.element);
                }
                *list = grown;
            }
        }
    }

    void fill(std::span<ByteCount> grown, std::span<const ByteCount> list, const TrafficKind& kind,
              ByteCount usual_block) const {
        const AxisSet subgrid = kind.axes;
        const bool is_alltoall = has_listed_alltoall(*kind.operation);
        if (is_alltoall && !recording_.has_dense_lists) {
            for (std::uint32_t place = 0; place < list.size(); ++place) {
                const Position peer = small().member_at(subgrid, original_, place);
                const auto neighbour = large().moved(own_, small().offset(original_, peer));
                if (list[place] > 0 && neighbour) {
                    grown[large().place_in(subgrid, *neighbour)] = list[place];
                }
            }
            return;
        }
        for (std::uint32_t place = 0; place < grown.size(); ++place) {
            const Position member = large().member_at(subgrid, own_, place);
            const Position original = tiling_.original_of(member);
            // What a rank keeps for itself says nothing of what it has for its copies.
            grown[place] = is_alltoall && original == original_ && member != own_
                               ? usual_block
                               : list[small().place_in(subgrid, original)];
        }
    }

    void add_steps(TreeCollective tree, std::vector<BackgroundStep>& steps) {
        const AxisSet subgrid = subgrids_.of(tree.context);
        tree.root = root_for(tree.root, subgrid);
        const ByteCount bytes =
            scaled(tree.bytes, scaling_.factor({tree.operation, subgrid}, tree.bytes));
        constexpr auto style = event::Style::in_background;
        std::uint32_t started = 0;
        std::uint32_t awaited = 0;
        for (const TreeMessage& message :
             messages_of(tree, large().place_in(subgrid, own_), large().members(subgrid))) {
            const Rank peer = large().rank_at(large().member_at(subgrid, own_, message.peer));
            steps.push_back(
                {++order_, message.is_send
                               ? Event{event::Send{style, {}, peer, tree.context, tree.tag, bytes}}
                               : event::Receive{style, {}, {tree.context, peer, tree.tag}, bytes}});
            for (++started; message.ends_round && awaited < started; ++awaited) {
                steps.push_back({++order_, event::Free{Slot{awaited}}});
            }
        }
    }

    const Recording& recording_;
    const Tiling& tiling_;
    const Scaling& scaling_;
    Rank rank_;
    Position own_;
    Position original_;
    Rank recorded_;
    bool is_first_copy_;
    const Script& script_;
    ScriptReader reader_;
    Subgrids subgrids_;
    ChosenSteps chosen_; // that are still to come
    std::size_t bytes_skipped_ = 0;
    std::size_t gap_ = 0;
    std::uint64_t order_ = 0;
};

} // namespace

std::unique_ptr<RankReader> read_copy(const Recording& recording, const Tiling& tiling,
                                      const Scaling& scaling, Rank rank, ChosenSteps chosen) {
    return std::make_unique<CopiedRank>(recording, tiling, scaling, rank, chosen);
}

} // namespace vtime::extrapolating
