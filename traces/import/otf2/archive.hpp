// An OTF2 archive that is open for reading, and its definitions.
#pragma once

#include "traces/trace.hpp"

#include <otf2/otf2.h>

#include <exception>
#include <map>

namespace vtime::otf2 {

struct Region {
    std::string name;
    std::string file;
    bool is_mpi = false;
};

struct Communicator {
    ContextId context{};
    bool is_self = false;
    bool has_world_ranks = false; // in its events, and not its own
    std::vector<Rank> members{};
    std::vector<Rank> other_members{}; // of an intercommunicator
};

struct Definitions {
    double seconds_per_tick = 0;
    bool is_own_export = false;
    bool has_other_threads = false;
    std::vector<OTF2_LocationRef> locations; // of the ranks
    std::map<OTF2_RegionRef, Region> regions;
    std::map<OTF2_CommRef, Communicator> communicators;
};

// The library calls C functions, through which no exception may pass.
struct CallbackTarget {
    std::exception_ptr error;

    template <class Target> static OTF2_CallbackCode call(void* target, auto&& action) noexcept {
        Target& self = *static_cast<Target*>(target);
        try {
            action(self);
            return OTF2_CALLBACK_SUCCESS;
        } catch (...) {
            self.error = std::current_exception();
            return OTF2_CALLBACK_INTERRUPT;
        }
    }

    void rethrow() const {
        if (error) {
            std::rethrow_exception(error);
        }
    }
};

// Throws InputError.
class Archive {
public:
    explicit Archive(const std::filesystem::path& anchor);

    [[nodiscard]] const Definitions& definitions() const { return definitions_; }
    // `data` is for the callbacks, and is `target` as its own type.
    void read_events(Rank rank, const OTF2_EvtReaderCallbacks* callbacks, void* data,
                     const CallbackTarget& target);

private:
    void check(bool is_fine) const;
    void check(OTF2_ErrorCode code) const { check(code == OTF2_SUCCESS); }
    void read_definitions();

    std::string name_;
    std::unique_ptr<OTF2_Reader, decltype(&OTF2_Reader_Close)> reader_{nullptr, OTF2_Reader_Close};
    Definitions definitions_;
    std::map<OTF2_LocationRef, std::uint64_t> event_counts_;
};

} // namespace vtime::otf2
