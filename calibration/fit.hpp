// From trials on a machine to a platform that behaves like it.
#pragma once

#include "calibration/fitted_platform.hpp"
#include "calibration/published/curve.hpp"

namespace vtime::calibration {

// The machine under test.
class Testbed {
public:
    struct Layout {
        std::uint32_t nodes = 1; // if 1, the peer is on the leader's node too
        std::uint32_t ranks_on_node = 1;

        [[nodiscard]] bool has_third() const { return nodes > 2; }
        [[nodiscard]] bool has_neighbour() const { return nodes > 1 && ranks_on_node > 1; }
    };

    virtual ~Testbed() = default;

    [[nodiscard]] virtual Layout layout() const = 0;
    virtual Readings run(const Scripts& scripts) = 0;
    // No later script has a part for the role, so it can stop using its core.
    virtual void dismiss(Role role) = 0;
    virtual void show_progress(int percent, std::string_view stage) = 0;
};

// `node_curves` are benchmarks among the ranks of the leader's node, if it has several.
FittedPlatform fit_platform(Testbed& testbed, std::span<const Curve> node_curves = {});

} // namespace vtime::calibration
