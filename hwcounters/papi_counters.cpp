#include "hwcounters/papi_counters.hpp"

#include "support/thread_id.hpp"
#include "vtime_config.h"

#include <stdexcept>

#ifdef VTIME_PAPI_LIBRARY

#include <dlfcn.h>
#include <fmt/format.h>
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

// A process can have only a few link namespaces. Null if PAPI cannot be loaded.
void* load_papi() {
    static void* library = nullptr;
    if (library == nullptr) {
        library = dlmopen(LM_ID_NEWLM, VTIME_PAPI_LIBRARY, RTLD_NOW);
    }
    return library;
}

} // namespace

bool PapiCounters::can_count(const std::string& event) {
    void* const library = load_papi();
    int event_set = PAPI_NULL;
    if (library == nullptr || counts_only_in_kernel(event) ||
        VTIME_PAPI(PAPI_library_init)(PAPI_VER_CURRENT) < PAPI_OK ||
        VTIME_PAPI(PAPI_create_eventset)(&event_set) < PAPI_OK) {
        return false;
    }
    // PAPI_query_named_event also accepts events that the kernel then refuses.
    const bool added = VTIME_PAPI(PAPI_assign_eventset_component)(event_set, 0) >= PAPI_OK &&
                       VTIME_PAPI(PAPI_add_named_event)(event_set, event.c_str()) >= PAPI_OK;
    VTIME_PAPI(PAPI_cleanup_eventset)(event_set);
    VTIME_PAPI(PAPI_destroy_eventset)(&event_set);
    return added;
}

PapiCounters::PapiCounters(std::span<const std::string> events) {
    void* const library = load_papi();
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
    VTIME_PAPI(PAPI_attach)(event_set_, static_cast<unsigned long>(own_thread_id()));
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

bool vtime::PapiCounters::can_count(const std::string& /*event*/) {
    return false;
}

#endif

void vtime::PapiCounters::read(std::span<long long> counts) const {
    if (read_(event_set_, counts.data()) != 0) {
        throw std::runtime_error{"PAPI can no longer read its counters; something else may have "
                                 "taken the PMU"};
    }
}
