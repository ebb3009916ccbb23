#include "rank_model/accounts/neighbour_costs.hpp"

#include "support/spelling.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace vtime {
namespace {

std::string cost_text(Instant time, Instant alone) {
    if (time == alone) {
        return "no longer than alone";
    }
    return fmt::format("{:+.2f}% against {} alone",
                       100 * to_seconds(time - alone) / to_seconds(alone),
                       format_seconds(to_seconds(alone)));
}

} // namespace

std::vector<std::string> sentences_of(const NeighbourCosts& costs, Instant predicted) {
    std::vector<std::string> sentences{
        fmt::format("Beside its neighbours the job takes {}, {} on the same nodes.",
                    format_seconds(to_seconds(predicted)), cost_text(predicted, costs.alone))};
    for (const NeighbourResult& job : costs.jobs) {
        sentences.push_back(fmt::format(
            "{} ({} ranks, {}) takes {}, {}.", in_quotes(job.name), job.ranks, job.placement,
            format_seconds(to_seconds(job.time)), cost_text(job.time, job.alone)));
    }
    if (costs.background_asked > 0) {
        sentences.push_back(fmt::format(
            "The background's nodes try to send at {:.3g}% of a link, and reach {:.3g}%.",
            100 * costs.background_asked, 100 * costs.background_sent));
    }
    return sentences;
}

nlohmann::ordered_json neighbours_json(const NeighbourCosts& costs) {
    nlohmann::ordered_json json{{"alone_seconds", to_seconds(costs.alone)},
                                {"background_asked", costs.background_asked},
                                {"background_sent", costs.background_sent},
                                {"jobs", nlohmann::ordered_json::array()}};
    for (const NeighbourResult& job : costs.jobs) {
        json["jobs"].push_back({{"trace", job.name},
                                {"ranks", job.ranks},
                                {"placement", job.placement},
                                {"predicted_seconds", to_seconds(job.time)},
                                {"alone_seconds", to_seconds(job.alone)}});
    }
    return json;
}

} // namespace vtime
