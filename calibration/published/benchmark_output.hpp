// What the readers of OSU's and IMB's output share.
#pragma once

#include "calibration/published/results.hpp"

#include <optional>

namespace vtime::calibration {

// Where the ranks of a job ran. They fill one node after another.
struct JobShape {
    std::uint32_t nodes = 1;
    std::uint32_t ranks_per_node = 1;

    [[nodiscard]] std::uint64_t ranks() const { return std::uint64_t{nodes} * ranks_per_node; }
};

struct OutputLine {
    std::size_t number = 0;
    std::string text; // its words, with one space between them

    [[nodiscard]] bool has(std::string_view words) const {
        return text.find(words) != std::string::npos;
    }
    // The whole number that comes right after `words`.
    [[nodiscard]] std::optional<std::uint32_t> number_after(std::string_view words) const;
};

// A title, and the lines up to the next one.
using Section = std::vector<OutputLine>;

// Without the label that a launcher or a log puts before each line.
std::vector<Section> sections_of(std::string_view text);

struct Columns {
    bool has_size = true;   // as the first
    std::size_t result = 1; // from 0
    std::size_t count = 0;  // 0 if the heading does not tell
};

struct Point {
    ByteCount bytes = 0;
    double value = 0; // microseconds or MB/s
};

class OutputFile {
public:
    OutputFile(std::string path, std::optional<JobShape> job, ResultsBuilder& builder)
        : path_{std::move(path)}, job_{job}, builder_{builder} {}

    [[nodiscard]] ResultsBuilder& builder() const { return builder_; }
    // Throws InputError if the user has not said.
    [[nodiscard]] JobShape job() const;

    // Empty for any line but a whole row of results. Notes a line that only starts like one.
    std::optional<Point> point_in(const OutputLine& line, const Columns& columns);
    // One table's results. Nothing in a file shows whether two runs had the same nodes, so this
    // refuses a run that is very unlike an earlier one.
    void add(const OutputLine& title, const Curve& run, std::span<const Point> points);

    void note(std::string_view sentence) const;
    void leave_out(std::string_view what, std::string_view reason) const;
    [[noreturn]] void fail(const OutputLine& line, std::string_view message) const;

private:
    std::string path_;
    std::optional<JobShape> job_;
    ResultsBuilder& builder_;
    std::map<std::string, std::map<ByteCount, double>> first_runs_;
    std::size_t broken_rows_ = 0;
};

// Each takes the sections that are its own.
void read_osu(std::span<const Section> sections, OutputFile& file);
void read_imb(std::span<const Section> sections, OutputFile& file);

constexpr std::string_view osu_title = "# OSU ";
constexpr std::string_view imb_title = "# Benchmarking ";
// Whether it opens the output of one of IMB's programs.
bool is_imb_banner(const OutputLine& line);

} // namespace vtime::calibration
