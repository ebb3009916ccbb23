#include "platform_models/topology.hpp"

namespace vtime {
namespace {

// Link 2n leaves node n, and link 2n+1 enters it.
class Star final : public Topology {
public:
    Star(const NetworkSpec& spec, std::size_t nodes)
        : nodes_{nodes}, bandwidth_{spec.bandwidth}, link_latency_{spec.latency} {}

    [[nodiscard]] std::size_t link_count() const override { return 2 * nodes_; }
    [[nodiscard]] Bandwidth capacity(LinkId /*link*/) const override { return bandwidth_; }

    void append_route(NodeId from, NodeId to, std::vector<LinkId>& route) const override {
        route.push_back(id_at<LinkId>(2 * index_of(from)));
        route.push_back(id_at<LinkId>(2 * index_of(to) + 1));
    }

    [[nodiscard]] Duration latency(NodeId /*from*/, NodeId /*to*/) const override {
        return least_latency();
    }
    [[nodiscard]] Duration least_latency() const override { return 2 * link_latency_; }

private:
    std::size_t nodes_;
    Bandwidth bandwidth_;
    Duration link_latency_;
};

} // namespace

std::unique_ptr<Topology> make_star(const NetworkSpec& spec, std::size_t nodes) {
    return std::make_unique<Star>(spec, nodes);
}

} // namespace vtime
