#include "calibration/published/fit_to_curves.hpp"

#include "calibration/published/fitting.hpp"
#include "platform_models/config/platform_file.hpp"
#include "platform_models/config/platform_keys.hpp"
#include "support/spelling.hpp"
#include "support/text_file.hpp"

#include <fmt/format.h>

namespace vtime::calibration {
namespace {

bool is_fitted_to(const Curve& curve) {
    return curve.nodes == 1 || curve.benchmark->traffic == Traffic::ping_pong ||
           curve.benchmark->traffic == Traffic::stream;
}

// What a user who wants a better platform should run.
std::string remarks_on(const Fitting& fitting, const std::string& base) {
    struct Need {
        std::string_view key;
        std::string_view what;
        std::string_view benchmark;
    };
    constexpr std::array<Need, 8> needs{{
        {"mpi.efficiency_at", "The bandwidth", "osu_bw on two nodes, up to 4 MiB"},
        {"node.nic_latency", "The latency between nodes", "osu_latency or PingPong on two nodes"},
        {"mpi.send_overhead", "The cost of a call", "osu_bw on two nodes"},
        {"nic.message_rate", "A NIC's message rate", "osu_mbw_mr on two full nodes"},
        {"node.latency", "The latency within a node", "osu_latency or PingPong on one node"},
        {"node.copy_bandwidth", "A node's memory", "an alltoall of up to 1 MiB on one full node"},
        {"mpi.reduce_bandwidth", "The speed of reductions", "an allreduce on one full node"},
        {"mpi.pack_overhead", "The cost of packing", "an alltoall from 4 B on one full node"},
    }};
    std::string remarks;
    for (const auto& [key, what, benchmark] : needs) {
        const bool is_bandwidth_known =
            key == "mpi.efficiency_at" && fitting.is_settled("network.bandwidth");
        if (!fitting.is_settled(key) && !is_bandwidth_known) {
            remarks += fmt::format("{} is that of {}. To fit it, add {}.\n", what, in_quotes(base),
                                   benchmark);
        }
    }
    return remarks;
}

} // namespace

CurveFit fit_to_curves(std::span<const Curve> curves, const std::string& base,
                       std::string_view overrides) {
    CurveFit fit{load_platform(base, overrides), {}, {}};
    std::set<std::string> held;
    for (const std::string_view item : pieces_of(overrides, ",")) {
        held.emplace(trimmed(item.substr(0, item.find('='))));
    }
    Fitting fitting{fit.platform, held};
    std::ranges::copy_if(curves, std::back_inserter(fit.curves), is_fitted_to);
    if (fit.curves.empty()) {
        throw InputError{"a fit needs a ping-pong, a one-way stream, or any benchmark on one node. "
                         "To compare other results with a platform, use vtime platform check"};
    }
    for (const Curve& curve : curves) {
        if (!curve.benchmark->is_one_pair && curve.ranks_per_node > fitting.platform().node.ranks) {
            fitting.set("node.ranks", written(curve.ranks_per_node));
        }
    }
    fit_network(fit.curves, fitting);
    fit_node(fit.curves, fitting);
    fit.remarks = remarks_on(fitting, fit.platform.name);
    if (fit.curves.size() < curves.size()) {
        fit.remarks += "The other results were not used, so vtime platform check can test the "
                       "platform with them.\n";
    }
    fitting.reset("name");
    fitting.reset("description");
    fit.platform = fitting.platform();
    fit.platform.known_error = {};
    check_software(fit.platform);
    return fit;
}

} // namespace vtime::calibration
