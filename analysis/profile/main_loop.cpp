#include "analysis/profile/main_loop.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace vtime {
namespace {

constexpr std::size_t least_repeats = 5;

// Calls of one site, as places in the rank's list.
struct Repeats {
    std::span<const std::size_t> places{};
    Duration length{};
};

class LoopFinder {
public:
    explicit LoopFinder(const std::vector<LoggedCall>& calls) : calls_{calls} {
        for (std::size_t place = 0; place < calls.size(); ++place) {
            places_[calls[place].site].push_back(place);
        }
    }

    [[nodiscard]] std::optional<MainLoop> find() const {
        const Repeats core = steadiest();
        if (core.places.empty()) {
            return {};
        }
        std::set<const Site*> sites;
        for (std::size_t place = core.places.front(); place <= core.places.back(); ++place) {
            sites.insert(calls_[place].site);
        }
        const std::size_t first = border(core, sites, -1);
        const std::size_t last = border(core, sites, 1);
        return MainLoop{fmt::format("{}..{}", anchor(first, false), anchor(last, true)),
                        calls_[last].end - calls_[first].end, calls_[core.places.front()].site,
                        core.places.size()};
    }

private:
    [[nodiscard]] Duration between(std::size_t first, std::size_t last) const {
        return calls_[last].start - calls_[first].start;
    }

    // A stretch is cut at a pause that is more than a third of it.
    [[nodiscard]] Repeats longest_without_pause(std::span<const std::size_t> all) const {
        Repeats best;
        for (std::vector pieces{all}; !pieces.empty();) {
            const std::span<const std::size_t> piece = pieces.back();
            pieces.pop_back();
            if (piece.size() < least_repeats ||
                between(piece.front(), piece.back()) <= best.length) {
                continue;
            }
            std::size_t cut = 1;
            for (std::size_t next = 2; next < piece.size(); ++next) {
                cut = between(piece[next - 1], piece[next]) > between(piece[cut - 1], piece[cut])
                          ? next
                          : cut;
            }
            const Duration length = between(piece.front(), piece.back());
            if (between(piece[cut - 1], piece[cut]) > length / 3) {
                pieces.insert(pieces.end(), {piece.first(cut), piece.subspan(cut)});
            } else {
                best = {piece, length};
            }
        }
        return best;
    }

    // Set-up often calls some of the loop's routines once, which lengthens their stretches. So of
    // the sites that come close to the longest, this is the one with the shortest.
    [[nodiscard]] Repeats steadiest() const {
        std::vector<Repeats> all;
        all.reserve(places_.size());
        for (const auto& [site, places] : places_) {
            all.push_back(longest_without_pause(places));
        }
        std::ranges::sort(all, std::greater{}, [](const Repeats& each) {
            return std::pair{each.length, each.places.empty() ? 0 : each.places.front()};
        });
        Repeats chosen;
        for (const Repeats& each : all) {
            if (each.length >= all.front().length / 4 * 3 &&
                2 * each.places.size() >= chosen.places.size()) {
                chosen = each;
            }
        }
        return chosen;
    }

    // A collective of all ranks just outside the loop is best, since no message crosses it. If none
    // is near, the outermost call of the loop's own sites will have to do.
    [[nodiscard]] std::size_t border(const Repeats& core, const std::set<const Site*>& sites,
                                     std::ptrdiff_t direction) const {
        const std::size_t edge = direction < 0 ? core.places.front() : core.places.back();
        std::size_t outermost = edge;
        bool is_in_loop = true;
        for (std::ptrdiff_t next = static_cast<std::ptrdiff_t>(edge) + direction;
             next >= 0 && next < std::ssize(calls_); next += direction) {
            const auto place = static_cast<std::size_t>(next);
            const LoggedCall& call = calls_[place];
            const Duration away = direction < 0 ? calls_[outermost].start - call.end
                                                : call.start - calls_[outermost].end;
            if (away > core.length / 3) {
                break;
            }
            is_in_loop = is_in_loop && sites.contains(call.site);
            if (is_in_loop) {
                outermost = place;
            } else if (call.is_of_all_ranks) {
                return place;
            }
        }
        return outermost;
    }

    // Ranks differ in how often they call a site, but less so from the nearer end.
    [[nodiscard]] std::string anchor(std::size_t place, bool is_last) const {
        const LoggedCall& call = calls_[place];
        const bool is_by_call = call.is_of_all_ranks || call.site->frames.empty();
        const std::string name = is_by_call ? call.site->call : call.site->label();
        std::map<const Site*, bool> is_named;
        for (const auto& [site, places] : places_) {
            is_named[site] = site->is_named(name);
        }
        const auto counts = [&](const LoggedCall& other) {
            return is_named[other.site] && (other.is_of_all_ranks || !call.is_of_all_ranks);
        };
        const auto here = calls_.begin() + static_cast<std::ptrdiff_t>(place);
        return fmt::format("{}#{}", name,
                           is_last && !call.is_of_all_ranks
                               ? -std::count_if(here, calls_.end(), counts)
                               : std::count_if(calls_.begin(), here + 1, counts));
    }

    const std::vector<LoggedCall>& calls_;
    std::map<const Site*, std::vector<std::size_t>> places_;
};

} // namespace

std::optional<MainLoop> find_main_loop(const RankLog& first_rank) {
    return LoopFinder{first_rank.calls}.find();
}

} // namespace vtime
