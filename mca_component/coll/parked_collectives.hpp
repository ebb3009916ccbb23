// Keeps libnbc's progress from growing with the number of pending collectives.
//
// Every call of opal_progress looks at each collective in libnbc's list, and vtime makes many calls
// for each completion. A collective that stands still can go on only when one of its own requests
// completes. So while there are many, those are taken off the list, and put back in their places.
#pragma once

#include "mca_component/compat/ompi.hpp"

#include <map>
#include <unordered_map>

namespace vtime {

class ParkedCollectives {
public:
    // What all the requests of one nonblocking collective share.
    using Key = std::pair<ContextId, Tag>;

    // libnbc has just started it. Without a key it is never parked.
    void note_start(ompi_request_t* collective, std::optional<Key> key);

    // Only when none of them can go on.
    void park() {
        if (active_ != nullptr && opal_list_get_size(active_) > most_unparked) {
            park_all();
        }
    }

    // A request with this key has completed.
    void wake(const Key& key);

private:
    static constexpr std::size_t most_unparked = 16;

    struct Start {
        std::uint64_t number = 0;
        std::optional<Key> key;
    };

    void park_all();

    opal_list_t* active_ = nullptr; // libnbc's, in the order of their starts
    std::uint64_t starts_ = 0;
    std::unordered_map<const opal_list_item_t*, Start> latest_start_; // libnbc reuses its requests
    std::multimap<Key, opal_list_item_t*> parked_;
};

} // namespace vtime
