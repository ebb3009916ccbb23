// Finds out where the application has called MPI.
#pragma once

#include "mca_component/compat/ompi.hpp"
#include "traces/sites.hpp"

#include <tsl/robin_map.h>

namespace vtime {

// As the wrapper of an MPI function sees it.
struct OpenCall {
    const char* name = nullptr;
    void* returns_to = nullptr;
};

class CallSites {
public:
    explicit CallSites(std::size_t frames) : frames_{frames} {}

    // While that call is open on the calling thread. It may take some microseconds.
    SiteId site_of(const OpenCall& call);

    // Collective. Returns all ranks' on rank 0, with the names of their functions and lines.
    Sites gather(MPI_Comm world);

private:
    enum class Caller : std::uint8_t { application, bindings, python };

    Caller caller_at(void* address);
    std::vector<void*> unwind_from(void* returns_to);

    std::size_t frames_;
    tsl::robin_map<void*, Caller> callers_;
    tsl::robin_map<std::uint64_t, SiteId> known_; // by a hash of the name and the addresses
    Sites sites_;
};

// From debugging information, or else from symbols.
void name_frames(Sites& sites);
// The calling thread's, innermost first. None if Python is not running.
std::vector<Frame> python_frames(std::size_t most);

} // namespace vtime
