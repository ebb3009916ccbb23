// Gathers the curves of some files, and notes what it leaves out.
#pragma once

#include "calibration/published/curve.hpp"

#include <set>
#include <span>
#include <vector>

namespace vtime::calibration {

struct Results {
    std::vector<Curve> curves;
    std::set<std::string> notes; // whole sentences
};

// Each of `files` is FILE or FILE@NODESxRANKS. `machine` picks the rows of a CSV file that holds
// several machines. Throws InputError, also if no curve is left.
Results read_results(std::span<const std::string> files, const std::string& machine);

// The rest is for the reader of each format.

class ResultsBuilder {
public:
    // `run` has no values. A figure that is given several times counts with its median. Throws
    // InputError, with no file or line in its text.
    void add(Curve run, ByteCount bytes, double value);
    void note(std::string sentence) { results_.notes.insert(std::move(sentence)); }
    // Notes it if it is unknown.
    const Benchmark* benchmark(std::string_view name);

    [[nodiscard]] Results finish();

private:
    using Key = std::tuple<std::string_view, std::uint32_t, std::uint32_t, std::uint32_t>;
    struct Gathered {
        Curve curve;
        std::map<ByteCount, std::vector<double>> repeats;
    };

    std::map<Key, Gathered> gathered_;
    Results results_;
};

bool has_csv_header(std::string_view text);
// `origin` starts each message.
void read_csv(std::string_view text, const std::string& origin, const std::string& machine,
              ResultsBuilder& builder);

} // namespace vtime::calibration
