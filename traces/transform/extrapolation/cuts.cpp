// A rank is quiet after a call that leaves it no request. Each section takes every rank to its next
// such point, and then further for as long as another rank has sent or received more than it has.
#include "traces/transform/extrapolation/cuts.hpp"

#include "support/median.hpp"
#include "support/seeded.hpp"

#include <tsl/robin_map.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <deque>
#include <set>
#include <utility>

namespace vtime::extrapolating {
namespace {

// Sizes below this cost about the same.
constexpr ByteCount small_collective = 256;

bool waits_for_all_members(Operation operation) {
    using enum Operation;
    return operation == allreduce || operation == barrier || operation == allgather ||
           operation == alltoall || operation == reduce_scatter_block;
}

double messages_of_member(Operation operation, double members) {
    using enum Operation;
    if (operation == alltoall || has_listed_alltoall(operation)) {
        return members - 1;
    }
    return has_root(operation) ? 1 : std::log2(members);
}

// What one rank has sent to another, less what that has received. A collective counts as a message
// from each member to the next.
class Balances {
public:
    void add(Rank from, Rank to, std::uint64_t envelope, int sign) {
        const std::uint64_t pair = index_of(from) << 32U | index_of(to);
        Balance& balance = balances_[pair];
        balance.count += sign;
        balance.envelopes += scrambled(envelope) * static_cast<std::uint64_t>(sign);
        changed_.push_back(pair);
    }

    // Nothing once all are even.
    std::optional<Rank> rank_behind() {
        for (; !changed_.empty(); changed_.pop_back()) {
            const std::uint64_t pair = changed_.back();
            if (const Balance balance = balances_[pair];
                balance.count != 0 || balance.envelopes != 0) {
                return Rank{static_cast<std::uint32_t>(balance.count < 0 ? pair >> 32U : pair)};
            }
        }
        return {};
    }

private:
    struct Balance {
        std::int64_t count = 0;
        std::uint64_t envelopes = 0;
    };

    tsl::robin_map<std::uint64_t, Balance, IdHash> balances_;
    std::vector<std::uint64_t> changed_;
};

class RankWalk {
public:
    RankWalk(const Recording& recording, Rank rank, Balances& balances)
        : recording_{recording}, rank_{rank}, script_{recording.ranks[index_of(rank)].script},
          balances_{balances}, reader_{script_}, subgrids_{recording.grid} {}

    // Returns false if it has come to the script's end.
    bool go_to_quiet(Cuts::Contents& contents) {
        contents_ = &contents;
        while (const Event* const event = reader_.next()) {
            ++cut_.events;
            cut_.gaps += ends_gap(*event) ? 1 : 0;
            std::visit([this](const auto& each) { take(each); }, *event);
            if (is_one_of<event::Send, event::Receive, event::Wait, event::EndCollective>(*event) &&
                depth_ == 0 && requests_ == 0 && background_ops_.empty()) {
                return true;
            }
        }
        return false;
    }

    // The seconds since it was last asked.
    double take_compute() { return std::exchange(compute_, 0); }
    [[nodiscard]] Cut cut() const {
        return {script_.events.view().size() - reader_.bytes_left(), cut_.events, cut_.gaps};
    }
    [[nodiscard]] std::uint64_t accounts() const {
        return scrambled(category_ + 2 * index_of(rank_) + (is_accounting_ ? 1 : 0));
    }

private:
    static std::uint64_t envelope_of(Tag tag) { return static_cast<std::uint32_t>(tag); }

    void take(const event::Send& send) {
        requests_ += send.style == event::Style::nonblocking ? 1 : 0;
        balances_.add(rank_, send.peer, envelope_of(send.tag), 1);
        ++contents_->section.messages;
        contents_->section.calls += scrambled(index_of(rank_) << 32U | index_of(send.peer));
    }

    void take(const event::Burst& burst) { compute_ += to_seconds(burst.cpu + burst.added); }

    void take(const event::Receive& receive) {
        requests_ +=
            (receive.style == event::Style::nonblocking ? 1 : 0) - (receive.claimed ? 1 : 0);
        if (receive.cancelled) {
            return;
        }
        if (receive.pattern.source == any_source) {
            ++requests_; // its sender is unknown, so no later point is known to be quiet
        } else {
            balances_.add(receive.pattern.source, rank_, envelope_of(receive.pattern.tag), -1);
        }
    }

    void take(const event::Probe& probe) { requests_ += probe.claims ? 1 : 0; }
    void take(const event::Free& /*free*/) { --requests_; }

    void take(const event::Wait& wait) {
        if (!wait.keeps_slots()) {
            requests_ -= std::ssize(wait.slots);
            for (const BackgroundId id : wait.background_ops) {
                background_ops_.erase(id); // it may also be one that another has started
            }
        }
    }

