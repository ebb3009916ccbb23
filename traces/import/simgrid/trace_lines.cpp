#include "traces/import/simgrid/trace_lines.hpp"

#include "support/input_error.hpp"
#include "support/pool.hpp"
#include "support/spelling.hpp"
#include "traces/import/simgrid/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <optional>

namespace vtime::simgrid {
namespace {

// Goes by the majority, so that a faulty line is refused for what it is.
class DialectVote {
public:
    explicit DialectVote(std::string_view name) {
        for (const Dialect dialect : {Dialect::current, Dialect::of_2016}) {
            given_ = name == dialect_name(dialect) ? dialect : given_;
        }
        if (!name.empty() && !given_) {
            throw InputError{in_quotes(name) + " is not a dialect; use current or 2016"};
        }
    }

    void count(const ActionLine& line, const ActionText& text) {
        if (text.was_spelled_as_in_2016()) {
            --lead_of_current_;
            if (old_spelling_.empty()) {
                old_spelling_ =
                    fmt::format("{}: {} is the 2016 dialect's spelling of {}", text.position(),
                                spec_of(line.action).name_of_2016, spec_of(line.action).name);
            }
            return;
        }
        const Verb verb = spec_of(line.action).verb;
        if (verb == Verb::send || verb == Verb::receive) {
            count_message(line, text);
        } else if (verb == Verb::wait || verb == Verb::test) {
            lead_of_current_ += line.arguments.empty() ? -1 : 1;
        } else if (verb == Verb::send_receive ||
                   (verb == Verb::wait_all && !line.arguments.empty())) {
            ++lead_of_current_;
        }
    }

    [[nodiscard]] Dialect outcome() const {
        if (!given_ && lead_of_current_ == 0 && !ambiguity_.empty()) {
            throw InputError{ambiguity_};
        }
        const Dialect dialect =
            given_.value_or(lead_of_current_ < 0 ? Dialect::of_2016 : Dialect::current);
        if (dialect == Dialect::current && !old_spelling_.empty()) {
            throw InputError{old_spelling_ + ", but the trace is read in the current dialect"};
        }
        return dialect;
    }

private:
    void count_message(const ActionLine& line, const ActionText& text) {
        const auto& arguments = line.arguments;
        if (arguments.size() != 3 || arguments[2] > byte_datatype) {
            lead_of_current_ += arguments.size() < 3 ? -1 : 1;
        } else if (ambiguity_.empty()) {
            ambiguity_ = fmt::format(
                "{0}: \"{1} {2} {3} {4}\" has the tag {3} and {4} elements in the current dialect, "
                "but {3} elements of type {4} in that of 2016, and no other line decides; give "
                "--dialect current or --dialect 2016",
                text.position(), spec_of(line.action).name, arguments[0], arguments[1],
                arguments[2]);
        }
    }

    std::optional<Dialect> given_;
    std::int64_t lead_of_current_ = 0;
    std::string ambiguity_;
    std::string old_spelling_;
};

// SMPI writes an index's entries as seen from the folder that it ran in, and traces get moved. The
// first entry decides for all, so that no stray file stands in for a missing one.
std::vector<std::string> locate(const std::filesystem::path& index,
                                std::vector<std::string> entries) {
    using Path = std::filesystem::path;
    const Path folder = index.parent_path();
    const auto place = [&folder](int way, const Path& entry) {
        switch (way) {
        case 0:
            return folder / entry;
        case 1:
            return folder / entry.parent_path().filename() / entry.filename();
        case 2:
            return entry;
        default:
            return folder / entry.filename();
        }
    };
    constexpr int ways = 4;
    int way = 0;
    for (std::error_code ignored; way < ways && !exists(place(way, entries[0]), ignored);) {
        ++way;
    }
    for (std::string& entry : entries) {
        entry = place(way % ways, entry);
    }
    return entries;
}

class LineLoader {
public:
    explicit LineLoader(std::string_view dialect) : vote_{dialect} {}

