#include "analysis/assumptions/leads.hpp"

#include "analysis/assumptions/changed_replays.hpp"
#include "support/input_error.hpp"

#include <algorithm>

namespace vtime {
namespace {

constexpr std::size_t most_located_flips = 3;
constexpr int most_locating_rounds = 6;
constexpr double level_enough = 0.02; // as a share of the lead

// Each function goes as far as the replays that have been run allow, and asks for those that it
// needs next. It gives nothing until it has them all. So the replays of all leads run side by side.
class LeadTest {
public:
    LeadTest(const Lead& lead, std::span<const Contender> contenders, ChangedReplays& replays)
        : lead_{lead}, moves_{moves_between(contenders[lead.ahead], contenders[lead.behind])},
          seconds_{to_seconds(contenders[lead.behind].time - contenders[lead.ahead].time)},
          replays_{replays} {}

    // Throws InputError if a replay has failed.
    std::optional<Lead> result() {
        if (moves_.empty()) {
            return lead_;
        }
        const auto worst = [&](double end) {
            return lead_with(
                [end](const Move& move) { return move.on != Moved::both || move.end == end; });
        };
        const std::array at_worst{worst(-1), worst(1)};
        if (!at_worst[0] || !at_worst[1]) {
            return {};
        }
        Lead lead = lead_;
        if (*at_worst[0] > 0 && *at_worst[1] > 0) {
            lead.firmness = Firmness::holds;
            return lead;
        }
        std::optional<std::vector<Flip>> flips = single_flips();
        if (!flips) {
            return {};
        }
        lead.firmness = flips->empty() ? Firmness::holds_singly : Firmness::flips;
        lead.flips = std::move(*flips);
        return lead;
    }

private:
    struct Probe {
        double part = 0; // of the way to the end of a range
        double seconds = 0;
    };

    static double crossing(Probe before, Probe after) {
        return std::lerp(before.part, after.part,
                         before.seconds / (before.seconds - after.seconds));
    }

    // In seconds, once the chosen moves have gone `part` of their way.
    template <class Chosen> std::optional<double> lead_with(Chosen is_chosen, double part = 1) {
        const auto time_on = [&](std::size_t contender, Moved side) {
            std::vector<Setting> changes;
            for (const Move& move : moves_) {
                if (is_chosen(move) && (move.on == side || move.on == Moved::both)) {
                    std::ranges::move(move.figure.settings_at(part * move.end),
                                      std::back_inserter(changes));
                }
            }
            return replays_.time_of(contender, changes);
        };
        const std::optional<Instant> ahead = time_on(lead_.ahead, Moved::ahead);
        const std::optional<Instant> behind = time_on(lead_.behind, Moved::behind);
        return ahead && behind ? std::optional{to_seconds(*behind - *ahead)} : std::nullopt;
    }

    std::optional<double> lead_after(const Move& only, double part = 1) {
        return lead_with([&only](const Move& move) { return &move == &only; }, part);
    }

    // Shared figures seldom matter, so they are tried singly only if they flip the lead together.
    std::optional<double> screened_lead_after(const Move& only) {
        if (only.on == Moved::both) {
            const std::optional<double> together = lead_with([&only](const Move& move) {
                return move.on == Moved::both && move.end == only.end;
            });
            if (!together || *together > 0) {
                return together;
            }
        }
        return lead_after(only);
    }

    std::optional<std::vector<Flip>> single_flips() {
        std::multimap<double, const Move*> by_part;
        bool is_complete = true;
        for (const Move& move : moves_) {
            const std::optional<double> seconds = screened_lead_after(move);
            is_complete &= seconds.has_value();
            if (seconds && *seconds <= 0) {
                by_part.emplace(crossing({0, seconds_}, {1, *seconds}), &move);
            }
        }
        if (!is_complete) {
            return {};
        }
        std::vector<Flip> flips;
        for (const auto& [estimate, move] : by_part) {
            Flip& flip = flips.emplace_back(Flip{*move});
            if (flips.size() <= most_located_flips) {
                flip.position = level_position(*move);
                is_complete &= flip.position.has_value();
            }
        }
        std::ranges::stable_sort(flips, {}, [](const Flip& flip) {
            return flip.position ? std::abs(*flip.position) : 2;
        });
        return is_complete ? std::optional{flips} : std::nullopt;
    }

    // The lead is close to a straight line in the part. At a knee that would creep, so every other
    // round bisects.
    std::optional<double> level_position(const Move& move) {
        Probe before{0, seconds_};
        Probe after{1, lead_after(move).value_or(0)};
        for (int round = 0; round < most_locating_rounds; ++round) {
            const double part =
                round % 2 == 0 ? crossing(before, after) : (before.part + after.part) / 2;
            const std::optional<double> seconds = lead_after(move, part);
            if (!seconds) {
                return {};
            }
            (*seconds > 0 ? before : after) = Probe{part, *seconds};
            if (std::abs(*seconds) <= level_enough * seconds_) {
                break;
            }
        }
        return move.end * crossing(before, after);
    }

    const Lead& lead_;
    std::vector<Move> moves_;
    double seconds_;
    ChangedReplays& replays_;
};

} // namespace

std::vector<Lead> leads_among(std::span<const Contender> contenders,
                              std::span<const std::size_t> members) {
    std::vector<std::size_t> order{members.begin(), members.end()};
    std::ranges::stable_sort(order, {}, [&](std::size_t index) { return contenders[index].time; });
    std::vector<Lead> leads;
    for (auto behind = order.begin(); behind != order.end(); ++behind) {
        const auto is_clearly_ahead = [&](std::size_t ahead) {
            return gap_between(contenders[ahead], contenders[*behind]).margin() == Margin::clear;
        };
        const auto fastest = std::find_if(order.begin(), behind, is_clearly_ahead);
        if (fastest == behind) {
            continue;
        }
        leads.push_back({*fastest, *behind});
        const auto nearest_ahead =
            std::find_if(std::reverse_iterator{behind}, order.rend(), is_clearly_ahead);
        if (*nearest_ahead != *fastest) {
            leads.push_back({*nearest_ahead, *behind});
        }
    }
    return leads;
}

TestedLeads test_leads(const Trace& trace, std::span<const Contender> contenders,
                       std::vector<Lead> leads, const Workers& workers) {
    ChangedReplays replays{trace, contenders};
    std::vector<Lead*> unfinished;
    std::ranges::transform(leads, std::back_inserter(unfinished), [](Lead& lead) { return &lead; });
    const auto finishes = [&](Lead* lead) {
        try {
            const std::optional<Lead> result = LeadTest{*lead, contenders, replays}.result();
            *lead = result.value_or(*lead);
            return result.has_value();
        } catch (const InputError& error) {
            lead->firmness = Firmness::replay_failed;
            lead->failure = error.what();
            return true;
        }
    };
    do {
        std::erase_if(unfinished, finishes);
    } while (replays.run(workers));
    return {std::move(leads), replays.count()};
}

} // namespace vtime