    void take(const event::Spawn& spawn) {
        background_ops_.insert(spawn.background_op);
        contents_->section.is_needed |= depth_ == 0; // it makes a communicator
        const auto background = script_.background_ops.find(spawn.background_op);
        if (background != script_.background_ops.end()) {
            contents_->section.messages += static_cast<double>(
                std::ranges::count_if(background->second.steps, [](const BackgroundStep& step) {
                    return std::holds_alternative<event::Send>(step.event);
                }));
        }
    }

    void take(const event::Collective& collective) {
        const Grid& grid = recording_.grid;
        const AxisSet subgrid = subgrids_.of(collective.context);
        const std::uint32_t members = grid.members(subgrid);
        if (depth_++ > 0 || members < 2) {
            return;
        }
        const Position own = grid.position_of(rank_);
        const std::uint32_t place = grid.place_in(subgrid, own);
        const auto member = [&](std::uint32_t distance) {
            return grid.rank_at(grid.member_at(subgrid, own, (place + distance) % members));
        };
        const Operation operation = collective.call.operation;
        const std::uint64_t kind = (index_of(subgrid) << 8U | index_of(operation)) << 32U;
        balances_.add(rank_, member(1), kind, 1);
        balances_.add(member(members - 1), rank_, kind, -1);

        const ByteCount size = size_of(collective.call);
        Section& section = contents_->section;
        section.collectives |= std::uint64_t{1}
                               << scrambled(kind + std::bit_width(size / small_collective)) % 64;
        section.synchronises |= subgrid == grid.all_axes() && waits_for_all_members(operation) &&
                                collective.blocks && (size > 0 || operation == Operation::barrier);
        if (!is_among_neighbours(operation)) {
            ++contents_->members[{operation, subgrid}];
        }
    }

    void take(const event::EndCollective& /*end*/) { --depth_; }

    void take(const event::Communicator& made) {
        subgrids_.define(made.context, recording_.subgrid_of(made.members));
        contents_->section.is_needed = true;
    }

    void take(const event::Category& category) {
        category_ = std::hash<std::string_view>{}(category.name);
    }
    void take(const event::Accounting& accounting) { is_accounting_ = accounting.on; }
    static void take(const auto& /*other*/) {}

    const Recording& recording_;
    Rank rank_;
    const Script& script_;
    Balances& balances_;
    ScriptReader reader_;
    Subgrids subgrids_;
    Cuts::Contents* contents_ = nullptr;
    Cut cut_;
    double compute_ = 0;
    std::int64_t requests_ = 0;
    std::set<BackgroundId> background_ops_;
    std::size_t depth_ = 0; // of collectives
    std::uint64_t category_ = std::hash<std::string_view>{}({});
    bool is_accounting_ = true;
};

// Returns false if some rank has come to its end.
bool walk_section(std::deque<RankWalk>& walks, Balances& balances, Cuts::Contents& contents) {
    if (!std::ranges::all_of(walks, [&](RankWalk& walk) { return walk.go_to_quiet(contents); })) {
        return false;
    }
    while (const std::optional<Rank> behind = balances.rank_behind()) {
        if (!walks[index_of(*behind)].go_to_quiet(contents)) {
            return false;
        }
    }
    return true;
}

} // namespace

Cuts::Cuts(const Recording& recording) : ranks_{recording.ranks.size()}, cuts_(ranks_) {
    Balances balances;
    std::deque<RankWalk> walks;
    for (std::size_t rank = 0; rank < ranks_; ++rank) {
        walks.emplace_back(recording, id_at<Rank>(rank), balances);
    }
    for (bool is_last = false; !is_last;) {
        Contents& contents = contents_.emplace_back();
        is_last = !walk_section(walks, balances, contents);
        contents.section.is_needed |= is_last;
        std::vector<double> compute;
        for (RankWalk& walk : walks) {
            while (is_last && walk.go_to_quiet(contents)) {
            }
            cuts_.push_back(walk.cut());
            contents.section.accounts += walk.accounts();
            compute.push_back(walk.take_compute());
        }
        contents.section.compute = median_of(std::move(compute));
    }
}

std::vector<Section> Cuts::sections_on(const Grid& grid) const {
    const double copies = static_cast<double>(grid.ranks()) / static_cast<double>(ranks_);
    std::vector<Section> sections;
    for (const Contents& contents : contents_) {
        Section& section = sections.emplace_back(contents.section);
        for (const auto& [kind, members] : contents.members) {
            section.messages += static_cast<double>(members) *
                                messages_of_member(*kind.operation, grid.members(kind.axes));
        }
        section.messages *= copies;
    }
    return sections;
}

} // namespace vtime::extrapolating
