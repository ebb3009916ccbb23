#include "analysis/profile/profile.hpp"

#include "analysis/profile/blame.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace vtime {
namespace {

class Profiler {
public:
    Profiler(std::span<const RankLog> ranks, Grouping grouping)
        : ranks_{ranks}, grouping_{grouping} {}

    std::vector<ProfileRow> rows() {
        for (const RankLog& log : ranks_) {
            add(log);
        }
        walk_critical_path(ranks_,
                           [this](const LoggedCall& call, Duration in_call, Duration before) {
                               if (in_call + before > Duration{}) {
                                   ProfileRow& row = group_of(call).row;
                                   row.path_mpi += to_seconds(in_call);
                                   row.path_compute += to_seconds(before);
                               }
                           });
        std::vector<ProfileRow> rows;
        rows.reserve(groups_.size());
        for (auto& [name, group] : groups_) {
            group.row.cause = cause_of(group);
            rows.push_back(std::move(group.row));
        }
        std::ranges::stable_sort(rows, std::greater{}, &ProfileRow::mpi);
        return rows;
    }

private:
    struct Group {
        ProfileRow row;
        std::map<const Site*, std::map<Rank, double>> causes{};
    };

    [[nodiscard]] double mean_of(Duration time) const {
        return to_seconds(time) / static_cast<double>(ranks_.size());
    }

    void add(const RankLog& log) {
        for (const LoggedCall& call : log.calls) {
            if (call.end == call.start && call.compute == Duration{} &&
                (call.site->call == "MPI_Pcontrol" || call.site->call == "MPI_Init")) {
                continue;
            }
            ProfileRow& row = group_of(call).row;
            ++row.calls;
            row.bytes += call.bytes;
            row.mpi += mean_of(call.mpi);
            row.waiting += mean_of(call.waiting);
            row.compute += mean_of(call.compute);
        }
        for (const LateWait& wait : log.waits) {
            if (const std::optional<Culprit> culprit = culprit_of(ranks_, wait)) {
                group_of(log.calls[wait.call]).causes[culprit->call->site][culprit->rank] +=
                    mean_of(wait.length);
            }
        }
    }

    [[nodiscard]] ProfileRow row_for(const LoggedCall& call) const {
        switch (grouping_) {
        case Grouping::site:
            return {call.site->label(), call.site->call,
                    call.site->frames.empty() ? "" : call.site->frames[0].function};
        case Grouping::call:
            return {call.site->call};
        case Grouping::size:
            return {call.size == 0 ? "no data"
                                   : fmt::format("{} to {} B", std::bit_floor(call.size),
                                                 2 * std::bit_floor(call.size) - 1)};
        default:
            return {call.category != nullptr ? *call.category : "(none)"};
        }
    }

    // Sites that a compiler has made of one line share a group.
    Group& group_of(const LoggedCall& call) {
        Group*& known = known_[{call.site, call.category, std::bit_floor(call.size)}];
        if (known == nullptr) {
            const ProfileRow row = row_for(call);
            known = &groups_.try_emplace({row.name, row.call}, Group{row}).first->second;
        }
        return *known;
    }

    static std::optional<ProfileRow::Cause> cause_of(const Group& group) {
        std::map<std::pair<std::string, std::string>, std::map<Rank, double>> by_line;
        for (const auto& [site, ranks] : group.causes) {
            std::map<Rank, double>& times = by_line[{site->call, site->label()}];
            for (const auto& [rank, time] : ranks) {
                times[rank] += time;
            }
        }
        std::optional<ProfileRow::Cause> cause;
        for (const auto& [line, ranks] : by_line) {
            double share = 0;
            for (const auto& [rank, time] : ranks) {
                share += time / group.row.waiting;
            }
            if (!cause || share > cause->share) {
                const auto worst = std::ranges::max_element(
                    ranks, {}, [](const auto& entry) { return entry.second; });
                cause = {line.first, line.second, worst->first, share};
            }
        }
        return cause;
    }

    std::span<const RankLog> ranks_;
    Grouping grouping_;
    std::map<std::pair<std::string, std::string>, Group> groups_;
    std::map<std::tuple<const Site*, const std::string*, ByteCount>, Group*> known_;
};

} // namespace

Profile profile_of(const CallLog& log, const Summary& summary, Grouping grouping) {
    return {grouping, to_seconds(summary.predicted()), Profiler{log.ranks(), grouping}.rows()};
}

} // namespace vtime
