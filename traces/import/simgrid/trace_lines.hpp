// All the lines of a trace, by rank, whichever files they came from.
#pragma once

#include "traces/import/simgrid/spool.hpp"

#include <string>

namespace vtime::simgrid {

struct TraceLines {
    struct RankLines {
        std::uint32_t file = 0;
        std::uint64_t count = 0;
        std::uint64_t last = 0; // its number in the file
        bool initializes = false;
        bool finalizes = false;
        bool has_tests = false;
    };

    std::vector<std::string> files;
    std::vector<RankLines> ranks; // none without lines
    Spool spool;
    std::uint64_t lines = 0;
    std::uint64_t bytes = 0; // of text
    Dialect dialect{};
    bool is_from_tracer = false; // its files are named as SMPI's tracer names them
    bool lacks_last_newline = false;

    [[nodiscard]] std::string position(Rank rank, std::uint64_t line) const;
};

// `path` is an index or a shared trace. `dialect` is empty to find out. Throws InputError.
TraceLines load_trace_lines(const std::string& path, std::string_view dialect);

} // namespace vtime::simgrid