    TraceLines load(const std::string& path) && {
        open(path, {});
        if (text_.starts_with_rank()) {
            trace_.files = {path};
            take_lines(0);
        } else {
            follow_index(path);
        }
        const auto gap = std::ranges::find(trace_.ranks, 0U, &TraceLines::RankLines::count);
        if (gap != trace_.ranks.end()) {
            const auto last = id_at<Rank>(trace_.ranks.size() - 1);
            throw InputError{fmt::format(
                "{}: this is rank {}, but rank {} has no lines. If each rank has its own file, "
                "give the index that lists them",
                trace_.position(last, trace_.ranks.back().last), index_of(last),
                gap - trace_.ranks.begin())};
        }
        trace_.dialect = vote_.outcome();
        trace_.is_from_tracer = std::filesystem::path{trace_.files[0]}.filename().string().find(
                                    "_rank-") != std::string::npos;
        return std::move(trace_);
    }

private:
    void open(const std::string& path, std::string_view named_by) {
        text_.open(path, named_by);
        if (!text_.find_line()) {
            throw InputError{fmt::format("{}{} is empty", named_by, path)};
        }
    }

    void follow_index(const std::string& index) {
        std::vector<std::string> entries;
        std::vector<std::uint64_t> lines;
        do {
            if (entries.size() == most_ranks) {
                throw InputError{fmt::format("{}: more than {} files, the limit for an index",
                                             text_.position(), most_ranks)};
            }
            lines.push_back(text_.line_number());
            entries.emplace_back(text_.take_text());
        } while (text_.find_line());
        if (std::ranges::count(entries, entries[0]) == std::ssize(entries)) {
            entries.resize(1); // a shared trace, listed once for each rank
        }
        const std::string first = entries[0];
        trace_.files = locate(index, std::move(entries));
        if (std::error_code ignored; !std::filesystem::exists(trace_.files[0], ignored)) {
            throw InputError{fmt::format("{}: {} is neither RANK ACTION ARGUMENTS... nor a file "
                                         "that exists, beside the index or in the current folder",
                                         position_in(index, lines[0]), in_quotes(first))};
        }
        for (std::uint32_t file = 0; file < trace_.files.size(); ++file) {
            open(trace_.files[file], position_in(index, lines[file]) + ": ");
            take_lines(file);
        }
    }

    void take_lines(std::uint32_t file) {
        std::optional<Rank> owner;
        do {
            const Rank rank = text_.take_action(line_);
            if (trace_.files.size() > 1 && owner != rank) {
                check_owner(rank, owner);
                owner = rank;
            }
            TraceLines::RankLines& lines = grown_to(trace_.ranks, rank);
            lines.file = file;
            ++lines.count;
            ++trace_.lines;
            lines.last = line_.number;
            lines.initializes |= line_.action == Action::init;
            lines.finalizes |= line_.action == Action::finalize;
            lines.has_tests |= line_.action == Action::test || line_.action == Action::testall;
            vote_.count(line_, text_);
            trace_.spool.append(rank, line_);
        } while (text_.find_line());
        trace_.bytes += text_.bytes_read();
        trace_.lacks_last_newline |= text_.lacks_last_newline();
    }

    // The files may be listed in any order, as ls does.
    void check_owner(Rank rank, std::optional<Rank> owner) const {
        const std::size_t index = index_of(rank);
        std::string reason;
        if (owner) {
            reason = fmt::format("this is the file of rank {}", index_of(*owner));
        } else if (index >= trace_.files.size()) {
            reason = fmt::format("the index lists {} files", trace_.files.size());
        } else if (index < trace_.ranks.size() && trace_.ranks[index].count > 0) {
            reason = "its file is " + trace_.files[trace_.ranks[index].file];
        } else {
            return;
        }
        throw InputError{
            fmt::format("{}: the line is of rank {}, but {}", text_.position(), index, reason)};
    }

    TraceLines trace_;
    ActionText text_;
    ActionLine line_;
    DialectVote vote_;
};

} // namespace

std::string TraceLines::position(Rank rank, std::uint64_t line) const {
    return position_in(files[ranks[index_of(rank)].file], line);
}

TraceLines load_trace_lines(const std::string& path, std::string_view dialect) {
    return LineLoader{dialect}.load(path);
}

} // namespace vtime::simgrid
