#include "hwcounters/papi_counters.hpp"

#include "vtime_config.h"

#include <stdexcept>

#ifdef VTIME_PAPI_LIBRARY

#include <dlfcn.h>
#include <fmt/core.h>
#include <papi.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>

#define VTIME_PAPI(function) reinterpret_cast<decltype(&(function))>(dlsym(library, #function))

namespace vtime {
namespace {

// These happen in the kernel, which PAPI leaves out. They would be accepted, and read as zero.
bool counts_only_in_kernel(std::string event) {
    std::transform(event.begin(), event.end(), event.begin(),
                   [](unsigned char letter) { return std::toupper(letter); });
    return event.find("SWITCHES") != std::string::npos ||
           event.find("MIGRATIONS") != std::string::npos || event == "PERF::CS";
}

[[noreturn]] void refuse(const std::string& event, std::string_view reason) {
    throw std::runtime_error{fmt::format(
        "compute=counters cannot count {}: {}. Hardware events need a PMU, which most virtual "
        "machines lack, and kernel.perf_event_paranoid at 2 or less. Name an event that "
        "papi_avail or papi_native_avail lists here, or use compute=time.",
        event, reason)};
}

} // namespace

PapiCounters::PapiCounters(std::span<const std::string> events) {
    void* const library = dlmopen(LM_ID_NEWLM, VTIME_PAPI_LIBRARY, RTLD_NOW);
    if (library == nullptr) {
        throw std::runtime_error{fmt::format("compute=counters cannot load PAPI: {}", dlerror())};
    }
    const auto require = [library](int status, const std::string& event) {
        if (status < PAPI_OK) {
            const char* const reason = VTIME_PAPI(PAPI_strerror)(status);
            refuse(event, reason != nullptr ? reason : "PAPI did not start");
        }
    };
    require(VTIME_PAPI(PAPI_library_init)(PAPI_VER_CURRENT), events.front());
    require(VTIME_PAPI(PAPI_create_eventset)(&event_set_), events.front());
    require(VTIME_PAPI(PAPI_assign_eventset_component)(event_set_, 0), events.front());
    // Attached, PAPI reads through the kernel and not with rdpmc, so any thread may. Attaching
    // fails where there is no PMU, but then there is no rdpmc either.
    VTIME_PAPI(PAPI_attach)(event_set_, static_cast<unsigned long>(gettid()));
    for (const std::string& event : events) {
        if (counts_only_in_kernel(event)) {
            refuse(event, "it happens only in the kernel, which is not counted");
        }
        require(VTIME_PAPI(PAPI_add_named_event)(event_set_, event.c_str()), event);
    }
    require(VTIME_PAPI(PAPI_start)(event_set_), events.front());
    read_ = VTIME_PAPI(PAPI_read);
}

} // namespace vtime

#else

vtime::PapiCounters::PapiCounters(std::span<const std::string> /*events*/) {
    throw std::runtime_error{"compute=counters needs PAPI, and vtime was built without it. Install "
                             "it (on Debian: libpapi-dev) and build vtime again."};
}

#endif

void vtime::PapiCounters::read(std::span<long long> counts) const {
    if (read_(event_set_, counts.data()) != 0) {
        throw std::runtime_error{"PAPI can no longer read its counters; something else may have "
                                 "taken the PMU"};
    }
}
