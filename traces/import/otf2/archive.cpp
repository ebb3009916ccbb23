#include "traces/import/otf2/archive.hpp"

#include "support/spelling.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

namespace vtime::otf2 {
namespace {

// As they stand in the file, where one may refer to a later one.
struct RawDefinitions : CallbackTarget {
    struct Group {
        OTF2_GroupType type{};
        OTF2_GroupFlag flags{};
        std::vector<std::uint64_t> members;
    };
    struct Comm {
        OTF2_StringRef name{};
        OTF2_GroupRef group{};
        std::optional<OTF2_GroupRef> other_group{};
    };

    std::uint64_t ticks_per_second = 0;
    std::map<OTF2_StringRef, std::string> strings;
    std::map<OTF2_LocationRef, std::uint64_t> event_counts;
    std::map<OTF2_RegionRef, std::tuple<OTF2_StringRef, OTF2_StringRef, OTF2_Paradigm>> regions;
    std::map<OTF2_GroupRef, Group> mpi_groups;
    std::map<OTF2_CommRef, Comm> comms;

    static void listen(OTF2_GlobalDefReaderCallbacks* callbacks);
    [[nodiscard]] std::vector<Rank> members_of(OTF2_GroupRef group, std::size_t ranks) const;
    [[nodiscard]] Definitions resolved();
};

void RawDefinitions::listen(OTF2_GlobalDefReaderCallbacks* callbacks) {
    using Raw = RawDefinitions;
    OTF2_GlobalDefReaderCallbacks_SetClockPropertiesCallback(
        callbacks, [](void* data, std::uint64_t ticks, auto...) {
            return call<Raw>(data, [&](Raw& raw) { raw.ticks_per_second = ticks; });
        });
    OTF2_GlobalDefReaderCallbacks_SetStringCallback(
        callbacks, [](void* data, OTF2_StringRef self, const char* text) {
            return call<Raw>(data, [&](Raw& raw) { raw.strings[self] = text; });
        });
    OTF2_GlobalDefReaderCallbacks_SetLocationCallback(
        callbacks, [](void* data, OTF2_LocationRef self, auto, OTF2_LocationType type,
                      std::uint64_t events, auto) {
            return call<Raw>(data, [&](Raw& raw) {
                if (type == OTF2_LOCATION_TYPE_CPU_THREAD) {
                    raw.event_counts[self] = events;
                }
            });
        });
    OTF2_GlobalDefReaderCallbacks_SetRegionCallback(
        callbacks, [](void* data, OTF2_RegionRef self, OTF2_StringRef name, auto, auto, auto,
                      OTF2_Paradigm paradigm, auto, OTF2_StringRef file, auto...) {
            return call<Raw>(data, [&](Raw& raw) { raw.regions[self] = {name, file, paradigm}; });
        });
    OTF2_GlobalDefReaderCallbacks_SetGroupCallback(
        callbacks,
        [](void* data, OTF2_GroupRef self, auto, OTF2_GroupType type, OTF2_Paradigm paradigm,
           OTF2_GroupFlag flags, std::uint32_t count, const std::uint64_t* members) {
            return call<Raw>(data, [&](Raw& raw) {
                if (paradigm == OTF2_PARADIGM_MPI) {
                    raw.mpi_groups[self] = {type, flags, {members, members + count}};
                }
            });
        });
    OTF2_GlobalDefReaderCallbacks_SetCommCallback(
        callbacks,
        [](void* data, OTF2_CommRef self, OTF2_StringRef name, OTF2_GroupRef group, auto...) {
            return call<Raw>(data, [&](Raw& raw) { raw.comms[self] = {name, group}; });
        });
    OTF2_GlobalDefReaderCallbacks_SetInterCommCallback(
        callbacks, [](void* data, OTF2_CommRef self, OTF2_StringRef name, OTF2_GroupRef group,
                      OTF2_GroupRef other, auto...) {
            return call<Raw>(data, [&](Raw& raw) { raw.comms[self] = {name, group, other}; });
        });
}

std::vector<Rank> RawDefinitions::members_of(OTF2_GroupRef group, std::size_t ranks) const {
    const auto found = mpi_groups.find(group);
    if (found == mpi_groups.end() ||
        std::ranges::any_of(found->second.members,
                            [ranks](std::uint64_t member) { return member >= ranks; })) {
        throw InputError{fmt::format("the OTF2 trace's group {} is not one of MPI ranks", group)};
    }
    std::vector<Rank> members(found->second.members.size());
    std::ranges::transform(found->second.members, members.begin(), id_at<Rank>);
    return members;
}

Definitions RawDefinitions::resolved() {
    Definitions all;
    for (const auto& [id, group] : mpi_groups) {
        if (group.type == OTF2_GROUP_TYPE_COMM_LOCATIONS) {
            all.locations = group.members;
        }
    }
    if (all.locations.empty() || ticks_per_second == 0) {
        throw InputError{
            "the OTF2 trace is not that of an MPI program: it defines no ranks, or no clock"};
    }
    all.seconds_per_tick = 1 / static_cast<double>(ticks_per_second);
    all.has_other_threads = event_counts.size() > all.locations.size();
    for (const auto& [id, region] : regions) {
        const auto [name, file, paradigm] = region;
        all.regions[id] = {strings[name], strings[file], paradigm == OTF2_PARADIGM_MPI};
    }
    std::size_t next_context = index_of(self_context) + 1;
    for (const auto& [id, comm] : comms) {
        const auto group = mpi_groups.find(comm.group);
        if (group == mpi_groups.end()) {
            continue;
        }
        all.communicators[id] = {
            id_at<ContextId>(next_context++), group->second.type == OTF2_GROUP_TYPE_COMM_SELF,
            (group->second.flags & OTF2_GROUP_FLAG_GLOBAL_MEMBERS) != 0,
            members_of(comm.group, all.locations.size()),
            comm.other_group ? members_of(*comm.other_group, all.locations.size())
                             : std::vector<Rank>{}};
    }
    return all;
}

} // namespace

Archive::Archive(const std::filesystem::path& anchor) : name_{anchor.string()} {
    // The library would print its errors.
    OTF2_Error_RegisterCallback([](void*, const char*, std::uint64_t, const char*,
                                   OTF2_ErrorCode code, auto...) { return code; },
                                nullptr);
    reader_.reset(OTF2_Reader_Open(name_.c_str()));
    check(reader_ != nullptr);
    check(OTF2_Reader_SetSerialCollectiveCallbacks(reader_.get()));
    read_definitions();
    char* creator = nullptr;
    check(OTF2_Reader_GetCreator(reader_.get(), &creator));
    const std::unique_ptr<char, decltype(&std::free)> owned{creator, std::free};
    definitions_.is_own_export =
        creator != nullptr && std::string_view{creator}.starts_with("vtime ");

    constexpr std::uint64_t most_events = 200'000'000;
    std::uint64_t events = 0;
    for (const OTF2_LocationRef location : definitions_.locations) {
        events += std::min(event_counts_[location], most_events + 1);
        check(OTF2_Reader_SelectLocation(reader_.get(), location));
    }
    if (events > most_events) {
        throw InputError{fmt::format("{} has more than 200 million events. Record it with a filter "
                                     "for the program's own functions",
                                     in_quotes(name_))};
    }
    check(OTF2_Reader_OpenDefFiles(reader_.get()));
    check(OTF2_Reader_OpenEvtFiles(reader_.get()));
}

void Archive::check(bool is_fine) const {
    if (!is_fine) {
        throw InputError{fmt::format("cannot read {} as OTF2. Its .def file and its folder of "
                                     "events must lie beside it, and be whole",
                                     in_quotes(name_))};
    }
}

void Archive::read_definitions() {
    RawDefinitions raw;
    const std::unique_ptr<OTF2_GlobalDefReaderCallbacks,
                          decltype(&OTF2_GlobalDefReaderCallbacks_Delete)>
        callbacks{OTF2_GlobalDefReaderCallbacks_New(), OTF2_GlobalDefReaderCallbacks_Delete};
    RawDefinitions::listen(callbacks.get());
    OTF2_GlobalDefReader* const reader = OTF2_Reader_GetGlobalDefReader(reader_.get());
    check(reader != nullptr);
    check(OTF2_Reader_RegisterGlobalDefCallbacks(reader_.get(), reader, callbacks.get(), &raw));
    std::uint64_t count = 0;
    const OTF2_ErrorCode code = OTF2_Reader_ReadAllGlobalDefinitions(reader_.get(), reader, &count);
    raw.rethrow();
    check(code);
    definitions_ = raw.resolved();
    event_counts_ = std::move(raw.event_counts);
}

void Archive::read_events(Rank rank, const OTF2_EvtReaderCallbacks* callbacks, void* data,
                          const CallbackTarget& target) {
    const OTF2_LocationRef location = definitions_.locations[index_of(rank)];
    OTF2_EvtReader* const events = OTF2_Reader_GetEvtReader(reader_.get(), location);
    // These map the rank's own numbers and its clock to the global ones.
    OTF2_DefReader* const own = OTF2_Reader_GetDefReader(reader_.get(), location);
    check(events != nullptr && own != nullptr);
    std::uint64_t count = 0;
    check(OTF2_Reader_ReadAllLocalDefinitions(reader_.get(), own, &count));
    check(OTF2_Reader_CloseDefReader(reader_.get(), own));
    check(OTF2_Reader_RegisterEvtCallbacks(reader_.get(), events, callbacks, data));

    const OTF2_ErrorCode code =
        OTF2_Reader_ReadLocalEvents(reader_.get(), events, event_counts_[location], &count);
    target.rethrow();
    check(code == OTF2_SUCCESS && count == event_counts_[location]);
    check(OTF2_Reader_CloseEvtReader(reader_.get(), events));
}

} // namespace vtime::otf2
