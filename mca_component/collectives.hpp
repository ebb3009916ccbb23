// The coll component (timing rule 8). Open MPI's own algorithms do the work, through the PML; this
// brackets each call for the accounts.
#pragma once

#include "mca_component/session.hpp"

namespace vtime {

// While the coll framework is open and not yet queried. Also removes the components that would
// bypass the PML or follow the host's layout.
void install_collectives();

// Counts the MPI time that passes in its life as time in collectives. They may nest.
class CollectiveTime {
public:
    CollectiveTime(Session& session, bool counts)
        : timeline_{session.timeline()}, counts_{counts}, others_before_{others()} {}
    CollectiveTime(const CollectiveTime&) = delete;
    CollectiveTime& operator=(const CollectiveTime&) = delete;
    ~CollectiveTime() {
        if (counts_) {
            timeline_.count_collective_time(others() - others_before_);
        }
    }

private:
    [[nodiscard]] Duration others() const {
        return timeline_.usage().mpi - timeline_.usage().collectives;
    }

    Timeline& timeline_;
    bool counts_;
    Duration others_before_;
};

} // namespace vtime
