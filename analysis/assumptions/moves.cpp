#include "analysis/assumptions/moves.hpp"

#include <algorithm>

namespace vtime {
namespace {

bool bears_on(const Figure& figure, const Contender& contender) {
    const UsedLinks& links = contender.links;
    switch (figure.kind->scope) {
    case FigureScope::between_nodes:
        return links.between_nodes;
    case FigureScope::any_message:
        return links.between_nodes || !contender.plan->platform.mpi.local_overhead;
    case FigureScope::within_node:
        return links.within_nodes;
    case FigureScope::processor:
        break;
    }
    return true;
}

// The other platform's figure of that kind, if it has the same values.
const Figure* twin_of(const Figure& figure, std::span<const Figure> others) {
    const auto twin = std::ranges::find(others, figure.kind, &Figure::kind);
    const auto is_same = [](const FigureValue& one, const FigureValue& other) {
        return one.key == other.key && one.value == other.value;
    };
    return twin != others.end() && std::ranges::equal(figure.values, twin->values, is_same)
               ? &*twin
               : nullptr;
}

enum class Kinship : std::uint8_t { own, shared, borrowed };

// Equal figures of a node mean the same node. Those of two networks are equal only for want of
// knowledge, unless the two are variants of one platform.
Kinship kinship_of(const Figure& figure, std::span<const Figure> others, bool are_variants) {
    const Figure* const twin = twin_of(figure, others);
    if (twin == nullptr || !(figure.kind->is_of_node() || are_variants)) {
        return Kinship::own;
    }
    if (twin->values == figure.values) {
        return Kinship::shared;
    }
    // The other knows the value that this one has taken over.
    const bool is_borrowed =
        figure.kind->is_of_node() && !figure.has_stated_range && !twin->is_assumed();
    return is_borrowed ? Kinship::borrowed : Kinship::own;
}

} // namespace

std::vector<Move> moves_between(const Contender& ahead, const Contender& behind) {
    const bool are_variants = ahead.plan->platform.description == behind.plan->platform.description;
    const std::vector<Figure> of_ahead = figures_of(ahead.plan->platform);
    const std::vector<Figure> of_behind = figures_of(behind.plan->platform);
    std::vector<Move> moves;
    for (const Figure& figure : of_behind) {
        if (figure.is_assumed() && bears_on(figure, behind) &&
            kinship_of(figure, of_ahead, are_variants) == Kinship::own) {
            moves.push_back({figure, Moved::behind, -1});
        }
    }
    for (const Figure& figure : of_ahead) {
        if (!figure.is_assumed()) {
            continue;
        }
        const Kinship kinship = kinship_of(figure, of_behind, are_variants);
        if (kinship == Kinship::own && bears_on(figure, ahead)) {
            moves.push_back({figure, Moved::ahead, 1});
        } else if (kinship == Kinship::shared &&
                   (bears_on(figure, ahead) || bears_on(figure, behind))) {
            moves.push_back({figure, Moved::both, -1});
            moves.push_back({figure, Moved::both, 1});
        }
    }
    return moves;
}

} // namespace vtime
