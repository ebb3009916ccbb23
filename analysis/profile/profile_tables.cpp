#include "analysis/profile/profile_tables.hpp"

#include "analysis/diagnosis/wording.hpp"
#include "analysis/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace vtime {
namespace {

// The cells that say which row it is, and then `figures`.
Cells profile_cells(Grouping grouping, const ProfileRow& row, const Cells& figures) {
    Cells cells{row.name.empty() ? "(unknown)" : row.name};
    if (grouping == Grouping::site) {
        cells.push_back(row.call);
    }
    cells.insert(cells.end(), figures.begin(), figures.end());
    return cells;
}

Cells profile_heading(Grouping grouping, const Cells& figures) {
    return profile_cells(grouping, {std::string{grouping_names.at(index_of(grouping))}, "call"},
                         figures);
}

std::string first_rows(std::vector<Cells> rows, std::size_t most) {
    const std::size_t left_out = rows.size() - 1 - std::min(rows.size() - 1, most);
    rows.resize(rows.size() - left_out);
    return aligned(rows) +
           (left_out > 0 ? fmt::format("and {} more, which --rows shows\n", left_out) : "");
}

std::string exactly(auto number) {
    return fmt::format("{}", number);
}

std::string cause_text(const ProfileRow& row) {
    if (!row.cause) {
        return "-";
    }
    const auto& [call, site, rank, share] = *row.cause;
    return fmt::format("{}{}{} ({}), most for rank {}", call, site.empty() ? "" : " at ", site,
                       rounded_percent(share), index_of(rank));
}

std::string signed_seconds(double seconds) {
    return (seconds < 0 ? "-" : "+") + rounded_seconds(std::abs(seconds));
}

struct RowPair {
    ProfileRow first;
    ProfileRow second;

    [[nodiscard]] double change() const {
        return second.mpi + second.compute - first.mpi - first.compute;
    }
};

std::vector<RowPair> paired_rows(const Profile& first, const Profile& second) {
    std::map<std::pair<std::string, std::string>, RowPair> by_name;
    for (const ProfileRow& row : second.rows) {
        by_name[{row.name, row.call}] = {{row.name, row.call}, row};
    }
    for (const ProfileRow& row : first.rows) {
        by_name[{row.name, row.call}].first = row;
    }
    std::vector<RowPair> pairs;
    pairs.reserve(by_name.size());
    for (auto& [name, pair] : by_name) {
        pairs.push_back(std::move(pair));
    }
    std::ranges::stable_sort(pairs, std::greater{},
                             [](const RowPair& pair) { return std::abs(pair.change()); });
    return pairs;
}

} // namespace

std::string profile_text(const Profile& profile, std::size_t most_rows) {
    std::vector<Cells> rows{
        profile_heading(profile.grouping, {"calls", "in MPI", "waiting", "bytes", "path", "compute",
                                           "path", "waited for"})};
    const auto on_path = [&profile](double time) {
        return rounded_percent(profile.predicted > 0 ? time / profile.predicted : 0);
    };
    for (const ProfileRow& row : profile.rows) {
        rows.push_back(profile_cells(profile.grouping, row,
                                     {exactly(row.calls), rounded_seconds(row.mpi),
                                      rounded_seconds(row.waiting), exactly(row.bytes),
                                      on_path(row.path_mpi), rounded_seconds(row.compute),
                                      on_path(row.path_compute), cause_text(row)}));
    }
    return first_rows(std::move(rows), most_rows) +
           "\nTimes are means over the ranks. \"compute\" is what comes before a call. Each "
           "\"path\" is the\n"
           "share of the critical path: first in the call, then in that computing.\n";
}

std::string profile_csv(const Profile& profile) {
    std::string text = csv_line(profile_heading(
        profile.grouping,
        {"function", "calls", "bytes", "mpi_seconds", "waiting_seconds", "compute_seconds",
         "path_mpi_seconds", "path_compute_seconds", "waited_for_call", "waited_for_site",
         "waited_for_rank", "waited_for_share"}));
    for (const ProfileRow& row : profile.rows) {
        const ProfileRow::Cause cause = row.cause.value_or(ProfileRow::Cause{});
        text +=
            csv_line(profile_cells(profile.grouping, row,
                                   {row.function, exactly(row.calls), exactly(row.bytes),
                                    exactly(row.mpi), exactly(row.waiting), exactly(row.compute),
                                    exactly(row.path_mpi), exactly(row.path_compute), cause.call,
                                    cause.site, row.cause ? exactly(index_of(cause.rank)) : "",
                                    row.cause ? exactly(cause.share) : ""}));
    }
    return text;
}

std::string difference_text(const Profile& first, const Profile& second, std::size_t most_rows) {
    std::vector<Cells> rows{profile_heading(
        first.grouping, {"change", "in MPI", "waiting", "compute", "calls", "bytes"})};
    for (const RowPair& pair : paired_rows(first, second)) {
        const auto times = [&pair](double ProfileRow::*time) {
            return fmt::format("{} > {}", rounded_seconds(pair.first.*time),
                               rounded_seconds(pair.second.*time));
        };
        const auto counts = [&pair](std::uint64_t ProfileRow::*count) {
            return pair.first.*count == pair.second.*count
                       ? exactly(pair.first.*count)
                       : fmt::format("{} > {}", pair.first.*count, pair.second.*count);
        };
        rows.push_back(profile_cells(first.grouping, pair.first,
                                     {signed_seconds(pair.change()), times(&ProfileRow::mpi),
                                      times(&ProfileRow::waiting), times(&ProfileRow::compute),
                                      counts(&ProfileRow::calls), counts(&ProfileRow::bytes)}));
    }
    return first_rows(std::move(rows), most_rows) +
           "\nTimes are means over the ranks, as first > second. \"change\" is that of the time in "
           "MPI and of\nthe computing before the call.\n";
}

std::string difference_csv(const Profile& first, const Profile& second) {
    Cells heading;
    for (const std::string_view side : {"first", "second"}) {
        for (const std::string_view figure :
             {"calls", "bytes", "mpi_seconds", "waiting_seconds", "compute_seconds"}) {
            heading.push_back(fmt::format("{}_{}", side, figure));
        }
    }
    std::string text = csv_line(profile_heading(first.grouping, heading));
    for (const RowPair& pair : paired_rows(first, second)) {
        Cells figures;
        for (const ProfileRow* const row : {&pair.first, &pair.second}) {
            figures.insert(figures.end(),
                           {exactly(row->calls), exactly(row->bytes), exactly(row->mpi),
                            exactly(row->waiting), exactly(row->compute)});
        }
        text += csv_line(profile_cells(first.grouping, pair.first, figures));
    }
    return text;
}

} // namespace vtime
