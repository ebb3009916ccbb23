#include "mca_component/clocks/annotations.hpp"

#include "annotations/vtime.h"
#include "mca_component/compat/guarded.hpp"
#include "mca_component/mpi_call.hpp"
#include "mca_component/threads/library.hpp"
#include "support/input_error.hpp"
#include "support/spelling.hpp"

#include <fmt/format.h>

#include <cstdarg>
#include <map>

namespace vtime {
namespace {

struct Kernel {
    int runs = 0;
    Duration compute{};
    Duration sleep{};
    std::optional<Usage> at_begin;
};

std::map<std::string, Kernel, std::less<>> kernels;

bool begin_sample(Timeline& timeline, std::string_view name, int runs) {
    Kernel& kernel = kernels[std::string{name}];
    if (runs < 1 || kernel.at_begin) {
        throw InputError{fmt::format("vtime_sample_begin({}): {}", in_quotes(name),
                                     runs < 1 ? "it must run at least once"
                                              : "its last run had no vtime_sample_end")};
    }
    if (kernel.runs < runs) {
        kernel.at_begin = timeline.usage();
        return true;
    }
    return false;
}

void end_sample(const Timeline& timeline, std::string_view name, bool paused) {
    const auto found = kernels.find(name);
    if (found == kernels.end() || !found->second.at_begin) {
        throw InputError{fmt::format("vtime_sample_end({}): call it only after a "
                                     "vtime_sample_begin that returned true",
                                     in_quotes(name))};
    }
    Kernel& kernel = found->second;
    Usage used;
    used.add_change(*std::exchange(kernel.at_begin, std::nullopt), timeline.usage());
    if (used.messages > 0 || used.mpi > Duration{}) {
        throw InputError{fmt::format("the sampled kernel {} communicates, so it cannot be skipped",
                                     in_quotes(name))};
    }
    if (paused) {
        return; // a warm-up, which says nothing of the cost
    }
    ++kernel.runs;
    kernel.compute += used.compute;
    kernel.sleep += used.sleep;
}

void add_time(RankClock& clock, double seconds) {
    if (!(seconds >= 0)) {
        throw InputError{fmt::format("vtime_add_time({}): time cannot go back", seconds)};
    }
    clock.add_time(from_seconds(seconds));
}

void annotate(int operation, const char* given_name, double number, int* result) {
    const MpiCall call;
    RankClock& clock = call.clock();
    const std::string_view name = given_name != nullptr ? given_name : "";
    Timeline& timeline = clock.timeline();
    *result = 1;
    switch (operation) {
    case VTIME_OPERATION_ACTIVE:
        return;
    case VTIME_OPERATION_CATEGORY:
        clock.ledger().enter_category(name);
        return add_to_trace(event::Category{name});
    case VTIME_OPERATION_ADD_TIME:
        return add_time(clock, number);
    case VTIME_OPERATION_PAUSE:
        return clock.pause();
    case VTIME_OPERATION_RESUME:
        return clock.resume();
    case VTIME_OPERATION_SAMPLE_BEGIN:
        if (!begin_sample(timeline, name, static_cast<int>(number))) {
            const Kernel& kernel = kernels.find(name)->second;
            if (!clock.is_paused()) {
                clock.add_sample(kernel.compute / kernel.runs, kernel.sleep / kernel.runs);
            }
            *result = 0;
        }
        return;
    case VTIME_OPERATION_SAMPLE_END:
        return end_sample(timeline, name, clock.is_paused());
    default:
        throw InputError{"the application was built with a newer vtime.h than this plugin's"};
    }
}

void set_accounting(bool on) {
    const MpiCall call;
    call.clock().ledger().set_accounting(on);
    add_to_trace(event::Accounting{on});
}

// NOLINTNEXTLINE(cert-dcl50-cpp): MPI's own signature
int pcontrol(int level, ...) {
    if (!MpiCall::is_possible()) {
        return MPI_SUCCESS;
    }
    const Library::Call call;
    if (Recording* const recording = Recording::active();
        recording != nullptr && call.is_outermost()) {
        recording->begin_call({"MPI_Pcontrol", __builtin_return_address(0)});
    }
    if (level == 0 || level == 1) {
        guarded<set_accounting>(level == 1);
    } else if (level == VTIME_PCONTROL_LEVEL) {
        va_list rest;
        va_start(rest, level);
        const int operation = va_arg(rest, int);
        const char* const name = va_arg(rest, const char*);
        const double number = va_arg(rest, double);
        int* const result = va_arg(rest, int*);
        va_end(rest);
        guarded<annotate>(operation, name, number, result);
    }
    return MPI_SUCCESS;
}

} // namespace

void install_annotations() {
    replace_function("PMPI_Pcontrol", pcontrol);
}

} // namespace vtime
