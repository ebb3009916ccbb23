// Where in the program its MPI calls are made.
#pragma once

#include "traces/event.hpp"

#include <map>
#include <string>

namespace vtime {

// A place in the code. The names are empty where they are not known.
struct Frame {
    std::string object{}; // the executable or library
    std::uint64_t offset = 0;
    std::string function{};
    std::string file{};
    int line = 0;

    // "heat.c:42", "solve+0x1a2b" or "app+0x1a2b": the best that is known.
    [[nodiscard]] std::string label() const;
};

struct Site {
    std::string call;            // "MPI_Send"
    std::vector<Frame> frames{}; // from the caller outwards

    // The same in every rank and every run.
    [[nodiscard]] SiteId id() const;
    // That of each frame, joined by " < ".
    [[nodiscard]] std::string label() const;
    // `name` is what a user types: the call, a frame's label or function, or the whole label.
    [[nodiscard]] bool is_named(std::string_view name) const;
};

// "MPI_Win_fence" for "win_fence".
std::string mpi_name_of(std::string_view stem);

using Sites = std::map<SiteId, Site>;

std::string sites_json(const Sites& sites);
// Throws std::exception.
Sites sites_from_json(std::string_view text);

} // namespace vtime
