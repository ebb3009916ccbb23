#pragma once

#include <stdexcept>

namespace vtime {

// A mistake in what the user gave us. The text names the cause and is shown as it is.
class InputError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

} // namespace vtime
