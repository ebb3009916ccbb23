#pragma once

#include "support/identifiers.hpp"

namespace vtime {

// A link of a route. A flow at rate r loads it with share x r, and the share is above zero.
struct LinkShare {
    LinkId link{};
    float share = 1;

    bool operator==(const LinkShare&) const = default;
};

} // namespace vtime
