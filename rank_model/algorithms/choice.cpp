// The user's choice of algorithms, and the way from a call to its algorithm.
#include "rank_model/algorithms/catalogue.hpp"
#include "support/input_error.hpp"
#include "support/spelling.hpp"
#include "support/text_file.hpp"

#include <algorithm>

namespace vtime {
namespace algorithms {
namespace {

// In the order of Operation.
constexpr std::array all_repertoires{&allgather_repertoire,      &allgatherv_repertoire,
                                     &allreduce_repertoire,      &alltoall_repertoire,
                                     &alltoallv_repertoire,      &alltoallw_repertoire,
                                     &barrier_repertoire,        &bcast_repertoire,
                                     &exscan_repertoire,         &gather_repertoire,
                                     &gatherv_repertoire,        &reduce_repertoire,
                                     &reduce_scatter_repertoire, &reduce_scatter_block_repertoire,
                                     &scan_repertoire,           &scatter_repertoire,
                                     &scatterv_repertoire};
static_assert(all_repertoires.size() == static_cast<std::size_t>(Operation::neighbor_allgather));

constexpr Named open_mpis_pick{"auto"};

// Beyond any memory, and so far from the limit of a ByteCount that no algorithm's sums reach it.
constexpr ByteCount most_bytes = ByteCount{1} << 60;

[[noreturn]] void refuse(const CollectiveCall& call, const std::string& fault) {
    throw InputError{std::string{name_of(call.operation)} + " " + fault};
}

std::size_t index_of_collective(std::string_view key) {
    std::string valid = "all";
    for (std::size_t index = 0; index < all_repertoires.size(); ++index) {
        if (operation_names.at(index) == key) {
            return index;
        }
        valid.append(", ").append(operation_names.at(index));
    }
    throw InputError{"no algorithm can be chosen for " + in_quotes(key) + "; the collectives are " +
                     valid};
}

const Named& find_algorithm(std::string_view key, std::span<const Named> named,
                            std::string_view name) {
    if (name == open_mpis_pick.name) {
        return open_mpis_pick;
    }
    std::string valid{open_mpis_pick.name};
    for (const Named& each : named) {
        if (each.name == name) {
            return each;
        }
        valid.append(", ").append(each.name);
    }
    throw InputError{"unknown algorithm " + in_quotes(name) + " for " + std::string{key} +
                     "; it can be " + valid};
}

void check_sizes(const CollectiveCall& call, std::span<const ByteCount> sizes, Place members) {
    if (sizes.size() != members) {
        refuse(call, "has " + std::to_string(sizes.size()) + " sizes for " +
                         std::to_string(members) + " members");
    }
    if (std::ranges::max(sizes) > most_bytes / members) {
        refuse(call, "is too large");
    }
}

// Algorithms rely on this, and traces come from outside.
void check_call(const CollectiveCall& call, Place place, Place members) {
    using enum Operation;
    const Operation operation = call.operation;
    if (static_cast<std::size_t>(operation) >= all_repertoires.size()) {
        refuse(call, "has no algorithm: its messages must be in the trace");
    }
    if (std::max(place, call.root) >= members) {
        refuse(call, "names member " + std::to_string(std::max(place, call.root)) +
                         " of a communicator of " + std::to_string(members));
    }
    if (call.element > 0 && call.count > most_bytes / members / call.element) {
        refuse(call, "is too large");
    }
    const bool is_root = place == call.root;
    const bool each_to_each = operation == alltoallv || operation == alltoallw;
    if ((each_to_each && !call.in_place) || (operation == scatterv && is_root)) {
        check_sizes(call, call.sent, members);
    }
    if (each_to_each || operation == allgatherv || operation == reduce_scatter ||
        (operation == gatherv && is_root)) {
        check_sizes(call, call.received, members);
    }
}

// The MPI layer returns from these before it looks for an algorithm.
bool is_empty(const CollectiveCall& call) {
    const auto is_zero = [](ByteCount bytes) { return bytes == 0; };
    switch (call.operation) {
    case Operation::alltoallv:
    case Operation::alltoallw:
    case Operation::barrier:
    case Operation::gatherv:
    case Operation::scatterv:
        return false;
    case Operation::allgatherv:
        return std::ranges::all_of(call.received, is_zero);
    case Operation::reduce_scatter:
        return call.element == 0 || std::ranges::all_of(call.received, is_zero);
    default:
        return bytes_of(call) == 0;
    }
}

} // namespace

// NOLINTNEXTLINE(misc-no-recursion): the parts of a hierarchical collective are flat
void Member::run(const CollectiveCall& call) {
    const auto index = static_cast<std::size_t>(call.operation);
    const Named* const chosen = choices_.at(index);
    const bool is_forced = chosen != nullptr && chosen != &open_mpis_pick;
    if (is_forced) {
        chosen->run(*this, call);
    } else if (is_hierarchical(call, layout_)) {
        run_by_nodes(*this, layout_, call);
    } else {
        all_repertoires.at(index)->automatic(*this, call);
    }
}

void require_two_members(const Member& self, const CollectiveCall& call) {
    if (self.members != 2) {
        refuse(call, "has " + std::to_string(self.members) +
                         " members, and the algorithm two_proc is only for 2");
    }
}

} // namespace algorithms

AlgorithmChoice::AlgorithmChoice(std::string_view text) {
    using namespace algorithms;
    const Named* for_the_rest = nullptr;
    for (const std::string_view item : pieces_of(text, ",")) {
        const std::size_t equals = item.find('=');
        if (equals == std::string_view::npos) {
            throw InputError{in_quotes(item) +
                             " is not COLLECTIVE=ALGORITHM, as in \"allreduce=ring\""};
        }
        const std::string_view key = trimmed(item.substr(0, equals));
        const std::string_view name = trimmed(item.substr(equals + 1));
        if (key == "all") {
            for_the_rest = &find_algorithm(key, {}, name);
            continue;
        }
        const std::size_t index = index_of_collective(key);
        if (choices_.at(index) != nullptr) {
            throw InputError{"the algorithm for " + std::string{key} + " is chosen twice"};
        }
        choices_.at(index) = &find_algorithm(key, all_repertoires.at(index)->named, name);
    }
    std::ranges::replace(std::span{choices_}.first(all_repertoires.size()), nullptr, for_the_rest);
}

bool AlgorithmChoice::is_chosen(Operation operation) const {
    return choices_.at(static_cast<std::size_t>(operation)) != nullptr;
}

std::uint64_t AlgorithmChoice::packed_blocks(const CollectiveCall& call,
                                             std::uint32_t members) const {
    using namespace algorithms;
    if (call.operation != Operation::alltoall || is_empty(call)) {
        return 0;
    }
    const Named* const chosen = choices_.at(static_cast<std::size_t>(call.operation));
    return blocks_packed_by_alltoall(chosen == &open_mpis_pick ? nullptr : chosen, call, members);
}

// NOLINTNEXTLINE(misc-no-recursion): as for Member::run
void AlgorithmChoice::expand(const CollectiveCall& call, std::uint32_t place, std::uint32_t members,
                             std::vector<CollectiveStep>& steps, const NodeLayout& layout) const {
    steps.clear();
    algorithms::check_call(call, place, members);
    if (members > 1 && !algorithms::is_empty(call)) {
        algorithms::Member{place, members, choices_, layout, steps}.run(call);
    }
}

} // namespace vtime
