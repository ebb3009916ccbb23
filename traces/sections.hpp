// A trace whose parts can be replayed without the rest.
#pragma once

#include "support/identifiers.hpp"

#include <memory>
#include <span>
#include <vector>

namespace vtime {

class Trace;

// A stretch of the run, on all ranks, that no message and no request reaches into or out of.
struct Section {
    double messages = 0;           // an estimate, since a replay chooses collectives' algorithms
    double compute = 0;            // the median rank's seconds, as recorded
    std::uint64_t calls = 0;       // a hash of who sends to whom
    std::uint64_t collectives = 0; // a bit for each kind, which goes by operation, group and size
    std::uint64_t accounts = 0;    // a hash of the ranks' categories and MPI_Pcontrol at its end
    bool synchronises = false;     // no rank ends it before all have begun it
    bool is_needed = false;        // later sections depend on it, or it is the last
};

// Some sections in a row.
struct Step {
    std::size_t first = 0;
    std::size_t end = 0;
};

// The traces that it makes must not outlive it. Their readers tell where each step begins.
class Sections {
public:
    virtual ~Sections() = default;

    [[nodiscard]] virtual std::vector<Section> list() const = 0;

    // Only those steps, which are in order.
    [[nodiscard]] virtual std::unique_ptr<Trace> part(std::vector<Step> steps) const = 0;
    // The same for a few ranks, of which all others are copies.
    [[nodiscard]] virtual std::unique_ptr<Trace> pilot(std::vector<Step> steps) const = 0;

    // From a rank of the whole job to one of the pilot, and back.
    [[nodiscard]] virtual Rank original_of(Rank rank) const = 0;
    [[nodiscard]] virtual Rank first_copy_of(Rank original) const = 0;
};

} // namespace vtime
