// PAPI events of the calling thread.
//
// PAPI is loaded into a link namespace of its own. The application may then start, stop and shut
// down its own PAPI as it likes, which would otherwise take our counters with it.
#pragma once

#include <span>
#include <string>

namespace vtime {

// It lasts as long as the process.
class PapiCounters {
public:
    // Throws std::runtime_error, naming the event and the remedy.
    explicit PapiCounters(std::span<const std::string> events);

    // Whether this host can count the event, alone. It leaves nothing running.
    static bool can_count(const std::string& event);

    // From any thread, one at a time. `counts` has a place for each event.
    void read(std::span<long long> counts) const;

private:
    int (*read_)(int, long long*) = nullptr;
    int event_set_ = -1;
};

} // namespace vtime
