#include "traces/transform/extrapolation/recording.hpp"

#include "support/input_error.hpp"
#include "support/seeded.hpp"
#include "traces/transform/extrapolation/find_grid.hpp"
#include "traces/transform/extrapolation/script_maker.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace vtime::extrapolating {
namespace {

constexpr std::size_t most_recorded_ranks = 4096;

void add_to(Signature& signature, ContextId context, Tag tag) {
    const std::uint64_t untagged = scrambled(index_of(context));
    const std::uint64_t tagged = scrambled(untagged + index_of(tag));
    signature.with_tags += tagged;
    signature.without_tags += is_internal(tag) ? tagged : untagged;
    signature.in_order =
        is_internal(tag) ? signature.in_order : scrambled(signature.in_order + tagged);
}

// Fills in a rank's channels, and its part of the recording's totals.
class RankTotals {
public:
    RankTotals(Recording& recording, Rank rank)
        : recording_{recording}, grid_{recording.grid}, rank_{recording.ranks[index_of(rank)]},
          own_{grid_.position_of(rank)}, subgrids_{grid_} {}

    void read() {
        ScriptReader reader{rank_.script};
        while (const Event* const event = reader.next()) {
            if (const auto* const spawn = std::get_if<event::Spawn>(event)) {
                add_steps(spawn->background_op);
            }
            add(*event);
        }
    }

private:
    void add_steps(BackgroundId first) {
        for (std::vector<BackgroundId> left{first}; !left.empty();) {
            const ScriptedBackground& background = rank_.script.background_ops.at(left.back());
            left.pop_back();
            for (const BackgroundStep& step : background.steps) {
                if (const auto* const child = std::get_if<event::Spawn>(&step.event)) {
                    left.push_back(child->background_op);
                }
                add(step.event);
            }
        }
    }

    void add(const Event& event) {
        if (const auto* const send = std::get_if<event::Send>(&event)) {
            const Position offset = grid_.offset(own_, grid_.position_of(send->peer));
            add_to(rank_.channels[offset].sent, send->context, send->tag);
            const TrafficKind kind{{}, axes_of(offset)};
            rank_.sent[kind] += {1, send->bytes};
            KindTotals& totals = count(kind, offset, send->bytes);
            totals.call = send->style == event::Style::blocking ? "MPI_Send" : "MPI_Isend";
        } else if (const auto* const receive = std::get_if<event::Receive>(&event)) {
            const Pattern& pattern = receive->pattern;
            if (receive->cancelled || pattern.source == any_source) {
                return;
            }
            add_to(rank_.channels[grid_.offset(own_, grid_.position_of(pattern.source))].received,
                   pattern.context, pattern.tag);
            if (receive->wildcards.any()) {
                return;
            }
        } else if (const auto* const collective = std::get_if<event::Collective>(&event)) {
            add(*collective);
        } else {
            if (const auto* const made = std::get_if<event::Communicator>(&event)) {
                define(*made);
            }
            return;
        }
        rank_.order_of_calls = scrambled(rank_.order_of_calls + call_kind_of(event));
    }

    void define(const event::Communicator& made) {
        const auto [known, is_new] =
            recording_.subgrids.try_emplace({made.members.begin(), made.members.end()});
        if (is_new) {
            known->second = grid_.subgrid_of(made.members).value_or(grid_.all_axes());
        }
        subgrids_.define(made.context, known->second);
    }

    void add(const event::Collective& collective) {
        const CollectiveCall& call = collective.call;
        if (is_among_neighbours(call.operation)) {
            return;
        }
        const AxisSet subgrid = subgrids_.of(collective.context);
        KindTotals& totals = count({call.operation, subgrid}, {}, size_of(call));
        totals.call = call_name_of(call.operation, collective.blocks);
        if (has_root(call.operation)) {
            totals.roots.insert(call.root);
        }
        if (has_listed_alltoall(call.operation) && !recording_.has_dense_lists) {
            add_list(call.sent, subgrid, &Channel::sent);
            add_list(call.received, subgrid, &Channel::received);
            ++listed_calls_;
        }
    }

    // Two neighbours must agree in which calls they exchange anything.
    void add_list(std::span<const ByteCount> list, AxisSet subgrid, Signature Channel::*end) {
        for (std::uint32_t place = 0; place < list.size(); ++place) {
            if (list[place] > 0) {
                const Position offset = grid_.offset(own_, grid_.member_at(subgrid, own_, place));
                add_to(rank_.channels[offset].*end, world_context, Tag{-2 - listed_calls_});
            }
        }
    }

    KindTotals& count(const TrafficKind& kind, const Position& offset, ByteCount size) {
        KindTotals& totals = recording_.kinds[kind];
        ++totals.sizes[size];
        ++totals.calls;
        totals.callers += counted_.emplace(kind, offset).second ? 1 : 0;
        return totals;
    }

    Recording& recording_;
    const Grid& grid_;
    RecordedRank& rank_;
    Position own_;
    Subgrids subgrids_;
    std::set<std::pair<TrafficKind, Position>> counted_;
    std::int32_t listed_calls_ = 0;
};

} // namespace

AxisSet Subgrids::of(ContextId context) const {
    const auto found = std::ranges::find(made_, context, &std::pair<ContextId, AxisSet>::first);
    return found != made_.end() ? found->second : context == self_context ? AxisSet{} : world_;
}

void Subgrids::define(ContextId context, AxisSet subgrid) {
    std::erase_if(made_, [context](const auto& each) { return each.first == context; });
    made_.emplace_back(context, subgrid);
}

Recording::Recording(std::unique_ptr<Trace> recorded) : trace{std::move(recorded)} {
    refuse_threads(trace->info(), "extrapolate");
    const std::size_t size = trace->info().ranks;
    if (size < 2 || size > most_recorded_ranks) {
        throw InputError{fmt::format("a recording needs 2 to {} ranks, and this has {}",
                                     most_recorded_ranks, size)};
    }
    for (std::size_t rank = 0; rank < size; ++rank) {
        ranks.push_back({make_script(*trace, id_at<Rank>(rank), traffic)});
    }
    if (!traffic.unexplained.empty()) {
        const auto& [cause, part] = *std::ranges::max_element(
            traffic.unexplained, {}, [this](auto& each) { return traffic.share_of(each.second); });
        traffic.refuse(part, cause);
    }
    grid = find_grid(traffic, size);
    has_dense_lists = are_lists_dense(traffic);
    std::vector<const Script*> scripts;
    for (std::size_t rank = 0; rank < size; ++rank) {
        RankTotals{*this, id_at<Rank>(rank)}.read();
        scripts.push_back(&ranks[rank].script);
    }
    gaps = JobGaps{scripts, trace->info().runs.size() > 1};
}

AxisSet Recording::subgrid_of(std::span<const MemberRun> group) const {
    return subgrids.at({group.begin(), group.end()});
}

ByteCount size_of(const CollectiveCall& call) {
    const bool is_by_list = has_listed_alltoall(call.operation) ||
                            call.operation == Operation::allgatherv ||
                            call.operation == Operation::reduce_scatter;
    if (!is_by_list) {
        return call.count * call.element;
    }
    const auto blocks =
        std::ranges::count_if(call.received, [](ByteCount each) { return each > 0; });
    return std::reduce(call.received.begin(), call.received.end()) /
           std::max<ByteCount>(static_cast<ByteCount>(blocks), 1);
}

} // namespace vtime::extrapolating
