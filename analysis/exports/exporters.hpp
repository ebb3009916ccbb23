// Observers that write a replay for a viewer. The output is whole once stop() has returned.
//
// They throw std::system_error if they cannot write. Those that must reorder the replay do so in a
// nameless file beside the output.
#pragma once

#include "replay/replay.hpp"

namespace vtime::exports {

struct Destination {
    std::filesystem::path path;
    std::string platform_name;
    // Gets the part that is written after the replay, from 0 to 1.
    std::function<void(double)> progress;
};

// Into a new folder. Only with VTIME_HAVE_OTF2.
std::unique_ptr<ReplayObserver> make_otf2_exporter(const Destination& destination);
std::unique_ptr<ReplayObserver> make_perfetto_exporter(const Destination& destination);
std::unique_ptr<ReplayObserver> make_paje_exporter(const Destination& destination);

} // namespace vtime::exports
