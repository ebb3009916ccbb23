// Whether a mistake in a platform is refused, with a message that holds some text.
#pragma once

#include "platform_models/config/platform_file.hpp"
#include "platform_models/routing/fabric.hpp"
#include "support/input_error.hpp"

#include <gtest/gtest.h>

#include <functional>

namespace vtime {

inline testing::AssertionResult refused_with(const std::string& text,
                                             const std::function<void()>& read) {
    try {
        read();
    } catch (const InputError& error) {
        return std::string{error.what()}.find(text) != std::string::npos
                   ? testing::AssertionSuccess()
                   : testing::AssertionFailure() << error.what();
    }
    return testing::AssertionFailure() << "accepted";
}

inline testing::AssertionResult file_refused(const std::string& content, const std::string& text) {
    return refused_with(text, [&] { parse_platform(content, "my.toml"); });
}

inline testing::AssertionResult override_refused(const std::string& overrides,
                                                 const std::string& text) {
    return refused_with(text, [&] { load_platform("default", overrides); });
}

inline testing::AssertionResult job_refused(const std::string& overrides, std::size_t ranks,
                                            const std::string& text) {
    return refused_with(text, [&] { Fabric(load_platform("default", overrides), ranks); });
}

} // namespace vtime
