#include "replay/sampling/steps.hpp"

#include <algorithm>
#include <cmath>

namespace vtime::replaying {
namespace {

// Parts of the budget. A piece of a longer step is timed together with the one before it.
constexpr double longest_step = 0.6;
constexpr double shortest_piece = 0.12;
constexpr double longest_piece = 0.3;

double messages_in(std::span<const Section> sections) {
    double messages = 0;
    for (const Section& section : sections) {
        messages += section.messages;
    }
    return messages;
}

StepFacts joined(std::span<const Section> all, Step step) {
    StepFacts facts{step, {}, 0, step.first == 0 || all[step.first - 1].synchronises};
    Section& sum = facts.contents;
    double longest = 0;
    for (const Section& section : all.subspan(step.first, step.end - step.first)) {
        sum.messages += section.messages;
        sum.compute += section.compute;
        sum.collectives |= section.collectives;
        sum.accounts = section.accounts;
        sum.synchronises = section.synchronises;
        sum.is_needed |= section.is_needed;
        longest = std::max(longest, section.compute);
    }
    facts.share_of_longest = longest > 0 ? longest / sum.compute : 0;
    // Without it, the ranks would go on in other categories.
    sum.is_needed |= step.first == 0 || all[step.first - 1].accounts != sum.accounts;
    return facts;
}

// The length at which the calls repeat best, so that a piece holds whole turns of a loop.
std::size_t length_of_piece(std::span<const Section> sections, double budget) {
    constexpr std::size_t most_compared = 8192;
    const double sections_in_budget =
        budget / messages_in(sections) * static_cast<double>(sections.size());
    const auto length_for = [&](double share) {
        return std::clamp<std::size_t>(std::llround(share * sections_in_budget), 1,
                                       sections.size());
    };
    const std::size_t longest = length_for(longest_piece);
    const std::size_t compared = std::min(most_compared, sections.size() - longest);
    const std::size_t first = (sections.size() - longest - compared) / 2;
    std::pair<std::size_t, std::size_t> best; // matches, and the length
    for (std::size_t length = length_for(shortest_piece); length <= longest; ++length) {
        std::size_t matches = 0;
        for (std::size_t index = first; index < first + compared; ++index) {
            const Section& one = sections[index];
            const Section& other = sections[index + length];
            matches += one.calls == other.calls && one.collectives == other.collectives &&
                               one.accounts == other.accounts
                           ? 1
                           : 0;
        }
        best = std::max(best, {matches, length});
    }
    return best.second;
}

} // namespace

std::vector<StepFacts> join_into_steps(std::span<const Section> sections, double budget) {
    std::vector<StepFacts> steps;
    for (Step step{0, 1}; step.end <= sections.size(); ++step.end) {
        if (!sections[step.end - 1].synchronises && step.end < sections.size()) {
            continue;
        }
        const std::span own = sections.subspan(step.first, step.end - step.first);
        const std::size_t length =
            messages_in(own) <= longest_step * budget ? own.size() : length_of_piece(own, budget);
        for (std::size_t first = step.first; first < step.end; first += length) {
            steps.push_back(joined(sections, {first, std::min(first + length, step.end)}));
        }
        step.first = step.end;
    }
    return steps;
}

} // namespace vtime::replaying
