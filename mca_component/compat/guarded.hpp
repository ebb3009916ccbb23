#pragma once

#include "launch/diagnostics.hpp"

#include <exception>

namespace vtime {

template <auto function> struct Guard;

template <class Result, class... Arguments, Result (*function)(Arguments...)>
struct Guard<function> {
    static Result call(Arguments... arguments) noexcept {
        try {
            return function(arguments...);
        } catch (const std::exception& error) {
            end_job(error);
        }
    }
};

// `function` as Open MPI may call it: an exception ends the job with its message.
template <auto function> inline constexpr auto guarded = &Guard<function>::call;

} // namespace vtime
