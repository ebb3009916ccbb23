#include "calibration/published/benchmark_output.hpp"

#include "support/input_error.hpp"
#include "support/median.hpp"
#include "support/spelling.hpp"
#include "support/text_file.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <fmt/ranges.h>

#include <algorithm>

namespace vtime::calibration {
namespace {

constexpr std::string_view decimal_digits = "0123456789";
constexpr std::size_t most_broken_rows_noted = 3;
// Repeats on the same nodes agree far better. Ranks on one node and on two differ by more.
constexpr double greatest_ratio_of_repeats = 2;

void skip_digits(std::string_view& text) {
    text.remove_prefix(std::min(text.find_first_not_of(decimal_digits), text.size()));
}

// Any number matches a number in `label`, as labels hold times and line numbers.
std::string_view without_label(std::string_view line, std::string_view label) {
    std::string_view rest = line;
    while (!label.empty() && !rest.empty()) {
        if (label.find_first_of(decimal_digits) == 0 && rest.find_first_of(decimal_digits) == 0) {
            skip_digits(label);
            skip_digits(rest);
        } else if (label.front() == rest.front()) {
            label.remove_prefix(1);
            rest.remove_prefix(1);
        } else {
            break;
        }
    }
    return label.empty() ? trimmed(rest) : line;
}

// Both suites print results with a fraction, so a number without one has been cut short. A comma
// before three digits could also set off thousands.
std::optional<double> result_in(std::string_view word) {
    const std::size_t mark = word.find_first_of(".,");
    if (mark == std::string_view::npos || (word[mark] == ',' && word.size() - mark == 4)) {
        return std::nullopt;
    }
    std::string number{word};
    number[mark] = '.';
    return number_in<double>(number);
}

// A word that is not shows another process's text within the row, or a failed validation.
bool is_cell(std::string_view word) {
    return word == "Pass" || word.find_first_not_of("0123456789.,e+-") == std::string_view::npos;
}

// At least 1. It is 1 if they have no size in common.
double typical_ratio(const std::map<ByteCount, double>& earlier, std::span<const Point> points) {
    std::vector<double> ratios;
    for (const Point& point : points) {
        const auto other = earlier.find(point.bytes);
        if (other != earlier.end() && other->second > 0 && point.value > 0) {
            ratios.push_back(point.value / other->second);
        }
    }
    const double ratio = ratios.empty() ? 1 : median_of(ratios);
    return std::max(ratio, 1 / ratio);
}

} // namespace

std::optional<std::uint32_t> OutputLine::number_after(std::string_view words) const {
    if (!has(words)) {
        return std::nullopt;
    }
    const auto rest = trimmed(std::string_view{text}.substr(text.find(words) + words.size()));
    return plain_number(rest.substr(0, rest.find_first_not_of(decimal_digits)));
}

bool is_imb_banner(const OutputLine& line) {
    return line.text.starts_with('#') && line.has(" MPI Benchmark") && line.has(" part");
}

std::vector<Section> sections_of(std::string_view text) {
    std::vector<Section> sections;
    std::string label;
    for (const Line& line : every_line_of(text)) {
        const std::string spaced = boost::replace_all_copy(std::string{line.text}, "\u00a0", " ");
        const std::string words = fmt::to_string(fmt::join(pieces_of(spaced, " \t"), " "));
        const std::size_t mark = std::min(words.rfind('#'), words.size());
        OutputLine title{line.number, words.substr(mark)};
        if ((title.text.starts_with(osu_title) && title.has(" Test")) ||
            title.text.starts_with(imb_title) || is_imb_banner(title)) {
            label = trimmed(std::string_view{words}.substr(0, mark));
            // Version 7.1 of osu_mbw_mr prints its title twice.
            if (sections.empty() || sections.back().back().text != title.text) {
                sections.push_back({std::move(title)});
            }
        } else if (!sections.empty()) {
            sections.back().push_back({line.number, std::string{without_label(words, label)}});
        }
    }
    return sections;
}

JobShape OutputFile::job() const {
    if (!job_) {
        throw InputError{fmt::format("{0} does not say where its ranks ran. Give it as "
                                     "FILE@NODESxRANKS: {0}@2x1 is two nodes with one rank each",
                                     path_)};
    }
    return *job_;
}

std::optional<Point> OutputFile::point_in(const OutputLine& line, const Columns& columns) {
    const std::vector<std::string_view> words = pieces_of(line.text, " ");
    if (words.empty() || !(number_in<ByteCount>(words[0]) || result_in(words[0]))) {
        return std::nullopt;
    }
    if ((columns.count == 0 ? words.size() > columns.result : words.size() == columns.count) &&
        std::ranges::all_of(words, is_cell)) {
        const auto bytes = number_in<ByteCount>(columns.has_size ? words[0] : "0");
        if (const auto value = result_in(words[columns.result]); bytes && value) {
            return Point{*bytes, *value};
        }
    }
    if (++broken_rows_ <= most_broken_rows_noted) {
        leave_out(fmt::format("line {}", line.number),
                  in_quotes(line.text.substr(0, 60)) + " is not a whole row of results");
    } else {
        note("further lines that are not whole rows are left out");
    }
    return std::nullopt;
}

void OutputFile::add(const OutputLine& title, const Curve& run, std::span<const Point> points) {
    if (points.empty()) {
        leave_out(run.name(), fmt::format("line {} has no results under it", title.number));
        return;
    }
    const auto [first_run, is_first] =
        first_runs_.try_emplace(fmt::format("{} {}", run.name(), run.window));
    if (!is_first) {
        const double ratio = typical_ratio(first_run->second, points);
        if (ratio > greatest_ratio_of_repeats) {
            fail(title, fmt::format("this run of {} differs from the first by a factor of {:.1f}. "
                                    "Were they on the same nodes? Put each in a file of its own",
                                    run.benchmark->name, ratio));
        }
        note(fmt::format("all runs of {} count as repeats on the same nodes", run.name()));
    }
    for (const Point& point : points) {
        first_run->second.emplace(point.bytes, point.value);
        try {
            builder_.add(run, point.bytes,
                         point.value * (run.benchmark->gives_rate() ? 1e6 : 1e-6));
        } catch (const InputError& error) {
            fail(title, error.what());
        }
    }
}

void OutputFile::note(std::string_view sentence) const {
    builder_.note(fmt::format("In {}, {}.", path_, sentence));
}

void OutputFile::leave_out(std::string_view what, std::string_view reason) const {
    note(fmt::format("{} is left out: {}", what, reason));
}

void OutputFile::fail(const OutputLine& line, std::string_view message) const {
    throw InputError{fmt::format("{}:{}: {}", path_, line.number, message)};
}

} // namespace vtime::calibration
