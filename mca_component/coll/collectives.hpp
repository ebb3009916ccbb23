// The coll component (timing rule 8). It brackets each call for the accounts. Open MPI's own
// algorithms do the work, through the PML, unless the collective is offloaded or hierarchical.
#pragma once

#include "mca_component/live_rank.hpp"

namespace vtime {

// While the coll framework is open and not yet queried. Also removes the components that would
// bypass the PML or follow the host's layout.
void install_collectives();

// Counts the MPI time that passes in its life as time in collectives. They may nest.
class CollectiveTime {
public:
    CollectiveTime(LiveRank& live, bool counts)
        : live_{live}, counts_{counts}, others_before_{others()} {
        live_.run_ahead().count_collectives(counts_ ? 1 : 0);
    }
    CollectiveTime(const CollectiveTime&) = delete;
    CollectiveTime& operator=(const CollectiveTime&) = delete;
    ~CollectiveTime() {
        if (counts_) {
            live_.run_ahead().count_collectives(-1);
            live_.timeline().count_collective_time(others() - others_before_);
        }
    }

private:
    // Deferred time may be of earlier calls, and is divided already.
    [[nodiscard]] Duration others() const {
        const DeferredTime& deferred = live_.clock().deferred();
        return live_.timeline().usage().mpi_outside_collectives() -
               (deferred.total - deferred.in_collectives);
    }

    LiveRank& live_;
    bool counts_;
    Duration others_before_;
};

} // namespace vtime
